"""The Python client against goalsum's server and against the reference's."""

import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest
import torch
from goalsum import Client

from .. import engine, parity, synthetic
from ..model import Model
from .conftest import Command


@pytest.fixture(scope="module")
def servers(goalsum: engine.Goalsum, model: Path) -> Iterator[dict[str, str]]:
    with (
        goalsum.serve("--model", model, "--precision", "f32") as ours,
        engine.serving(sys.executable, "-m", "reference.server", model) as theirs,
    ):
        yield {"goalsum": ours, "reference": theirs}


@pytest.mark.parametrize("server", ["goalsum", "reference"])
def test_scores_come_while_sending_and_equal_the_whole_documents(
    servers: dict[str, str], model: Path, server: str
) -> None:
    sentences, has_scores = synthetic.random_sentences(60, seed=1), threading.Event()

    def source() -> Iterator[str]:
        yield from sentences[:30]
        assert has_scores.wait(timeout=60), "no scores came before the document's end"
        yield from sentences[30:]

    scored = []
    with Client(servers[server], retries=0) as client:
        for sentence in client.score(source()):
            has_scores.set()
            scored.append(sentence)

    reference = Model(model)
    scores, expected = torch.tensor([[*one.scores] for one in scored]), reference.score(sentences)
    assert engine.largest_difference(scores, expected) < parity.BOUNDS["f32"]
    assert [one.index for one in scored] == [*range(60)]
    assert [[*one.goals] for one in scored] == [*map(reference.select, scores)]
    assert [one.split for one in scored] == [len(reference.parts(one)) > 1 for one in sentences]


def test_the_command_prints_scores_or_the_servers_refusal(
    servers: dict[str, str], command: Command, goalsum: engine.Goalsum, model: Path
) -> None:
    printed = engine.records(
        command("client", engine.SAMPLE_REPORT, "--server", servers["goalsum"])
    )
    local = goalsum.summarize(engine.SAMPLE_REPORT, "--model", model, "--precision", "f32")
    assert [(r["text"], r["goals"]) for r in printed] == [(r["text"], r["goals"]) for r in local]
    with pytest.raises(SystemExit, match=r"the reference takes sentences only \(UNIMPLEMENTED"):
        command("client", engine.SAMPLE_REPORT, "--server", servers["reference"])
