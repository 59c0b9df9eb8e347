import itertools
import json
import os
import subprocess
import threading
import time
import tracemalloc

import pytest
from grpc import StatusCode

import goalsum


def test_results_are_the_command_lines(client, flags, sentences, tmp_path):
    (report := tmp_path / "report.txt").write_text("\n".join(sentences), encoding="utf-8")
    command = [os.environ.get("GOALSUM", "goalsum"), "summarize", report, "--lines"]
    printed = subprocess.check_output([*command, "--format", "jsonl", *map(str, flags)])
    for scored, line in zip(client.score(sentences), printed.splitlines(), strict=True):
        record = json.loads(line)
        assert scored.scores == pytest.approx(record["scores"], abs=1e-6)
        assert [scored.index, scored.text, [*scored.goals], scored.split] == [
            record[field] for field in ("index", "text", "goals", "split")
        ]


def test_results_come_while_sentences_do(client, sentences):
    has_results = threading.Event()

    def source():
        yield from sentences[:60]
        assert has_results.wait(60)
        yield from sentences[60:]

    scored = [has_results.set() or one for one in client.score(source())]
    assert scored == [*client.score(sentences)]


def test_little_input(client):
    assert [*client.score([])] == [*client.score_text("")] == [*client.score_text([" ", ""])] == []
    assert [one.text for one in client.score(iter(["", "End poverty."]))] == ["", "End poverty."]


@pytest.mark.parametrize("cut", [lambda text: text, iter], ids=["whole", "by character"])
def test_spans_slice_the_text_and_its_bytes(client, cut):
    written = ["Côte d\u2019Ivoire cut\r\nCO₂ 🌍.", "Next come the wells."]
    text = "  " + " ".join(written)
    scored = [*client.score_text(cut(text))]
    assert [text[one.span] for one in scored] == written
    assert [text.encode()[one.byte_span].decode() for one in scored] == written


def test_a_message_may_end_within_a_character(client):
    text = "🌍" + "\u3000" * 50_000 + "\n\nWe built wells."
    assert [text[one.span] for one in client.score_text(text)] == ["🌍", "We built wells."]


def test_goals_and_thresholds(client, sentences):
    scored = client.score(sentences[:5], goals=[3, 7], thresholds={3: 0, 7: 1, 9: 0})
    assert [one.goals for one in scored] == [(3,)] * 5


def test_provisional_results_come_in_a_pause(client):
    has_results = threading.Event()

    def dictation():
        yield "Côte has wells"
        assert has_results.wait(60)
        yield " now."

    scored = client.score_text(dictation(), provisional=True, pause_ms=1)
    scored = [has_results.set() or (one.provisional, one.span) for one in scored]
    assert (scored[0], scored[-1]) == ((True, slice(0, 14)), (False, slice(0, 19)))


def test_the_model(client):
    model = client.model()
    assert [label.goal for label in model.labels] == [*range(1, 18)]
    assert (model.max_tokens, model.stride, model.precision) == (32, "50%", "f32")
    assert model.limits["max_message_bytes"] == 4 << 20


@pytest.mark.parametrize("method", ["score", "score_text"])
def test_the_document_is_not_kept(client, method):
    """The source stays just ahead of the results, so that the server's buffers do not count."""
    count, blanks, lead = 300, 2_000, threading.Semaphore(20)
    document = (lead.acquire() and "We built the wells.\n\n" + " " * blanks for _ in range(count))
    tracemalloc.start()
    results = sum(lead.release() or 1 for _ in getattr(client, method)(document))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert results == count
    assert peak < count * blanks / 2


def test_closing_the_results_frees_the_servers_place(serve):
    with goalsum.Client(serve("--max-streams", 1).address) as client:
        results = client.score(itertools.repeat("We built wells for the villages."))
        next(results)
        results.close()
        assert len([*client.score(["End poverty."])]) == 1


def test_a_sources_failure_is_raised_and_not_taken_for_the_end(client, sentences):
    def source():
        yield from sentences
        raise OSError("the disk has gone")

    scored = []
    with pytest.raises(OSError, match="the disk has gone"):
        scored.extend(client.score(source()))
    assert len(scored) < len(sentences)


def test_mistakes_are_named(client):
    with pytest.raises(TypeError, match="score_text"):
        client.score("A whole text.")
    with pytest.raises(TypeError, match="not of bytes"):
        [*client.score_text([b"A file opened as bytes."])]
    with pytest.raises(ValueError, match="gaols"):
        client.score([], gaols=[1])
    with pytest.raises(ValueError, match="is not HOST:PORT"):
        goalsum.Client("grpc://127.0.0.1:1")


def test_a_refusal_is_not_retried(server, caplog):
    with goalsum.Client(server.address) as client, pytest.raises(goalsum.Error, match="99") as got:
        [*client.score(["End poverty."], goals=[99])]
    assert got.value.code == StatusCode.INVALID_ARGUMENT
    assert not caplog.records


def test_the_timeout_ends_a_silent_source(client):
    with pytest.raises(goalsum.Error) as got:
        [*client.score((time.sleep(5) or "Late." for _ in range(9)), timeout=0.1)]
    assert got.value.code == StatusCode.DEADLINE_EXCEEDED


def test_a_server_that_cannot_start_says_why(tmp_path):
    with pytest.raises(goalsum.Error, match="no-such-model"):
        goalsum.Server("--model", tmp_path / "no-such-model")
