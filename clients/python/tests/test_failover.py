"""A call that loses its server gives just what an undisturbed one does."""

import itertools
import socket
import threading
import time

import pytest
from grpc import StatusCode

import goalsum


def interrupted(score, pieces, after, interrupt):
    """Interrupts after so many results, while the source is waiting with its last piece."""
    has_interrupted, scored = threading.Event(), []

    def source():
        yield from pieces[:-1]
        assert has_interrupted.wait(60)
        yield pieces[-1]

    for sentence in score(source()):
        scored.append(sentence)
        if len(scored) == after:
            interrupt()
            has_interrupted.set()
    return scored


@pytest.mark.parametrize("after", [1, 70])
@pytest.mark.parametrize("method", ["score", "score_text"])
def test_a_killed_replica(serve, server, client, sentences, method, after, caplog):
    # Padded, since the splitter holds back about 2 KB.
    doomed, pieces = serve(), [f"{sentence} ".ljust(100) for sentence in sentences]
    with goalsum.Client([doomed.address, server.address], retries=0) as both:
        scored = interrupted(getattr(both, method), pieces, after, doomed.close)
    assert scored == [*getattr(client, method)(pieces)]
    assert doomed.address in caplog.text


def test_a_replica_that_is_stopped(serve, server, client, sentences):
    stopping = serve("--shutdown-grace", 0.01)

    def stop():
        stopping.process.terminate()
        stopping.process.wait()

    with goalsum.Client(f"{stopping.address}, {server.address}", retries=0) as both:
        assert interrupted(both.score, sentences, 40, stop) == [*client.score(sentences)]


def test_another_model_never_continues_a_document(serve, server, client, sentences):
    doomed, other = serve(), serve("--stride", "100%")
    with goalsum.Client([doomed.address, other.address, server.address], retries=0) as all_three:
        scored = interrupted(all_three.score, sentences, 40, doomed.close)
    assert scored == [*client.score(sentences)]


def test_a_refusal_by_every_replica_is_not_waited_for(serve, tmp_path, caplog):
    replicas = [serve("--answer-model", tmp_path).address for _ in range(2)]
    with goalsum.Client(replicas) as both, pytest.raises(goalsum.Error) as got:
        [*both.answer("Ann: We cut waste.", "What was cut?")]
    assert (got.value.code, len(caplog.records)) == (StatusCode.FAILED_PRECONDITION, 1)


def test_a_stream_outlives_its_connections_age(serve, client, sentences):
    with goalsum.Client(serve("--max-connection-age", 0.05).address, retries=0) as aging:
        scored = interrupted(aging.score, sentences, 40, lambda: time.sleep(0.2))
        assert scored == [*client.score(sentences)] == [*aging.score(sentences)]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_proxy_is_not_asked_for_this_machine(server, host, monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # It does not listen, so it would refuse.
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        with goalsum.Client(server.address.replace("127.0.0.1", host), retries=0) as client:
            assert client.model().labels


def test_a_stream_that_timed_out_in_a_pause_goes_on(serve, client, sentences, caplog):
    def source():
        yield from sentences[:60]
        while "DEADLINE_EXCEEDED" not in caplog.text:
            time.sleep(0.01)
        yield from sentences[60:]

    with goalsum.Client(serve("--idle-timeout", 1).address) as impatient:
        assert [*impatient.score(source())] == [*client.score(sentences)]


def test_a_full_replica_is_waited_for(serve, caplog):
    with goalsum.Client(serve("--max-streams", 1).address) as client:
        hog = client.score(itertools.repeat("We built wells for the villages."))
        next(hog)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(caplog.handler, "emit", lambda _: hog.close())
            assert len([*client.score(["End poverty."])]) == 1
        assert next(hog, None) is None


def test_whole_documents_go_to_the_next_replica(serve, server, client, sentences):
    (dead := serve()).close()
    text = " ".join(sentences[:10])
    with goalsum.Client([dead.address, server.address], retries=0) as both:
        assert both.summarize_text(text) == client.summarize_text(text)


def test_retries_run_out(serve, caplog):
    (dead := serve()).close()
    with goalsum.Client(dead.address, retries=2) as client, pytest.raises(goalsum.Error) as got:
        client.model()
    assert got.value.code == StatusCode.UNAVAILABLE
    assert dead.address in str(got.value)
    assert len(caplog.records) == 2
