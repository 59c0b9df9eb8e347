"""MPNet in goalsum against transformers' own."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from .. import engine, gradients, parity, synthetic
from ..model import Model
from ..training import Trace
from .conftest import Command

BIAS = "encoder.relative_attention_bias.weight"


@pytest.fixture(scope="module")
def mpnet(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return synthetic.write_model(tmp_path_factory.mktemp("mpnet"), "tiny-mpnet", "mean")


def test_embeddings_agree(command: Command, mpnet: Path) -> None:
    assert "largest difference" in command("embeddings", "--encoder", mpnet)


def test_scores_agree_unless_one_bucket_is_wrong(
    goalsum: engine.Goalsum, mpnet: Path, tmp_path: Path
) -> None:
    wrong = shutil.copytree(mpnet, tmp_path / "wrong")
    tensors = load_file(mpnet / "model.safetensors")
    tensors[BIAS][14] += 0.5
    save_file(tensors, wrong / "model.safetensors")
    for model, agrees in ((mpnet, True), (wrong, False)):
        records = goalsum.summarize(engine.SAMPLE_REPORT, "--model", model, "--precision", "f32")
        expected = Model(mpnet).score([record["text"] for record in records])
        difference = engine.largest_difference(engine.scores_of(records), expected)
        assert (difference < parity.BOUNDS["f32"]) == agrees


@pytest.mark.parametrize("tuning", ["adapters", "full"])
def test_gradients_agree_and_the_export_loads(
    command: Command, goalsum: engine.Goalsum, mpnet: Path, tmp_path: Path, tuning: str
) -> None:
    corpus = synthetic.write_corpus(tmp_path / "corpus", synthetic.random_sentences(200, 2))
    flags = ("--encoder", mpnet, "--tune", tuning, *gradients.SMALL_BATCHES)
    errors = gradients.errors(Trace.record(goalsum, corpus, 1, *flags, after=4))
    assert max(errors.values()) < gradients.BOUNDS["f32"]
    assert (BIAS in errors) == (tuning == "full")

    goalsum.run("train", corpus, "--out", tmp_path / "tuned", "--steps", 3, *flags)
    assert "largest difference" in command("parity", "--model", tmp_path / "tuned")
