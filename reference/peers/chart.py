"""The README's chart: a bar for each row that has a target."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .race import Row

COLOURS = {True: "#1f6feb", False: "#9ec5fe"}


def draw(rows: list[Row], conditions: str, path: Path) -> None:
    rows = sorted((row for row in rows if row.target), key=lambda row: not row.like_for_like)
    figure = Figure(figsize=(8, 1.2 + 0.55 * len(rows)), layout="constrained", facecolor="white")
    axes = figure.subplots()
    labels = [f"{row.work}\nbeside {row.peer.name.partition(' (')[0]}" for row in rows]
    colours = [COLOURS[row.like_for_like] for row in rows]
    bars = axes.barh(labels, [row.ratio for row in rows], height=0.6, color=colours)
    figures = [f"{row.ratio:.2f}" + "\nother settings" * (not row.like_for_like) for row in rows]
    axes.bar_label(bars, figures, padding=4)
    axes.axvline(1, color="#57606a", linewidth=1, linestyle=":")
    axes.set_xlabel("goalsum's speed over the peer's (1 is equal)")
    axes.margins(x=0.3)
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(conditions.replace("; ", "\n", 1), fontsize=8, color="#57606a")
    # So that the same figures give the same small file.
    with matplotlib.rc_context({"svg.hashsalt": "goalsum", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
