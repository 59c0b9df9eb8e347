"""Takes the steps of a `goalsum train --trace` again, with autograd and PyTorch's own AdamW."""

import json
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor

from .engine import Goalsum, records
from .model import load_encoder
from .network import Batch, Network


@dataclass(frozen=True)
class Step:
    loss: float
    gradient_norm: float
    seconds: float


@dataclass(frozen=True)
class Trace:
    """What goalsum started from, was fed, and computed."""

    recipe: dict[str, Any]
    initial: dict[str, Tensor]
    gradients: dict[str, Tensor]
    """Of the first step traced, before clipping."""
    lines: list[dict[str, Any]]

    @staticmethod
    def record(
        goalsum: Goalsum, corpus: Path, steps: int, *flags: object, after: int = 0
    ) -> "Trace":
        """Traces so many steps, `after` some others. Only a run from the start can be replayed."""
        with tempfile.TemporaryDirectory() as temporary:
            trace, out = Path(temporary) / "trace", Path(temporary) / "model"
            # No two libraries drop the same elements.
            train = ("train", corpus, "--out", out, "--dropout", 0, *flags, "--max-steps")
            if after:
                goalsum.run(*train, after)
            goalsum.run(*train, after + steps, "--trace", trace)
            return Trace(
                json.loads((trace / "recipe.json").read_text(encoding="utf-8")),
                load((trace / "initial.safetensors").read_bytes()),
                load((trace / "gradients.safetensors").read_bytes()),
                records((trace / "steps.jsonl").read_text(encoding="utf-8")),
            )

    def steps(self) -> list[Step]:
        return [Step(line["loss"], line["gradient_norm"], line["seconds"]) for line in self.lines]

    def network(self) -> Network:
        encoder = load_encoder(self.recipe["encoder_folder"])
        return Network(encoder, self.recipe["pooling"], self.initial, self.recipe["method"])


def backward(network: Network, batches: list[Batch]) -> float:
    """Adds up the batches' gradients, and returns their loss."""
    total = 0.0
    for batch in batches:
        loss = network(batch)
        loss.backward()
        total += loss.item()
    return total


def batches(line: dict[str, Any]) -> list[Batch]:
    return [Batch.of(flat) for flat in line["batches"]]


def first_gradients(trace: Trace) -> dict[str, Tensor]:
    network = trace.network()
    backward(network, batches(trace.lines[0]))
    return network.gradients()


def replay(trace: Trace) -> list[Step]:
    """PyTorch's own run from the same start, over the same batches at the same rates."""
    network, recipe = trace.network(), trace.recipe
    groups = [
        {
            "params": network.trained[name],
            "weight_decay": own["decay"],
            "factor": own["rate_factor"],
        }
        for name, own in recipe["parameters"].items()
    ]
    betas = (recipe["beta1"], recipe["beta2"])
    optimizer = torch.optim.AdamW(groups, betas=betas, eps=recipe["epsilon"], fused=True)
    parameters = [parameter for parts in network.trained.values() for parameter in parts]

    def step(line: dict[str, Any]) -> Step:
        padded, started = batches(line), time.perf_counter()
        loss = backward(network, padded)
        norm = torch.nn.utils.clip_grad_norm_(parameters, recipe["max_norm"])
        for group in optimizer.param_groups:
            group["lr"] = line["rate"] * group["factor"]
        optimizer.step()
        optimizer.zero_grad()
        return Step(loss, float(norm), time.perf_counter() - started)

    return [step(line) for line in trace.lines]
