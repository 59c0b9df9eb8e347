"""The goalsum binary, driven through its command line as any user drives it."""

import argparse
import csv
import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

ROOT = Path(__file__).resolve().parent.parent
SAMPLE_REPORT = ROOT / "examples" / "report.txt"


def command_line(description: str | None) -> argparse.ArgumentParser:
    """A parser with the flags of every command that runs the binary."""
    parser = argparse.ArgumentParser(description=description)
    binary = os.environ.get("GOALSUM", "goalsum")
    parser.add_argument("--goalsum", default=binary, help="the binary (default: $GOALSUM, or PATH)")
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N] (default: cpu)")
    return parser


@dataclass(frozen=True)
class Goalsum:
    binary: str

    def run(self, *arguments: object) -> str:
        """A command's standard output. A failure ends the script with the command's own message."""
        command = [self.binary, *map(str, arguments)]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        except OSError as error:
            raise SystemExit(f"{error}; name the goalsum binary with --goalsum") from error
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def figures(self, *arguments: object) -> dict[str, Any]:
        """What a command that counts or measures reports."""
        figures: dict[str, Any] = json.loads(self.run(*arguments, "--format", "json"))
        return figures

    def serve(self, *flags: object) -> AbstractContextManager[str]:
        return serving(self.binary, "serve", *flags)

    def export(self, model: Path | None, out: Path) -> Path:
        """A model, or else the default one, in the layout that the reference reads."""
        if model and (model / "model.safetensors").exists():
            return model
        self.run("export", "--out", out, *option("--model", model))
        return out

    def summarize(self, report: Path, *flags: object) -> list[dict[str, Any]]:
        """A record for every sentence."""
        return records(self.run("summarize", report, "--format", "jsonl", *flags))

    def score_alone(self, sentences: list[str], *flags: object) -> torch.Tensor:
        """Each sentence's scores in a window of its own, [sentences, labels]."""
        with tempfile.TemporaryDirectory() as folder:
            files = [write_lines([it], Path(folder, f"{n}.txt")) for n, it in enumerate(sentences)]
            return scores_of(self.summarize(files[0], *files[1:], "--lines", *flags))

    def sentences(self, report: Path, *flags: object) -> list[str]:
        """A corpus table's sentences, or those that goalsum finds in a text."""
        if report.suffix.lower() != ".csv":
            return [record["text"] for record in self.summarize(report, *flags)]
        return table_sentences(report)


@contextmanager
def serving(*command: object) -> Iterator[str]:
    """Runs either server on a free port of this machine, and gives its address."""
    words = [*map(str, command), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, encoding="utf-8") as server:
        assert server.stderr
        try:
            log = ""
            while not (address := re.search(r"listening on (\S+)", log)):
                if not (line := server.stderr.readline()):
                    raise SystemExit(f"{' '.join(words)} failed:\n{log}")
                log += line
            # A full pipe would stall the server.
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield address[1]
        finally:
            server.kill()


def table_sentences(table: Path) -> list[str]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        if "sentence" not in (rows.fieldnames or []):
            raise SystemExit(f'{table}: the first row has no comma-separated "sentence" column')
        return [" ".join(row["sentence"].split()) for row in rows]


def write_lines(sentences: list[str], path: Path) -> Path:
    """A file for `--lines`."""
    path.write_text("".join(f"{sentence}\n" for sentence in sentences), encoding="utf-8")
    return path


def option(flag: str, value: object) -> list[object]:
    """A flag with its value, or nothing if there is no value."""
    return [] if value is None else [flag, value]


def records(jsonl: str) -> list[dict[str, Any]]:
    # Not `splitlines`, which also cuts at the Unicode separators that JSON leaves unescaped.
    return [json.loads(line) for line in jsonl.split("\n") if line]


def scores_of(sentences: list[dict[str, Any]]) -> torch.Tensor:
    return torch.tensor([sentence["scores"] for sentence in sentences])


def largest_difference(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    """Infinite if the shapes differ or either holds a NaN, so that no bound lets those pass."""
    if ours.shape != theirs.shape:
        return torch.inf
    return float((ours - theirs).abs().nan_to_num(nan=torch.inf).max())
