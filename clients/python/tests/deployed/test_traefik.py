"""Replicas behind a real Traefik, with the shipped configuration on a free port, or behind none."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import goalsum
from reference import engine, synthetic

BINARY = os.environ.get("GOALSUM", "goalsum")
SHIPPED = engine.ROOT / "deploy" / "traefik"


@pytest.fixture
def traefik(tmp_path):
    shutil.copy(SHIPPED / "routes.yml", tmp_path)

    def start(replicas, read_timeout="0"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        config = (SHIPPED / "traefik.yml").read_text().replace("127.0.0.1:50050", address)
        config = config.replace("readTimeout: 0", f"readTimeout: {read_timeout}")
        (path := tmp_path / f"{address}.yml").write_text(config)
        environment = os.environ | {"REPLICAS": ",".join(one.address for one in replicas)}
        proxy = subprocess.Popen(["traefik", f"--configFile={path}"], cwd=tmp_path, env=environment)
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


def test_streams_leave_a_frozen_replica(traefik, serve, server, client, sentences, tmp_path):
    """Through Traefik, and from both clients with no proxy. The pings take 20 s to tell."""
    frozen, is_frozen, under_way = serve(), threading.Event(), threading.Semaphore(0)
    proxy, direct = traefik([frozen]), f"{frozen.address},{server.address}"

    def source():
        yield from sentences[:-1]
        assert is_frozen.wait(60)
        yield sentences[-1]

    def python(servers):
        with goalsum.Client(servers) as through:
            for sentence in through.score(source(), timeout=90):
                if sentence.index == 0:
                    under_way.release()
                yield sentence.index, sentence.goals

    def rust(servers):
        command = [BINARY, "summarize", "-", "--lines", "--format", "jsonl", "--server", servers]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(["timeout", "90", *command], **pipes) as process:
            print(*sentences[:-1], sep="\n", file=process.stdin, flush=True)
            first = process.stdout.readline()
            under_way.release()
            assert is_frozen.wait(60)
            print(sentences[-1], file=process.stdin)
            process.stdin.close()
            for record in map(json.loads, [first, *process.stdout]):
                yield record["index"], tuple(record["goals"])

    with ThreadPoolExecutor(4) as threads:
        runs = [python(proxy), python(direct), rust(proxy), rust(direct)]
        results = threads.map(list, runs)
        assert all(under_way.acquire(timeout=60) for _ in runs)
        frozen.process.send_signal(signal.SIGSTOP)
        # Traefik has not known this one so far.
        with (tmp_path / "routes.yml").open("r+") as routes:
            added = f"servers:\n          - url: h2c://{server.address}\n"
            text = routes.read().replace("servers:\n", added)
            routes.seek(0)
            routes.write(text)
        is_frozen.set()
        assert [*results] == [[(one.index, one.goals) for one in client.score(sentences)]] * 4


@pytest.mark.skipif("HOSTS" not in os.environ, reason="needs scripts/deploy-check's /etc/hosts")
def test_a_running_client_finds_a_replica_that_is_added_behind_a_name(flags):
    hosts, name = Path(os.environ["HOSTS"]), "replicas.test"

    def add(host, stride):
        command = [BINARY, "serve", *map(str, flags), "--listen", f"{host}:50051"]
        command += ["--stride", stride, "--max-connection-age", "1"]
        replica = replicas.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
        replicas.callback(replica.kill)
        assert any(b"listening on" in line for line in replica.stderr)
        with hosts.open("a") as file:
            print(host, name, file=file)

    with ExitStack() as replicas, goalsum.Client(f"{name}:50051") as client:
        add("127.0.0.2", "2")
        assert client.model().stride == "2"
        add("127.0.0.3", "3")
        assert any(time.sleep(0.1) or client.model().stride == "3" for _ in range(300))
