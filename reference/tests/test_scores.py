"""goalsum's scores against the reference's."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from .. import engine, parity
from ..model import Model
from .conftest import Command


@pytest.mark.parametrize(("pooling", "stride"), [("mean", "1"), ("mean", "100%"), ("cls", "50%")])
def test_a_small_model_agrees(command: Command, pooling: str, stride: str) -> None:
    output = command("parity", "--encoder", "tiny", "--pooling", pooling, "--stride", stride)
    assert "selected differently: 0" in output


def test_the_default_model_agrees(command: Command) -> None:
    assert "selected differently: 0" in command("parity")


def test_a_slightly_wrong_model_is_noticed(
    goalsum: engine.Goalsum, model: Path, tmp_path: Path
) -> None:
    wrong = shutil.copytree(model, tmp_path / "wrong")
    tensors = load_file(model / "model.safetensors")
    tensors["encoder.layer.0.attention.self.key.weight"] *= 1.01
    save_file(tensors, wrong / "model.safetensors")
    records = goalsum.summarize(engine.SAMPLE_REPORT, "--model", wrong, "--precision", "f32")
    expected = Model(model).score([record["text"] for record in records])
    assert engine.largest_difference(engine.scores_of(records), expected) > parity.BOUNDS["f32"]


def test_no_bound_passes_a_nan_or_a_missing_sentence() -> None:
    scores = torch.zeros(2, 3)
    assert engine.largest_difference(scores / 0, scores) > 1
    assert engine.largest_difference(scores[:1], scores) > 1
