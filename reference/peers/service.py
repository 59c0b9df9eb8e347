"""`goalsum serve` beside the reference's server, under the same load generator."""

import statistics
import sys
from pathlib import Path

import torch
from goalsum import Client

from .. import engine
from ..model import Model
from ..parity import BOUNDS
from . import encoder
from .race import Contender, Row, Setting, Timings, Trial, agreement, race

GPU_STREAMS = 64
CPU_STREAMS = 16
CHECKED_SENTENCES = 40


class Load:
    """Streams every document at once to one server, and keeps what each run reports."""

    def __init__(self, setting: Setting, address: str) -> None:
        self.setting, self.address = setting, address
        self.p99: list[float] = []
        self.tokens = 0

    def __call__(self, documents: list[Path]) -> Trial:
        flags = ["--concurrency", len(documents), *engine.option("--model", self.setting.model)]
        figures = self.setting.goalsum.figures(
            "bench", "server", self.address, *documents, "--lines", *flags
        )
        if figures["refused"]:
            raise SystemExit(f"{self.address} refused {figures['refused']} streams")
        self.p99.append(figures["window"]["p99"])
        self.tokens = figures["tokens"]
        return Trial(figures["seconds"])

    def scores(self, name: str) -> Timings:
        with Client(self.address, retries=0) as client:
            scored = client.score(self.setting.sentences[:CHECKED_SENTENCES])
            return Timings(name, [], torch.tensor([sentence.scores for sentence in scored]))

    def median_p99(self) -> float:
        return statistics.median(self.p99[1:])  # The first run is the warm-up.


def write_documents(setting: Setting) -> list[Path]:
    """The whole report on each stream, or for a CPU a stretch of it on each."""
    sentences = setting.sentences
    if setting.is_gpu:
        return [engine.write_lines(sentences, setting.scratch / "stream.txt")] * GPU_STREAMS
    size = -(-len(sentences) // CPU_STREAMS)
    return [
        engine.write_lines(sentences[at : at + size], setting.scratch / f"stream-{at}.txt")
        for at in range(0, len(sentences), size)
    ]


def compare(setting: Setting) -> list[Row]:
    documents, flags = (
        write_documents(setting),
        [*setting.flags(), "--precision", setting.precision],
    )
    python = (
        sys.executable,
        "-m",
        "reference.server",
        setting.exported,
        "--device",
        setting.device,
    )
    max_tokens = Model(setting.exported).max_tokens
    with setting.goalsum.serve(*flags) as our_address, engine.serving(*python) as their_address:
        ours, theirs = Load(setting, our_address), Load(setting, their_address)
        gap = agreement(ours.scores("goalsum"), theirs.scores("Python"), BOUNDS[setting.precision])

        def model_alone(_: list[Path]) -> Trial:
            """The time that the model alone would take over the load's tokens."""
            return Trial(ours.tokens * encoder.seconds_per_token(setting, max_tokens))

        contenders: dict[str, Contender[list[Path]]] = {
            f"goalsum serve, {setting.precision}": ours,
            "the reference's server": theirs,
            "goalsum's model alone": model_alone,
        }
        served, reference, alone = race(contenders, documents[:1], documents, setting.rounds)

    work = f"gRPC, {len(documents)} streams"
    note = f"scores within {gap:.0e}; a window's p99 wait "
    note += f"{ours.median_p99():.3f} s against {theirs.median_p99():.3f} s"
    return [
        Row(work, served, reference, 10 if setting.is_gpu else None, note),
        Row(f"{work}, overhead", served, alone, 0.8 if setting.is_gpu else None),
    ]
