"""goalsum's backward pass and optimiser against PyTorch's."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from .. import curve, engine, gradients, synthetic, training
from ..training import Trace
from .conftest import Command


@pytest.fixture(scope="module")
def corpus(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return synthetic.write_corpus(tmp_path_factory.mktemp("a"), synthetic.random_sentences(200, 2))


@pytest.fixture(scope="module")
def trace(goalsum: engine.Goalsum, corpus: Path, model: Path) -> Trace:
    flags = ("--encoder", model, "--tune", "full", *gradients.SMALL_BATCHES)
    return Trace.record(goalsum, corpus, 8, *flags)


def test_every_gradient_is_autograds(command: Command) -> None:
    assert len(command("gradients").splitlines()) == 1 + 3 * 2


@pytest.mark.parametrize("tuning", ["heads", "adapters", "full"])
def test_the_loss_curve_is_pytorchs(
    command: Command, corpus: Path, model: Path, tuning: str
) -> None:
    flags = ("--encoder", model, "--tune", tuning, "--weight-decay", 1, "--clip", 0.1)
    output = command("curve", corpus, "--steps", 12, *flags, *gradients.SMALL_BATCHES)
    assert len(output.splitlines()) == 1 + 12 + 1


def test_full_tuning_leaves_no_parameter_out_and_windows_are_uneven(trace: Trace) -> None:
    assert all(parameter.requires_grad for parameter in trace.network().parameters())
    assert all(batch.mask is not None for batch in training.batches(trace.lines[0]))


def test_a_wrong_or_vacuous_gradient_is_noticed(trace: Trace) -> None:
    name = "embeddings.LayerNorm.bias"
    wrong = replace(trace, gradients=trace.gradients | {name: trace.gradients[name] * 1.001})
    found = gradients.errors(wrong)
    assert [one for one in found if found[one] > gradients.BOUNDS["f32"]] == [name]
    assert gradients.relative_error(torch.zeros(3), torch.zeros(3)) > 1


def test_a_wrong_optimiser_is_noticed(trace: Trace) -> None:
    wrong = replace(trace, recipe=trace.recipe | {"beta1": 0.8})
    assert curve.largest_gap(trace.steps(), training.replay(wrong)) > curve.BOUNDS["f32"]
