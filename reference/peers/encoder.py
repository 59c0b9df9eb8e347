"""The network alone at fixed shapes, beside PyTorch's set-ups. These are a GPU's rows."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from .. import engine, synthetic
from ..model import Model, inputs, load_encoder
from ..network import Batch, Network
from ..parity import BOUNDS
from .race import Contender, Row, Setting, Timings, Trial, agreement, fastest, race

SECONDS = 0.5
SENTENCE_TOKENS = 32
CHECKED_SENTENCES = 8  # Each window of another length is one more to compile for.

type Forward = Callable[[Tensor, Tensor], Tensor]
"""From token ids and segment ids, each [windows, tokens], to the last layer."""


@dataclass(frozen=True)
class Shape:
    windows: int
    tokens: int

    def __str__(self) -> str:
        return f"{self.windows}x{self.tokens}"


SCORING_TARGETS = {Shape(64, 512): 1.25, Shape(1, 512): 1.3}
TRAINING_SHAPE, TRAINING_TARGET = Shape(32, 512), 1.2


def write_model(setting: Setting) -> Path:
    folder = setting.scratch / "encoder"
    return folder if folder.exists() else synthetic.write_model(folder, setting.encoder, "mean")


def bench(setting: Setting, model: Path | None, shape: Shape, *flags: object) -> dict[str, Any]:
    flags += ("--shapes", shape, "--seconds", SECONDS, "--device", setting.device)
    figures = setting.goalsum.figures("bench", "model", *engine.option("--model", model), *flags)
    row: dict[str, Any] = figures["shapes"][0]
    return row


def seconds_per_token(setting: Setting, max_tokens: int) -> float:
    """Of the model under test, in batches of full windows."""
    shape = Shape(64 if setting.is_gpu else 8, max_tokens)
    seconds: float = bench(setting, setting.model, shape, "--precision", setting.precision)[
        "seconds"
    ]
    return seconds / (shape.windows * shape.tokens)


def timed(setting: Setting, work: Callable[[], object], calls: int = 1) -> Contender[None]:
    """The mean time of a call, the device having finished after every so many `calls`."""

    def run(_: None) -> Trial:
        started, count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - started) < SECONDS:
            for _call in range(calls):
                work()
            if setting.is_gpu:
                torch.cuda.synchronize(setting.device)
            count += calls
        return Trial(seconds / count)

    return run


def set_ups(setting: Setting, encoder: transformers.BertModel) -> dict[str, Forward]:
    def forward(module: Callable[..., Any]) -> Forward:
        def run(ids: Tensor, segments: Tensor) -> Tensor:
            with torch.no_grad():
                hidden: Tensor = module(ids, token_type_ids=segments)[0]
            return hidden

        return run

    found = {"PyTorch eager f32": forward(encoder)}
    if setting.is_gpu:
        half = copy.deepcopy(encoder).half()
        found["PyTorch eager f16, SDPA"] = forward(half)
        found["torch.compile f16, SDPA, CUDA graphs"] = forward(
            torch.compile(half, mode="max-autotune", dynamic=False)
        )
    return found


def check_scores(setting: Setting, folder: Path, peers: dict[str, Forward]) -> float:
    """The furthest that any contender is from the reference, on real text."""
    model, sentences = Model(folder, "100%", setting.device), setting.sentences[:CHECKED_SENTENCES]
    plan = model.plan(sentences)
    report = engine.write_lines(sentences, setting.scratch / "checked.txt")
    flags = ("--lines", "--stride", "100%", "--model", folder, "--precision", setting.precision)
    records = setting.goalsum.summarize(report, "--device", setting.device, *flags)
    scores = {"goalsum": engine.scores_of(records)}
    windows = [[row[None].to(setting.device) for row in inputs(one)] for one in plan.contents()]
    for name, forward in peers.items():
        scores[name] = model.merge(plan, [forward(*window)[0].float().cpu() for window in windows])
    expected, bound = (
        Timings("the reference", [], model.score(sentences)),
        BOUNDS[setting.precision],
    )
    return max(agreement(Timings(name, [], own), expected, bound) for name, own in scores.items())


def random_batch(shape: Shape, device: str) -> Batch:
    tokens = shape.windows * shape.tokens
    cells = tokens // SENTENCE_TOKENS * synthetic.GOALS
    flat = {
        "ids": torch.randint(100, [tokens]).tolist(),
        "segments": [at // SENTENCE_TOKENS % 2 for at in range(tokens)],
        "window_offsets": range(0, tokens + 1, shape.tokens),
        "sentence_offsets": range(0, tokens + 1, SENTENCE_TOKENS),
        "targets": [0.0] * cells,
        "weights": [1 / cells] * cells,
    }
    return Batch.of(flat, device)


def compare_scoring(setting: Setting, folder: Path) -> list[Row]:
    peers = set_ups(setting, load_encoder(folder, setting.device))
    note = f"scores within {check_scores(setting, folder, peers):.0e}"

    def ours(shape: Shape, _: None) -> Trial:
        return Trial(bench(setting, folder, shape, "--precision", setting.precision)["seconds"])

    rows = []
    for shape, target in SCORING_TARGETS.items():
        batch = random_batch(shape, setting.device)
        contenders: dict[str, Contender[None]] = {"goalsum": partial(ours, shape)}
        for name, forward in peers.items():
            contenders[name] = timed(setting, partial(forward, batch.ids, batch.segments))
        goalsum, *others = race(contenders, None, None, setting.rounds)
        rows += [
            Row(f"model, {shape}", goalsum, peer, target if peer is fastest(others) else None, note)
            for peer in others
        ]
    return rows


def compare_training(setting: Setting, folder: Path) -> Row:
    model, batch = Model(folder), random_batch(TRAINING_SHAPE, setting.device)
    initial = {name: tensor.data for name, tensor in model.encoder.named_parameters()}
    initial |= {"heads.weight": model.weight, "heads.bias": model.bias}
    network = Network(model.encoder, model.pooling, initial).to(setting.device)
    network.encoder.compile(disable=not setting.is_gpu)
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16, enabled=setting.is_gpu):
            loss = network(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    def ours(_: None) -> Trial:
        return Trial(bench(setting, folder, TRAINING_SHAPE, "--train", "full")["seconds"])

    peer = "torch.compile bf16, fused AdamW" if setting.is_gpu else "PyTorch eager f32"
    contenders: dict[str, Contender[None]] = {"goalsum": ours, peer: timed(setting, step)}
    goalsum, pytorch = race(contenders, None, None, setting.rounds)
    return Row(f"training step, {TRAINING_SHAPE}", goalsum, pytorch, TRAINING_TARGET)


def compare(setting: Setting) -> list[Row]:
    folder = write_model(setting)
    return [*compare_scoring(setting, folder), compare_training(setting, folder)]
