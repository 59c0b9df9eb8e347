"""Streams a report to a running server, and prints each sentence's scores as they come back."""

import argparse
import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import grpc

from . import engine
from .protocol import messages, services


def score(address: str, requests: Iterable[Any]) -> Iterator[Any]:
    """A document's `ScoredSentence`s, read while its requests are still being sent."""
    with grpc.insecure_channel(address) as channel:
        is_finished = False
        for response in services.SummarizerStub(channel).Score(iter(requests)):
            yield from response.sentences
            is_finished = response.HasField("totals")
        if not is_finished:
            raise ConnectionError("the stream ended without its totals")


def sentence_requests(sentences: Iterable[str]) -> list[Any]:
    return [messages.ScoreRequest(sentences=[sentence]) for sentence in sentences]


def read_requests(report: Path) -> list[Any]:
    """A request for each sentence of a corpus table, or for each line of a raw text."""
    if report.suffix.lower() == ".csv":
        return sentence_requests(engine.table_sentences(report))
    # Line ends are left as they are, so that the spans point into the file.
    with report.open(encoding="utf-8-sig", newline="") as lines:
        return [messages.ScoreRequest(text=line) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a UTF-8 text, or a corpus table")
    parser.add_argument("--server", default="127.0.0.1:50051", help="default: %(default)s")
    parser.add_argument("--pause", type=float, default=0, help="seconds between messages")
    args = parser.parse_args()
    is_sending, early, count = True, 0, 0

    def paced(requests: list[Any]) -> Iterator[Any]:
        nonlocal is_sending
        for request in requests:
            yield request
            time.sleep(args.pause)
        is_sending = False

    try:
        for sentence in score(args.server, paced(read_requests(args.report))):
            record = {"index": sentence.index, "scores": [*sentence.scores]}
            record |= {"goals": [*sentence.goals], "split": sentence.split}
            print(json.dumps(record | ({"text": sentence.text} if sentence.text else {})))
            early, count = early + is_sending, count + 1
    except grpc.RpcError as error:
        raise SystemExit(f"{args.server}: {error.code().name}: {error.details()}") from error
    except (OSError, UnicodeError) as error:
        raise SystemExit(f"{args.report}: {error}") from error
    print(f"{count} sentences scored, {early} of them while still sending", file=sys.stderr)


if __name__ == "__main__":
    main()
