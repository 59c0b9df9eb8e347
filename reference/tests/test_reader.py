"""The reader's windows, loss and gradients, against transformers' question answering."""

import json
from pathlib import Path
from typing import Any

import pytest
import torch
import transformers
from safetensors.torch import load_file

from .. import engine
from ..bart import tiny

TURNS = [("Ana", "What about the roof?"), ("Ben", "Tiles are dear, so we take slate.")]
ANSWERS = {"What goes on the roof?": "we take slate", "Why no tiles?": "are dear"}
UNANSWERED = "Who pays?"
STEP_WINDOWS = 8


def test_the_first_step_is_that_of_transformers(goalsum: engine.Goalsum, tmp_path: Path) -> None:
    bart, trace = tiny.write_checkpoint(tmp_path / "bart"), tmp_path / "trace"
    tokenizer = transformers.RobertaTokenizer.from_pretrained(bart)
    sizes: dict[str, Any] = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.RobertaConfig(
        vocab_size=405, intermediate_size=96, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    network = transformers.RobertaForQuestionAnswering(config).eval()
    network.save_pretrained(tmp_path / "squad")
    meeting = {
        "meeting_transcripts": [{"speaker": name, "content": said} for name, said in TURNS],
        "specific_query_list": [{"query": q, "answer_words": a} for q, a in ANSWERS.items()],
        "unanswered_query_list": [{"query": UNANSWERED}],
    }
    (tmp_path / "meeting.json").write_text(json.dumps(meeting))
    flags = ["--from", tmp_path / "squad", "--model", bart, "--trace", trace, "--device", "cpu"]
    goalsum.run("train-reader", tmp_path / "meeting.json", "--out", tmp_path / "reader", *flags)

    text, loss = "".join(f" {name}: {said}" for name, said in TURNS), torch.zeros(())
    for query in [*ANSWERS, UNANSWERED]:
        pair, rows = tokenizer(query, text, return_tensors="pt"), [0, 0]
        if words := ANSWERS.get(query):
            ends = [text.index(words), text.index(words) + len(words) - 1]
            rows = [pair.char_to_token(at, sequence_index=1) for at in ends]
        start, end = torch.tensor(rows)[:, None]
        loss += network(**pair, start_positions=start, end_positions=end).loss / STEP_WINDOWS
    loss.backward()

    step = engine.records((trace / "steps.jsonl").read_text())[0]
    assert step["loss"] == pytest.approx(loss.item(), rel=1e-5)
    ours, initial = (load_file(trace / f"{name}.safetensors") for name in ["gradients", "initial"])
    assert not any("layer.0" in name for name in ours)
    linear = "encoder.layer.1.attention.output.dense"
    whole = network.roberta.get_submodule(linear).weight.grad
    for name, due in [
        ("heads.weight", network.qa_outputs.weight.grad),
        (f"{linear}.lora_B", whole @ initial[f"{linear}.lora_A"].T),
    ]:
        assert engine.largest_difference(ours[name], due) < 1e-4 * due.abs().max()
