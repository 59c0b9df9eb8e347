"""Scores a report with goalsum and with the reference, and fails if they differ past a bound."""

import tempfile
from pathlib import Path

from . import engine, methods, synthetic

BOUNDS = {"f32": 5e-4, "f16": 1e-2}


def main() -> None:
    parser = engine.command_line(__doc__)
    parser.add_argument(
        "report", type=Path, nargs="?", default=engine.SAMPLE_REPORT, help="text, or a corpus table"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=Path, help="a model folder (default: the built-in model)")
    tiny = ", ".join(synthetic.TINY)
    source.add_argument("--encoder", help=f"random heads over a hub name, a folder, or {tiny}")
    parser.add_argument("--pooling", choices=["mean", "cls"], default="mean", help="for --encoder")
    parser.add_argument("--precision", help="default: f32 on the CPU, f16 on a GPU")
    parser.add_argument("--stride", help="N or P%% (default: the model's)")
    parser.add_argument("--sentences", type=int, help="compare only this many, from the start")
    parser.add_argument("--bound", type=float, help=f"default, by precision: {BOUNDS}")
    args = parser.parse_args()
    precision = args.precision or ("f32" if args.device == "cpu" else "f16")
    bound = BOUNDS.get(precision) if args.bound is None else args.bound
    if bound is None:
        parser.error(f"{precision} has no default bound; give --bound")

    goalsum = engine.Goalsum(args.goalsum)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if args.encoder:
            args.model = synthetic.write_model(scratch / "model", args.encoder, args.pooling)
        reference = methods.load(goalsum.export(args.model, scratch / "exported"), args.stride)
        report, flags = args.report, ["--device", args.device, "--precision", precision]
        flags += engine.option("--model", args.model) + engine.option("--stride", args.stride)
        if report.suffix.lower() == ".csv" or args.sentences:
            sentences = goalsum.sentences(report, *flags)[: args.sentences]
            report = engine.write_lines(sentences, scratch / "report.txt")
            flags.append("--lines")
        records = goalsum.summarize(report, *flags)
    if not records:
        raise SystemExit(f"{args.report} has no sentences to compare")

    expected = reference.score([record["text"] for record in records])
    difference = engine.largest_difference(engine.scores_of(records), expected)
    selections = zip(records, map(reference.select, expected), strict=True)
    changed = sum(record["goals"] != goals for record, goals in selections)
    print(f"{len(records)} sentences, scores from {expected.min():.4f} to {expected.max():.4f}")
    print(f"sentences selected differently: {changed}")
    print(f"largest difference in {precision}: {difference:.2e} (bound {bound:.0e})")
    if difference > bound:
        raise SystemExit("goalsum and the reference disagree")


if __name__ == "__main__":
    main()
