"""The reranking of queries against transformers' own cross-encoder."""

import shutil
from pathlib import Path
from typing import Any

import pytest
import torch
import transformers

from .. import engine, synthetic

QUERY = "water for the villages"
# The scale of docs/summaries.md.
THRESHOLD, MATCH_LOGIT, TEMPERATURE = 0.3, -2.0, 2.5


def write_reranker(model: Path, folder: Path, bias: float) -> Any:
    """A random one, in the shape and over the words of the model's encoder."""
    config = transformers.AutoConfig.from_pretrained(model, num_labels=1)
    torch.manual_seed(1)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.2)
        network.classifier.bias.fill_(bias)
    network.save_pretrained(folder)
    shutil.copy(model / "tokenizer.json", folder)
    return network


@pytest.fixture
def report(tmp_path: Path) -> Path:
    return engine.write_lines(synthetic.random_sentences(24, 3), tmp_path / "report.txt")


def test_scores_agree(goalsum: engine.Goalsum, model: Path, report: Path, tmp_path: Path) -> None:
    network = write_reranker(model, tmp_path / "reranker", MATCH_LOGIT)
    flags = ("--lines", "--encoder", model, "--precision", "f32", "--query", QUERY)
    loose = goalsum.summarize(report, *flags)
    ours = goalsum.summarize(report, *flags, "--reranker", tmp_path / "reranker")

    tokenizer = transformers.BertTokenizer.from_pretrained(tmp_path / "reranker")
    pairs = tokenizer([QUERY] * len(ours), [it["text"] for it in ours], padding=True)
    with torch.no_grad():
        logits = network(**pairs.convert_to_tensors("pt")).logits
    expected = ((logits - MATCH_LOGIT) / TEMPERATURE + torch.tensor(THRESHOLD).logit()).sigmoid()
    expected *= engine.scores_of(loose) >= THRESHOLD
    assert expected[expected > 0].std() > 0.01
    assert engine.largest_difference(engine.scores_of(ours), expected) < 1e-4


def test_a_robertas_entailment_agrees(
    goalsum: engine.Goalsum, report: Path, tmp_path: Path
) -> None:
    model = synthetic.write_tiny_encoder(tmp_path / "model", "tiny-roberta")
    labels = dict(enumerate(["contradiction", "entailment", "neutral"]))
    config = transformers.AutoConfig.from_pretrained(model, id2label=labels, initializer_range=0.2)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    network.save_pretrained(tmp_path / "judge")
    shutil.copy(model / "tokenizer.json", tmp_path / "judge")
    flags = ("--lines", "--encoder", model, "--precision", "f32", "--query", QUERY)
    ours = goalsum.summarize(report, *flags, "--reranker", tmp_path / "judge")

    tokenizer = transformers.RobertaTokenizer.from_pretrained(tmp_path / "judge")
    pairs = tokenizer([QUERY] * len(ours), [it["text"] for it in ours], padding=True)
    with torch.no_grad():
        logits = network(**pairs.convert_to_tensors("pt")).logits.softmax(-1)[:, 1:2].logit()
    expected = ((logits - MATCH_LOGIT) / TEMPERATURE + torch.tensor(THRESHOLD).logit()).sigmoid()
    expected *= engine.scores_of(goalsum.summarize(report, *flags)) >= THRESHOLD
    assert expected[expected > 0].std() > 0.01
    assert engine.largest_difference(engine.scores_of(ours), expected) < 1e-4


def test_a_query_without_a_match_says_so(
    goalsum: engine.Goalsum, model: Path, report: Path, tmp_path: Path
) -> None:
    write_reranker(model, tmp_path / "reranker", -30)
    command = ("summarize", report, "--lines", "--encoder", model, "--query", QUERY)
    assert "no match" not in goalsum.run(*command)
    assert goalsum.run(*command, "--reranker", tmp_path / "reranker").endswith(
        f"{QUERY} (no match)\n"
    )
