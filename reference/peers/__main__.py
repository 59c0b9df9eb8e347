"""Times goalsum beside its peers: warmed up, by turns, and with their answers compared."""

import argparse
import json
import tempfile
from pathlib import Path

import torch

from .. import engine
from . import chart, documents, encoder, gemms, quality, report, service, training
from .race import Setting

COMPARISONS = {
    "documents": documents.compare,
    "training": training.compare,
    "service": service.compare,
    "encoder": encoder.compare,
    "products": gemms.compare,
}
CPU_COMPARISONS = ["documents", "training", "service"]
GPU_COMPARISONS = ["encoder", "products", "service"]


def parse() -> argparse.Namespace:
    parser = engine.command_line(__doc__)
    add = parser.add_argument
    add("report", type=Path, nargs="?", default=engine.SAMPLE_REPORT, help="text or a corpus table")
    add("--model", type=Path, help="a model folder (default: the built-in model)")
    add("--encoder", default="google-bert/bert-base-uncased", help="for `encoder` and `products`")
    add("--only", nargs="*", choices=COMPARISONS, help="default: all that suit the device")
    add("--tune", nargs="+", choices=training.TUNINGS, help="for `training` (default: both)")
    add("--sentences", type=int, default=700, help="from the report's start (default: 700)")
    add("--rounds", type=int, default=3, help="default: 3")
    add("--corpus", type=Path, help="also measure each setting's F1 on this corpus")
    add("--chart", type=Path, help="draw the ratios into this SVG or PNG file")
    add("--json", type=Path, help="write every round's time to this file")
    args = parser.parse_args()
    if min(args.sentences, args.rounds) < 1:
        parser.error("--sentences and --rounds are at least 1")
    if args.only is None:
        args.only = CPU_COMPARISONS if args.device == "cpu" else GPU_COMPARISONS
    if args.device != "cpu" and not set(args.only) <= set(GPU_COMPARISONS):
        parser.error(f"a GPU's comparisons are {', '.join(GPU_COMPARISONS)}")
    if args.device != "cpu" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU")
    # Now, and not after minutes of timing.
    for path in filter(None, (args.chart, args.json)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    return args


def main() -> None:
    args = parse()
    goalsum = engine.Goalsum(args.goalsum)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        sentences = goalsum.sentences(args.report, *engine.option("--model", args.model))
        if not sentences:
            raise SystemExit(f"{args.report} has no sentences to time")
        setting = Setting(
            goalsum=goalsum,
            device=args.device,
            model=args.model,
            exported=goalsum.export(args.model, scratch / "exported"),
            encoder=args.encoder,
            sentences=sentences[: args.sentences],
            rounds=args.rounds,
            scratch=scratch,
            tunings=args.tune or training.TUNINGS,
        )
        rows = [row for name in args.only for row in COMPARISONS[name](setting)]
        qualities = quality.measure(setting, args.corpus) if args.corpus else []

    conditions = report.conditions(setting)
    print(report.markdown(conditions, rows, qualities))
    if args.json:
        args.json.write_text(json.dumps(report.plain(conditions, rows, qualities), indent=2))
    if args.chart:
        chart.draw(rows, conditions, args.chart)


if __name__ == "__main__":
    main()
