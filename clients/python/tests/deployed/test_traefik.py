"""Two replicas behind a real Traefik, with the shipped configuration on a free port."""

import os
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import goalsum
from reference import engine, synthetic

SHIPPED = engine.ROOT / "deploy" / "traefik"


@pytest.fixture
def traefik(tmp_path):
    def start(replicas, read_timeout="0"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        config = (SHIPPED / "traefik.yml").read_text().replace("127.0.0.1:50050", address)
        config = config.replace("readTimeout: 0", f"readTimeout: {read_timeout}")
        (path := tmp_path / f"{address}.yml").write_text(config)
        environment = os.environ | {"REPLICAS": ",".join(one.address for one in replicas)}
        proxy = subprocess.Popen(["traefik", f"--configFile={path}"], cwd=SHIPPED, env=environment)
        proxies.enter_context(proxy)
        proxies.callback(proxy.kill)
        for _ in range(300):
            try:
                with goalsum.Client(address, retries=0) as client:
                    client.model()
                return address
            except goalsum.Error:
                time.sleep(0.1)
        raise TimeoutError("Traefik did not start")

    with ExitStack() as proxies:
        yield start


def test_a_sentence_a_second_for_90_seconds(traefik, serve, client, sentences):
    def dictate(proxy):
        # No retries, which would hide a cut.
        with goalsum.Client(proxy, retries=0) as through:
            return [*through.score(time.sleep(1) or sentence for sentence in sentences[:90])]

    replicas = [serve(), serve()]
    with ThreadPoolExecutor() as threads:
        shipped = threads.submit(dictate, traefik(replicas))
        control = threads.submit(dictate, traefik(replicas, read_timeout="60s"))
    assert shipped.result() == [*client.score(sentences[:90])]
    assert isinstance(control.exception(), goalsum.Error), "Traefik's default timeout should cut"


def test_a_replica_is_killed_under_load(traefik, serve, client, caplog):
    """32 documents are open and partly scored at the kill, and as many start after it."""
    streams, length = 32, 200
    documents = [synthetic.random_sentences(length, seed) for seed in range(2 * streams)]
    documents = [[f"{one.capitalize()} " for one in document] for document in documents]
    replicas, is_killed = [serve(), serve()], threading.Event()
    under_way = threading.Semaphore(0)

    def score(by, number, source):
        return (by.score_text if number % 2 else by.score)(source)

    def source(document):
        yield from document[:-1]
        assert is_killed.wait(300)
        yield document[-1]

    def stream(number):
        scored = []
        for sentence in score(through, number, source(documents[number])):
            scored.append(sentence)
            if sentence.index == 20:
                under_way.release()
        return scored

    with goalsum.Client(traefik(replicas)) as through, ThreadPoolExecutor(streams) as threads:
        results = threads.map(stream, range(len(documents)))
        for _ in range(streams):
            assert under_way.acquire(timeout=300)
        replicas[0].close()
        is_killed.set()
        results = [*results]

    assert results == [[*score(client, *numbered)] for numbered in enumerate(documents)]
    assert caplog.records, "no stream was on the replica that was killed"
    print(f"{sum(map(len, results))} results, each once, after {len(caplog.records)} retries")
