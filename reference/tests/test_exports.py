"""Exports under stock loaders, with no code of ours."""

from pathlib import Path

import pytest
import transformers
from sentence_transformers import SentenceTransformer

from .. import engine, parity, synthetic

# Of uneven lengths, so that the loader pads.
SENTENCES = [
    "We financed wells for 40 villages.",
    "Solar energy!",
    "We cut the CO2 of Émile's café.",
]


def difference(goalsum: engine.Goalsum, out: Path, *flags: object) -> float:
    goalsum.run("export", "--out", out, *flags)
    theirs = SentenceTransformer(str(out), device="cpu").encode(SENTENCES, convert_to_tensor=True)
    ours = goalsum.score_alone(SENTENCES, "--precision", "f32", *flags)
    assert ours.std() > 0.05
    return engine.largest_difference(ours, theirs)


@pytest.mark.parametrize(
    ("encoder", "pooling"), [("tiny", "cls"), *((name, "mean") for name in synthetic.TINY)]
)
def test_sentence_transformers_gives_our_scores(
    goalsum: engine.Goalsum, tmp_path: Path, encoder: str, pooling: str
) -> None:
    model = synthetic.write_model(tmp_path / "model", encoder, pooling)
    assert difference(goalsum, tmp_path / "out", "--model", model) < parity.BOUNDS["f32"]


def test_it_gives_those_of_the_default_model(goalsum: engine.Goalsum, tmp_path: Path) -> None:
    assert difference(goalsum, tmp_path) < parity.BOUNDS["f32"]


@pytest.mark.filterwarnings("ignore:Initializing zero-element tensors")
def test_transformers_makes_up_no_head_unless_asked_for_one(
    goalsum: engine.Goalsum, model: Path, tmp_path: Path
) -> None:
    goalsum.run("export", "--model", model, "--out", tmp_path)
    with pytest.raises(ValueError, match="empty"):
        transformers.pipeline("text-classification", str(tmp_path))(SENTENCES[0])
    classifier = transformers.AutoModelForSequenceClassification
    assert classifier.from_pretrained(tmp_path, num_labels=3).classifier.out_features == 3
