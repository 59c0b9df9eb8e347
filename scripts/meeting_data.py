#!/usr/bin/env python3
"""Lays out the data of `ask`'s built-in model: scripts/meeting_data.py QMSUM OUT

QMSUM holds train.jsonl, val.jsonl and test.jsonl. OUT gets a file for each stage of
scripts/train-meetings, and QMSum's test.jsonl with queries of other meetings added.
"""

import json
import lzma
import random
import sys
from pathlib import Path
from typing import Any

Meeting = dict[str, Any]

SHORT = Path(__file__).resolve().parent.parent / "weights/meetings/data"
# Enough of QMSum that the short meetings do not make the model forget it.
QMSUM_STEP = 5
FOREIGN_QUERIES = 3
# Those that have answer_words. The refusals are fitted to the others, which the reader never saw.
READER_MEETINGS = 80
DECISION = "What was decided"


def read(path: Path) -> list[Meeting]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def unpacked(name: str) -> list[Meeting]:
    with lzma.open(SHORT / f"{name}.jsonl.xz") as lines:
        return [json.loads(line) for line in lines]


def write(path: Path, meetings: list[Meeting]) -> None:
    path.write_text("".join(json.dumps(meeting) + "\n" for meeting in meetings))


def with_foreign_queries(meetings: list[Meeting]) -> list[Meeting]:
    """Meetings that share a speaker are of one series, and often do answer each other's queries."""
    speakers = [{turn["speaker"] for turn in it["meeting_transcripts"]} for it in meetings]
    draw = random.Random(0)
    for meeting, own in zip(meetings, speakers, strict=True):
        others = [it for it, theirs in zip(meetings, speakers, strict=True) if not own & theirs]
        queries = [
            {"query": it["query"]} for other in others for it in other["specific_query_list"]
        ]
        meeting["unanswered_query_list"] = draw.sample(queries, FOREIGN_QUERIES)
    return meetings


def with_foreign_decisions(meetings: list[Meeting]) -> list[Meeting]:
    """A reader is apt to give any decision for one on a subject that nobody raised."""
    draw = random.Random(0)
    asked = [it["query"] for meeting in meetings for it in meeting["specific_query_list"]]
    decisions = [query for query in asked if query.startswith(DECISION)]
    for meeting in meetings:
        said = json.dumps(meeting).lower()
        foreign = [it for it in decisions if it.rstrip("?").split()[-1].lower() not in said]
        meeting["unanswered_query_list"] += [{"query": it} for it in draw.sample(foreign, 2)]
    return meetings


def without_spans(meetings: list[Meeting]) -> list[Meeting]:
    """So that BART reads all of a meeting, and learns to find the answer in it."""
    for meeting in meetings:
        for query in meeting["specific_query_list"]:
            del query["relevant_text_span"]
    return meetings


def main(qmsum: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    short, long = unpacked("train"), read(qmsum / "train.jsonl")
    write(out / "located.jsonl", short + long[::QMSUM_STEP])
    others = long[1::QMSUM_STEP] + long[3::QMSUM_STEP]
    write(out / "upper.jsonl", without_spans(unpacked("contrasts")[::2]) + others)
    write(out / "reader-1.jsonl", unpacked("reader"))
    write(out / "reader-2.jsonl", with_foreign_decisions(short[:READER_MEETINGS]))
    write(out / "reader-3.jsonl", unpacked("contrasts"))
    unread = short[READER_MEETINGS:] + read(SHORT / "validation.jsonl")
    write(out / "tune.jsonl", unread + with_foreign_queries(read(qmsum / "val.jsonl")))
    write(out / "test.jsonl", with_foreign_queries(read(qmsum / "test.jsonl")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
