"""Scores a folder of reports into Parquet with Ray Data, and skips those that are done.

Every node needs the goalsum binary, `goalsum[parquet]`, and both folders at the same paths.
Other flags, such as --model or --stride, go to each worker's `goalsum serve`.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray
from goalsum import parquet

# Enough that a worker's streams are rarely idle at the end of a batch.
REPORTS_PER_STREAM = 4


class Worker:
    """One engine, for as long as its actor lives. Ray ends the engine with the actor."""

    def __init__(self, reports: Path, out: Path, flags: list[str], streams: int) -> None:
        self.writer, self.streams = parquet.Writer(reports, out, flags), streams

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        outcomes = self.writer.write([*map(os.fsdecode, batch["document"])], self.streams)
        return {
            "document": [os.fsencode(outcome.document) for outcome in outcomes],
            "status": [outcome.status for outcome in outcomes],
            "message": [outcome.message for outcome in outcomes],
        }


def run(documents: list[str], args: argparse.Namespace, flags: list[str]) -> Iterator[Any]:
    """Only names and outcomes pass through Ray: workers read and write the files themselves."""
    ray.init(args.address, include_dashboard=False)
    resources = ray.cluster_resources()
    room = resources.get("CPU", 0) // args.cpus
    room = min(room, resources.get("GPU", 0)) if args.gpu else room
    if not (workers := min(args.workers or int(room), len(documents))):
        sys.exit(f"the cluster has no room for a worker; it has {resources}")

    device = ["--device", "cuda"] if args.gpu else ["--device", "cpu", "--threads", str(args.cpus)]
    batches = max(workers, len(documents) // (args.streams * REPORTS_PER_STREAM))
    # As bytes, since a file's name need not be Unicode.
    names = [{"document": os.fsencode(document)} for document in documents]
    outcomes = ray.data.from_items(names, override_num_blocks=batches).map_batches(
        Worker,
        fn_constructor_args=(args.reports, args.out, device + flags, args.streams),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=args.cpus,
        num_gpus=int(args.gpu),
    )
    yield from outcomes.iter_rows()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("reports", type=lambda path: Path(path).resolve(), help="a folder")
    parser.add_argument("out", type=lambda path: Path(path).resolve(), help="a folder")
    parser.add_argument("--address", help="of a Ray cluster, or 'local' (default: Ray's choice)")
    parser.add_argument("--workers", type=positive, help="default: as many as fit the cluster")
    parser.add_argument("--cpus", type=positive, default=2, help="for a worker (default: 2)")
    parser.add_argument("--gpu", action="store_true", help="give each worker a GPU")
    parser.add_argument(
        "--streams", type=positive, default=4, help="reports at once on a worker (default: 4)"
    )
    args, flags = parser.parse_known_args()
    try:
        documents = parquet.documents(args.reports)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    if not documents:
        sys.exit(f"{args.reports}: no PDF, HTML, ESEF, DOCX, Markdown or text report is here")

    counts: Counter[str] = Counter()
    for outcome in run(documents, args, flags):
        counts[outcome["status"]] += 1
        if outcome["message"]:
            level = "error" if outcome["status"] == "failed" else "warning"
            name = os.fsdecode(outcome["document"])
            print(f"{level}: {name}: {outcome['message']}", file=sys.stderr)
    print(", ".join(f"{counts[status]} {status}" for status in ("scored", "skipped", "failed")))
    sys.exit(1 if counts["failed"] else 0)


if __name__ == "__main__":
    main()
