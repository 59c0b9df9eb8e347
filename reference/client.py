"""Streams a report to a running server, and prints each sentence's scores as they come back."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from goalsum import Client, Error

from . import engine


def read_lines(report: Path) -> list[str]:
    with report.open(encoding="utf-8-sig", newline="") as lines:
        return [*lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a UTF-8 text, or a corpus table")
    parser.add_argument("--server", default="127.0.0.1:50051", help="default: %(default)s")
    parser.add_argument("--pause", type=float, default=0, help="seconds between messages")
    args = parser.parse_args()
    is_sending, early, count = True, 0, 0
    is_table = args.report.suffix.lower() == ".csv"

    def paced() -> Iterator[str]:
        nonlocal is_sending
        for piece in (engine.table_sentences if is_table else read_lines)(args.report):
            yield piece
            time.sleep(args.pause)
        is_sending = False

    try:
        with Client(args.server, retries=0) as client:
            for sentence in (client.score if is_table else client.score_text)(paced()):
                record = {"index": sentence.index, "scores": sentence.scores}
                record |= {"goals": sentence.goals, "split": sentence.split}
                print(json.dumps(record | ({} if is_table else {"text": sentence.text})))
                early, count = early + is_sending, count + 1
    except Error as error:
        raise SystemExit(str(error)) from error
    except (OSError, UnicodeError) as error:
        raise SystemExit(f"{args.report}: {error}") from error
    print(f"{count} sentences scored, {early} of them while still sending", file=sys.stderr)


if __name__ == "__main__":
    main()
