"""Each learned method of the thesis against PyTorch: its gradients, its steps and its scores."""

from pathlib import Path

import pytest

from .. import engine, gradients, methods, synthetic
from ..training import Trace
from .conftest import Command

OTHERS = [method for method in methods.METHODS if method != "simple"]
# The tiny encoder spells out most words of a query.
SMALL = ("--goals", "5,6,13", "--max-tokens", 160, "--batch-tokens", 400, "--accumulate", 2)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return synthetic.write_corpus(tmp_path_factory.mktemp("a"), synthetic.random_sentences(200, 2))


@pytest.mark.parametrize("method", OTHERS)
@pytest.mark.parametrize(("tuning", "pooling"), [("adapters", "mean"), ("full", "cls")])
def test_every_gradient_is_autograds(
    goalsum: engine.Goalsum, corpus: Path, model: Path, method: str, tuning: str, pooling: str
) -> None:
    flags = ("--encoder", model, "--method", method, "--tune", tuning, "--pooling", pooling)
    trace = Trace.record(goalsum, corpus, 1, *flags, *SMALL, after=gradients.EARLIER_STEPS)
    found = gradients.errors(trace)
    if method == "span":
        # A softmax over sentences ignores what is added to them all, which leaves only rounding.
        for name in ("heads.bias", "encoder.layer.1.output.LayerNorm.bias"):
            assert trace.gradients[name].abs().max() < 1e-6
            del found[name]
    assert {name: error for name, error in found.items() if error > gradients.BOUNDS["f32"]} == {}


@pytest.mark.parametrize("method", OTHERS)
def test_the_loss_curve_is_pytorchs(
    command: Command, corpus: Path, model: Path, method: str
) -> None:
    output = command("curve", corpus, "--steps", 6, "--encoder", model, "--method", method, *SMALL)
    assert len(output.splitlines()) == 1 + 6 + 1


@pytest.mark.parametrize(
    "flags", [*OTHERS, "simple --one-vs-rest", "transformer --one-vs-rest --tune full"]
)
def test_a_trained_model_scores_as_the_reference(
    goalsum: engine.Goalsum, command: Command, corpus: Path, model: Path, tmp_path: Path, flags: str
) -> None:
    recipe = ("--encoder", model, "--steps", 4, "--no-span-weight", 0, *SMALL)
    goalsum.run("train", corpus, "--out", tmp_path, *recipe, "--method", *flags.split())
    output = command("parity", "--model", tmp_path, "--bound", 1e-5)
    lowest, highest = output.splitlines()[0].split("from ")[1].split(" to ")
    assert float(highest) - float(lowest) > 0.01, "flat scores would hide errors"
