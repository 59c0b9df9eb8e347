"""BERT's relatives in goalsum, each against its own class in transformers."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from .. import engine, gradients, parity, synthetic
from ..model import Model
from ..training import Trace
from .conftest import Command

BIAS = "encoder.relative_attention_bias.weight"
POSITIONS = "embeddings.position_embeddings.weight"


@pytest.fixture(scope="module", params=[name for name in synthetic.TINY if name != "tiny"])
def relative(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return synthetic.write_model(tmp_path_factory.mktemp(request.param), request.param, "mean")


def test_embeddings_agree(command: Command, relative: Path) -> None:
    assert "largest difference" in command("embeddings", "--encoder", relative)


def test_scores_agree_unless_one_position_or_bucket_is_wrong(
    goalsum: engine.Goalsum, relative: Path, tmp_path: Path
) -> None:
    wrong = shutil.copytree(relative, tmp_path / "wrong")
    tensors = load_file(relative / "model.safetensors")
    tensors[BIAS if BIAS in tensors else POSITIONS][14, ::2] += 0.5
    save_file(tensors, wrong / "model.safetensors")
    for model, agrees in ((relative, True), (wrong, False)):
        records = goalsum.summarize(engine.SAMPLE_REPORT, "--model", model, "--precision", "f32")
        expected = Model(relative).score([record["text"] for record in records])
        difference = engine.largest_difference(engine.scores_of(records), expected)
        assert (difference < parity.BOUNDS["f32"]) == agrees


@pytest.mark.parametrize("tuning", ["adapters", "full"])
def test_gradients_agree_and_the_export_loads(
    command: Command, goalsum: engine.Goalsum, relative: Path, tmp_path: Path, tuning: str
) -> None:
    corpus = synthetic.write_corpus(tmp_path / "corpus", synthetic.random_sentences(200, 2))
    flags = ("--encoder", relative, "--tune", tuning, *gradients.SMALL_BATCHES)
    trace = Trace.record(goalsum, corpus, 1, *flags, after=4)
    assert max(gradients.errors(trace).values()) < gradients.BOUNDS["f32"]
    is_all_trained = all(parameter.requires_grad for parameter in trace.network().parameters())
    assert is_all_trained == (tuning == "full")

    goalsum.run("train", corpus, "--out", tmp_path / "tuned", "--steps", 3, *flags)
    assert "largest difference" in command("parity", "--model", tmp_path / "tuned")
