"""The bound of docs/operations.md, with every one of the default 512 streams at its worst."""

import asyncio
import random
import re
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

import goalsum
from goalsum import _proto as proto

MIB = 1 << 20
STREAMS = 512
# That page's rows: a stream, its open call, and what all uploads may hold.
STREAM_MIB, CALL_MIB, HELD_MIB = 24, 1, 1200
METRICS = "127.0.0.1:9464"


def sentences(*texts):
    return proto.ScoreRequest(sentences=texts).SerializeToString()


def noise(size):
    return "".join(random.Random(1).choices([*map(chr, range(33, 127))], k=size))


def mebibytes(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def metric(series):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = direct.open(f"http://{METRICS}/metrics").read().decode()
    return sum(float(line.split()[-1]) for line in page.splitlines() if line.startswith(series))


def settle(server):
    """Its peak, once five seconds add less than a hundredth to that."""
    before = 0
    while (peak := mebibytes(server, "VmHWM")) > 1.01 * before:
        before = peak
        time.sleep(5)
    return peak


@pytest.mark.parametrize(
    ("message", "streams", "compression"),
    [
        pytest.param(lambda: sentences(*[""] * 2_000_000), STREAMS, None, id="empty"),
        pytest.param(lambda: sentences(*["." * 1_000_000] * 4), STREAMS, None, id="dots"),
        # Fewer streams of these two, which are slow to split and to pack. The text of the first
        # comes back, and the second is held both packed and unpacked.
        pytest.param(
            lambda: proto.ScoreRequest(text=f"A{'a' * 60_000}. " * 69).SerializeToString(),
            32,
            None,
            id="words",
        ),
        pytest.param(
            lambda: sentences("." * 1_000_000, *[noise(1_000_000)] * 3),
            32,
            grpc.Compression.Gzip,
            id="gzip",
        ),
    ],
)
def test_score_streams_that_send_the_most_and_read_nothing(serve, message, streams, compression):
    server, message = serve("--metrics-listen", METRICS, "--stall-timeout", 3600), message()
    idle = mebibytes(server, "VmRSS")
    # A fixed window, or the client would take any amount of results off the server's hands.
    options = [("grpc.http2.bdp_probe", 0), ("grpc.enable_retries", 0)]
    tokenized = 'goalsum_stage_seconds_count{tenant="default",stage="tokenize"}'

    async def fill():
        async with grpc.aio.insecure_channel(server.address, options, compression) as channel:
            score = channel.stream_stream("/goalsum.v1.Summarizer/Score")
            calls = [score() for _ in range(streams)]
            for call in calls:
                await call.write(message)
            while metric(tokenized) < streams and not any(call.done() for call in calls):
                await asyncio.sleep(1)
            peak = await asyncio.to_thread(settle, server)
            assert metric("goalsum_streams{") == streams
            return peak

    each = ((peak := asyncio.run(fill())) - idle) / streams
    print(f"\n{streams} streams: peak {peak:.0f} MiB, {each:.1f} each")
    assert each < STREAM_MIB + CALL_MIB


def test_summaries_that_select_everything(serve):
    server = serve()
    idle, everything = mebibytes(server, "VmRSS"), dict.fromkeys(range(1, 18), 0.0)

    def summarize(_):
        with pytest.raises(goalsum.Error) as got:
            client.summarize_text(text, thresholds=everything)
        return got.value.message.split(": ")[1]

    # Alone, each would hold 200 MB of extracts before it is refused.
    text = f"A{'a' * 60_000}. " * 300
    with goalsum.Client(server.address, retries=0) as client, ThreadPoolExecutor(16) as threads:
        refusals = [*threads.map(summarize, range(16))]
    peak = mebibytes(server, "VmHWM")
    print(f"\n16 uploads: peak {peak:.0f} MiB")
    assert {"max_held_bytes"} <= {*refusals} <= {"max_held_bytes", "max_upload_bytes"}
    assert peak - idle < HELD_MIB + 16 * (STREAM_MIB + CALL_MIB)
