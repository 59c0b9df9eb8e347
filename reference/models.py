"""Measures the built-in models' accuracy and speed, for one table and one chart.

Accuracy is slow to measure and the same on any machine, so it is kept in a file. Speed is measured
anew on each run.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from . import engine

type Figures = dict[str, float]

MODELS = ["fast", "default", "multilingual", "large"]
MICRO_F1, BENCHMARK = "Test reports, micro F1", "SDG benchmark, mean accuracy"
# Each table that scripts/train_data.py lays out, and the figures that are read from its evaluation.
TESTS = {
    "corpus": {MICRO_F1: "micro.f1", "Test reports, macro F1": "macro.f1"}
    | {"Test reports, the right kind of statement": "statements.right"},
    "test/benchmark.csv": {BENCHMARK: "macro.accuracy"},
    "test/plans.csv": {
        "Left-out countries' plans, the goal found": "found_rate",
        "Left-out countries' plans, a right target": "targets.right",
    },
    "test/plain-en.csv": {
        "Plain statements found": "found_rate",
        "Plain statements, false alarms": "false_alarm_rate",
    },
}
ROUNDS = 3


def flags(model: str) -> list[object]:
    return engine.option("--model", None if model == "default" else model)


def accuracy(goalsum: engine.Goalsum, model: str, data: Path, device: str) -> Figures:
    figures = {}
    for table, fields in TESTS.items():
        labelled = ["--passages"] * table.endswith(".csv") + [str(data / table)]
        evaluation = goalsum.figures("evaluate", *labelled, *flags(model), "--device", device)
        for name, field in fields.items():
            group, _, key = field.rpartition(".")
            figures[name] = round((evaluation[group] if group else evaluation)[key], 4)
    return figures


def speeds(goalsum: engine.Goalsum, models: list[str], report: Path, device: str) -> Figures:
    """Sentences a second. The models run by turns, so that a drift in the machine hits all."""
    rates: dict[str, list[float]] = {model: [] for model in models}
    with tempfile.TemporaryDirectory() as scratch:
        lines = engine.write_lines(goalsum.sentences(report), Path(scratch) / "lines.txt")
        for model in models * ROUNDS:
            bench = ["bench", "documents", lines, "--lines", "--seconds", 1, "--device", device]
            timed = goalsum.figures(*bench, *flags(model))["documents"][0]
            rates[model].append(timed["sentences_per_second"])
    return {model: statistics.median(own) for model, own in rates.items()}


def table(accuracies: dict[str, Figures], rates: Figures) -> str:
    rows = [["", *(f"`{model}`" for model in rates)], ["---"] * (1 + len(rates))]
    rows.append(["Sentences a second", *(f"{rate:,.0f}" for rate in rates.values())])
    rows.append(
        ["Speed beside the default", *(f"{r / rates['default']:.2f}" for r in rates.values())]
    )
    for name in accuracies["default"]:
        rows.append([name, *(f"{accuracies[model][name]:.3f}" for model in rates)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(accuracies: dict[str, Figures], rates: Figures, path: Path) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained", facecolor="white")
    for axes, name in zip(figure.subplots(1, 2), [MICRO_F1, BENCHMARK], strict=True):
        for model, rate in rates.items():
            point = (rate / rates["default"], accuracies[model][name])
            axes.scatter(*point, color="#1f6feb")
            axes.annotate(model, point, xytext=(0, 7), textcoords="offset points", ha="center")
        axes.set_xscale("log")
        axes.set_xticks([0.125, 0.25, 0.5, 1, 2], ["1/8", "1/4", "1/2", "1", "2"])
        axes.minorticks_off()
        axes.margins(0.2)
        axes.set(title=name, xlabel="speed beside the default")
        axes.spines[["top", "right"]].set_visible(False)
    # So that the same figures give the same small file.
    with matplotlib.rc_context({"svg.hashsalt": "goalsum", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def parse() -> argparse.Namespace:
    parser = engine.command_line(__doc__)
    add = parser.add_argument
    add("report", type=Path, nargs="?", default=engine.SAMPLE_REPORT, help="to time the models on")
    add("--data", type=Path, help="scripts/train_data.py's folder: measure accuracy, and keep it")
    add("--only", nargs="+", choices=MODELS, default=MODELS, help="with --data: for these models")
    add("--kept", type=Path, default=engine.ROOT / "weights" / "accuracy.json")
    add("--chart", type=Path, help="draw the chart into this SVG or PNG file")
    return parser.parse_args()


def main() -> None:
    args = parse()
    goalsum = engine.Goalsum(args.goalsum)
    accuracies = json.loads(args.kept.read_text()) if args.kept.exists() else {}
    for model in args.only if args.data else []:
        accuracies[model] = accuracy(goalsum, model, args.data, args.device)
        args.kept.write_text(json.dumps(accuracies, indent=2) + "\n")
    if "default" not in accuracies:
        raise SystemExit(f"{args.kept} has no figures for the default model; give --data")
    rates = speeds(goalsum, [it for it in MODELS if it in accuracies], args.report, args.device)
    print(table(accuracies, rates))
    if args.chart:
        draw(accuracies, rates, args.chart)


if __name__ == "__main__":
    main()
