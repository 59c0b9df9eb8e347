"""Answers QMSum queries with goalsum and with transformers, and times both.

It fails unless, in f32, the logits agree within a bound and greedy and beam search give the same
tokens. Loading is left out of the times.
"""

import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from .. import engine
from . import network

CHECKPOINT = "facebook/bart-large-cnn"
# About 1,100 tokens.
LONG_WORDS = 900


@dataclass
class Outcome:
    seconds: float
    cpu_seconds: float
    peak_bytes: int = 0
    sources: list[list[int]] = field(default_factory=list)
    tokens: list[list[int]] = field(default_factory=list)
    logits: list[torch.Tensor] = field(default_factory=list)


def pick(meetings: Path, short: int, long: int) -> dict[str, Any]:
    """One meeting made of short and long queries from different meetings, and their turns."""

    def excerpts(meeting: dict[str, Any]) -> Iterator[tuple[int, str, list[Any]]]:
        for query in meeting["specific_query_list"]:
            spans = [
                range(int(first), int(last) + 1) for first, last in query["relevant_text_span"]
            ]
            turns = [meeting["meeting_transcripts"][turn] for span in spans for turn in span]
            yield sum(len(turn["content"].split()) for turn in turns), query["query"], turns

    records = engine.records(meetings.read_text(encoding="utf-8"))
    rounds = itertools.zip_longest(*map(excerpts, records))
    found = [excerpt for excerpt in itertools.chain(*rounds) if excerpt]
    picked = [it for it in found if it[0] < LONG_WORDS // 3][:short]
    picked += [it for it in found if LONG_WORDS < it[0] < 1.5 * LONG_WORDS][:long]
    if len(picked) < short + long:
        raise SystemExit(f"{meetings} has too few queries of these lengths")
    turns: list[Any] = []
    queries = []
    for _, query, own in picked:
        span = [len(turns), len(turns) + len(own) - 1]
        queries.append({"query": query, "relevant_text_span": [span]})
        turns += own
    return {"meeting_transcripts": turns, "specific_query_list": queries}


def timed(command: list[object]) -> Outcome:
    started = time.perf_counter()
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(words)} failed")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Outcome(time.perf_counter() - started, cpu_seconds, usage.ru_maxrss * 1024)


def ask(command: list[object], trace: Path, loading: Outcome | None = None) -> Outcome:
    outcome = timed([*command, "--trace", trace])
    if loading:
        outcome.seconds -= loading.seconds
        outcome.cpu_seconds -= loading.cpu_seconds
    for path in sorted(trace.iterdir(), key=lambda path: int(path.stem)):
        with safe_open(path, "pt") as file:
            ids = json.loads(file.metadata()["goalsum"])
            outcome.logits.append(file.get_tensor("logits"))
        outcome.sources.append(ids["source"])
        outcome.tokens.append(ids["tokens"])
    return outcome


def generate(model: Any, sources: list[list[int]], batch: int, **settings: Any) -> Outcome:
    outcome, config = Outcome(-time.perf_counter(), -time.process_time()), model.config
    for group in itertools.batched(sources, batch):
        rows = [torch.tensor(source, device=model.device) for source in group]
        ids = torch.nn.utils.rnn.pad_sequence(rows, True, config.pad_token_id)
        mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], True)
        keeps_logits = settings.get("num_beams") == 1
        written = model.generate(
            ids,
            attention_mask=mask,
            return_dict_in_generate=True,
            output_logits=keeps_logits,
            **settings,
        )
        for nth, tokens in enumerate(written.sequences.tolist()):
            ends = config.eos_token_id in tokens[1:]
            length = tokens.index(config.eos_token_id, 1) + 1 if ends else len(tokens)
            outcome.tokens.append(tokens[:length])
            if keeps_logits:
                steps = written.logits[: length - 1]
                outcome.logits.append(torch.cat([step[nth].cpu() for step in steps]))
    outcome.seconds += time.perf_counter()
    outcome.cpu_seconds += time.process_time()
    return outcome


def main() -> None:
    parser = engine.command_line(__doc__)
    parser.add_argument("meetings", type=Path, help="one of QMSum's .jsonl files")
    parser.add_argument("--checkpoint", default=CHECKPOINT, help="a folder or a hub name")
    parser.add_argument("--short", type=int, default=8, help="queries with short spans")
    parser.add_argument("--long", type=int, default=2, help="queries of over 1,024 tokens")
    parser.add_argument("--batch", type=int, default=8, help="of transformers, padded")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--bound", type=float, default=1e-3, help="on the logits")
    args = parser.parse_args()

    ours: dict[tuple[str, str], Outcome] = {}
    with tempfile.TemporaryDirectory() as temporary:
        meeting, hello = Path(temporary, "meeting.json"), Path(temporary, "hello.txt")
        meeting.write_text(json.dumps(pick(args.meetings, args.short, args.long)))
        hello.write_text("A: Hello.")
        for precision in ("f32", "int8" if args.device == "cpu" else "f16"):
            command = [args.goalsum, "ask", "--model", args.checkpoint, "--log", "error"]
            command += ["--precision", precision, "--threads", args.threads]
            command += ["--device", "cpu" if precision == "f32" else args.device]
            loading = timed([*command, hello, "--query", "Who?", "--max-length", 3])
            for search in ("beam", "greedy") if precision == "f32" else ("beam",):
                flags = ["--beams", 1] if search == "greedy" else []
                trace = Path(temporary, precision, search)
                ours[search, precision] = ask([*command, meeting, *flags], trace, loading)

    # Only now, since a child's peak memory starts from its parent's.
    torch.set_num_threads(args.threads)
    model = network.load(args.checkpoint).to(args.device)
    sources = ours["beam", "f32"].sources
    theirs = {
        "beam": generate(model, sources, args.batch),
        "greedy": generate(model, sources, args.batch, num_beams=1),
    }

    print(f"inputs of {', '.join(str(len(source)) for source in sources)} tokens")
    print(f"{'':22}same tokens  seconds  CPU seconds  speed  by CPU  peak GB")
    for search, peer in theirs.items():
        print(f"{search + ', transformers':33}{peer.seconds:9.1f}{peer.cpu_seconds:13.1f}")
    for (search, precision), own in ours.items():
        peer = theirs[search]
        same = sum(a == b for a, b in zip(own.tokens, peer.tokens, strict=True))
        print(
            f"{search + ', ' + precision:22}{f'{same} of {len(sources)}':>11}"
            f"{own.seconds:9.1f}{own.cpu_seconds:13.1f}{peer.seconds / own.seconds:7.2f}"
            f"{peer.cpu_seconds / own.cpu_seconds:8.2f}{own.peak_bytes / 1e9:9.2f}"
        )
    logits = [torch.cat(it.logits) for it in (ours["greedy", "f32"], theirs["greedy"])]
    difference = engine.largest_difference(*logits)
    print(f"largest difference of {len(logits[0]):,} logits: {difference:.2e}")
    if difference > args.bound or any(ours[it, "f32"].tokens != theirs[it].tokens for it in theirs):
        raise SystemExit("goalsum and transformers disagree")


if __name__ == "__main__":
    main()
