"""The results as Markdown tables and as JSON."""

import platform
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from . import openvino_encoder
from .quality import Quality
from .race import Row, Setting


def conditions(setting: Setting) -> str:
    if setting.is_gpu:
        machine = torch.cuda.get_device_name(setting.device)
    else:
        info = Path("/proc/cpuinfo")
        name = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
        machine = f"{torch.get_num_threads()} cores of {name[1] if name else platform.machine()}"
        machine += f" ({torch.backends.cpu.get_cpu_capability()})"
    peers = f"PyTorch {torch.__version__}, ONNX Runtime {version('onnxruntime')}"
    peers += (
        f", OpenVINO {version('openvino')}" if openvino_encoder.IS_INSTALLED else ", no OpenVINO"
    )
    work = f"{len(setting.sentences)} sentences, median of {setting.rounds} interleaved rounds"
    return f"{machine}; {peers}; {work}"


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def speed_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        ratio = "{:.2f} ({:.2f} to {:.2f})".format(row.ratio, *row.spread)
        target = (
            f"{row.target}, {'met' if row.ratio >= row.target else 'missed'}" if row.target else ""
        )
        times = duration(row.ours.median), duration(row.peer.median)
        return [row.work, times[0], row.peer.name, times[1], ratio, target, row.note]

    header = ["Work", "goalsum", "Peer", "Its time", "Ratio (range)", "Target", "Notes"]
    return table(header, [*map(cells, rows)])


def markdown(heading: str, rows: list[Row], qualities: list[Quality]) -> str:
    sections = [heading]
    for title, is_alike in [
        ("Like for like", True),
        ("With other settings than the peer's", False),
    ]:
        if own := [row for row in rows if row.like_for_like == is_alike]:
            sections += [f"{title}:", speed_table(own)]
    if qualities:
        cells = [[one.settings, f"{one.micro_f1:.4f}", f"{one.macro_f1:.4f}"] for one in qualities]
        sections.append(table(["Settings", "Micro F1", "Macro F1"], cells))
    return "\n\n".join(sections)


def plain(heading: str, rows: list[Row], qualities: list[Quality]) -> dict[str, Any]:
    def record(row: Row) -> dict[str, Any]:
        times = {runs.name: runs.seconds for runs in (row.ours, row.peer)}
        figures = {"work": row.work, "seconds": times, "ratio": row.ratio, "target": row.target}
        return figures | {"like_for_like": row.like_for_like, "note": row.note}

    return {"conditions": heading, "rows": [*map(record, rows)], "f1": [*map(asdict, qualities)]}
