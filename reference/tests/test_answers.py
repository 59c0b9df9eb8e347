"""BART, the order of queries and ROUGE, against transformers, autograd and rouge-score."""

import json
import random
import shutil
from pathlib import Path
from typing import Any

import pytest
import torch
import transformers
from rouge_score.rouge_scorer import RougeScorer
from safetensors.torch import load_file
from tokenizers import Tokenizer

from .. import engine, synthetic
from ..bart import network, parity, tiny


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tiny.write_checkpoint(tmp_path_factory.mktemp("bart"))


def ask(goalsum: engine.Goalsum, meeting: Path, *flags: object) -> parity.Outcome:
    command = [goalsum.binary, "ask", meeting, "--precision", "f32", *flags]
    return parity.ask(command, meeting.with_name("trace"))


@pytest.mark.parametrize(
    "settings",
    [
        {"num_beams": 1},
        {},
        {"num_beams": 3, "early_stopping": False, "length_penalty": 0.5, "min_length": 0},
        {"forced_eos_token_id": None, "no_repeat_ngram_size": 1, "max_length": 12},
    ],
)
def test_searches_give_the_tokens_of_transformers(
    goalsum: engine.Goalsum, checkpoint: Path, tmp_path: Path, settings: dict[str, Any]
) -> None:
    model = network.load(checkpoint)
    model.generation_config.update(**settings)
    shutil.copytree(checkpoint, tmp_path, dirs_exist_ok=True)
    stored = tmp_path / "generation_config.json"
    stored.write_text(json.dumps(json.loads(stored.read_text()) | settings))
    # More than are written at once, and some past the checkpoint's own positions.
    meeting = tiny.write_meeting(tmp_path / "meeting.json", [*range(1, 10), 30])
    ours = ask(goalsum, meeting, "--model", tmp_path)
    theirs = parity.generate(model, ours.sources, 10, **settings)
    assert len(ours.sources[-1]) > 2 * model.config.max_position_embeddings
    assert ours.tokens == theirs.tokens
    assert "max_length" in settings or len({len(tokens) for tokens in ours.tokens}) > 1
    if settings.get("num_beams") == 1:
        assert engine.largest_difference(torch.cat(ours.logits), torch.cat(theirs.logits)) < 1e-3


def test_history_follows_the_poster(
    goalsum: engine.Goalsum, checkpoint: Path, tmp_path: Path
) -> None:
    folder = synthetic.write_tiny_encoder(tmp_path / "bert")
    config = transformers.BertConfig.from_pretrained(folder, num_hidden_layers=6)
    config.initializer_range = 0.1
    bert = transformers.BertModel(config).eval()
    bert.save_pretrained(folder)
    path = tiny.write_meeting(tmp_path / "meeting.json", [2] * 8)
    meeting = json.loads(path.read_text())
    queries = [query["query"] for query in meeting["specific_query_list"]]

    def vector(query: str) -> torch.Tensor:
        ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(query).ids
        layers = bert(torch.tensor([ids]), output_hidden_states=True).hidden_states[-4:]
        return torch.nn.functional.normalize(torch.cat(layers).mean((0, 1)), dim=0)

    vectors = torch.stack([vector(query) for query in queries])
    cosines = (vectors @ vectors.T).detach()
    order = cosines.sum(1).argsort(descending=True).tolist()

    flags = ["--model", checkpoint, "--history", "generated", "--query-encoder", folder]
    printed = goalsum.run("ask", path, "--format", "jsonl", "--precision", "f32", *flags)
    answers = {record["index"]: record for record in engine.records(printed)}
    assert list(answers) == order
    sources = ask(goalsum, path, *flags).sources
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    said = "".join(f" {it['speaker']}: {it['content']}" for it in meeting["meeting_transcripts"])
    for place, query in enumerate(order):
        history = ""
        if place > 0:
            related = answers[order[int(cosines[query, order[:place]].argmax())]]
            assert answers[query]["related_query"] == related["query"]
            history = f"{related['query']} {related['answer']}</s>"
        assert sources[query] == tokenizer.encode(f"<s>{history}{queries[query]}</s>{said}</s>").ids


@pytest.mark.parametrize("tune", ["decoder", "upper", "adapters", "full"])
def test_gradients_and_tuned_models_match_autograd(
    goalsum: engine.Goalsum, checkpoint: Path, tmp_path: Path, tune: str
) -> None:
    meeting, out = tiny.write_meeting(tmp_path / "meeting.json", [1, 12, 3, 14]), tmp_path / "out"
    flags = ["--model", checkpoint, "--tune", tune, "--history", "off", "--precision", "f32"]
    # The second step, by which the adapters are no longer zero.
    flags += ["--rate", 1e-2, "--out", out, "--max-steps"]
    goalsum.run("train", "--meetings", meeting, *flags, 1)
    goalsum.run("train", "--meetings", meeting, *flags, 2, "--trace", tmp_path)

    model, step = network.load(checkpoint), json.loads((tmp_path / "steps.jsonl").read_text())
    values = load_file(tmp_path / "initial.safetensors")
    parameters = network.tuned_parameters(model, {n: v.requires_grad_() for n, v in values.items()})
    loss, targets = torch.zeros(()), sum(len(example["target"]) for example in step["batches"])
    for example in step["batches"]:
        ids = {"input_ids": example["source"], "labels": example["target"]}
        batch = {name: torch.tensor([tokens]) for name, tokens in ids.items()}
        mean = torch.func.functional_call(model, parameters, (), batch).loss
        loss = loss + mean * len(example["target"]) / targets
    loss.backward()
    assert step["loss"] == pytest.approx(loss.item(), rel=1e-5)
    thawed = {name.split(".")[2] for name in values if name.startswith("encoder.layers.")}
    assert thawed == {"decoder": set(), "upper": {"1"}}.get(tune, {"0", "1"})
    if tune == "full":
        assert set(parameters) == {name for name, _ in model.named_parameters()}
    for name, gradient in load_file(tmp_path / "gradients.safetensors").items():
        expected = values[name].grad
        assert expected is not None
        assert engine.largest_difference(gradient, expected) < 2e-4 * expected.abs().max(), name

    saved = network.tuned_parameters(model, load_file(out / "answers.safetensors"))
    with torch.no_grad():
        for name, tensor in saved.items():
            model.get_parameter(name).copy_(tensor)
    ours = ask(goalsum, meeting, "--model", out, "--beams", 1)
    theirs = parity.generate(model, ours.sources, 4, num_beams=1)
    assert engine.largest_difference(torch.cat(ours.logits), torch.cat(theirs.logits)) < 1e-3


def test_rouge_is_that_of_rouge_score(goalsum: engine.Goalsum, tmp_path: Path) -> None:
    draw, words = random.Random(0), synthetic.sample_words()

    def summary() -> list[str]:
        near = words[(start := draw.randrange(60)) : start + 60]
        return [" ".join(draw.choices(near, k=draw.randint(1, 20))) + "." for _ in range(3)]

    pairs = [(summary(), summary()) for _ in range(40)]
    files = [
        engine.write_lines([" ".join(pair[side]) for pair in pairs], tmp_path / f"{side}.txt")
        for side in (0, 1)
    ]
    ours = goalsum.figures("rouge", *files)
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
    scores = [scorer.score("\n".join(wanted), "\n".join(written)) for written, wanted in pairs]
    theirs = {kind: 2.5 * sum(score[kind].fmeasure for score in scores) for kind in scores[0]}
    assert ours == pytest.approx(theirs, abs=1e-9)
