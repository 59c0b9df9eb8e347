#!/usr/bin/env python3
"""Lays out the built-in models' data: scripts/train_data.py DATA OUT

DATA holds corpus/, passages/, labels/ and sdg-benchmark/, whose sources weights/README.md lists.
This joins our own labels to them, and sets aside what is never trained on. OUT gets corpus/, and
tables of passages in train/, development/ (to choose by) and test/ (to report). sample/ is a part
of the training data, for the models whose epochs would take a CPU too long.
"""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

Row = dict[str, str]

WEIGHTS = Path(__file__).resolve().parent.parent / "weights"
# An OSDG passage's id is a hash, so these are a sixteenth of them.
HELD_OUT_IDS = "0"
HELD_OUT_COUNTRIES = {"Bhutan": "development", "Cambodia": "test", "Trinidad and Tobago": "test"}
RARE_GOALS = ["1", "2", "9", "14"]
STRETCH_SENTENCES = 16


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, rows: Iterable[Row]) -> None:
    table = list(rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)


def reports(data: Path, out: Path) -> None:
    labelled = read(WEIGHTS / "labels/kinds.csv") + read(WEIGHTS / "labels/targets.csv")
    ours = {(row.pop("report"), row.pop("nth")): row for row in labelled}
    unknown = {"statement": "", "targets": ""}
    for table in data.glob("corpus/*/*.csv"):
        rows = (r | unknown | ours.get((table.stem, r["nth"]), {}) for r in read(table))
        write(out / table.relative_to(data), rows)


def written_report(_: Path, out: Path) -> None:
    """Our own stretches, as one more report, so that each sentence is read among its neighbours."""
    rows = (
        {"nth": str(nth), "sentence": r["text"]}
        | {str(goal): str(int(str(goal) in r["goals"].split())) for goal in range(1, 18)}
        for nth, r in enumerate(read(WEIGHTS / "sentences/stretches.csv"), 1)
    )
    write(out / "corpus/train/written.csv", rows)


def osdg(data: Path, out: Path) -> None:
    """Voters accepted seven passages in eight, so the two sides are drawn from apart."""
    rows = {r["text_id"]: r for r in read(data / "passages/osdg.csv")}
    kept = {name: r for name, r in rows.items() if not name.startswith(HELD_OUT_IDS)}
    write(out / "development/osdg.csv", (r for name, r in rows.items() if name not in kept))
    lead = {name: int(r["labels_positive"]) - int(r["labels_negative"]) for name, r in kept.items()}
    write(out / "train/osdg-accepted.csv", (r for name, r in kept.items() if lead[name] > 0))
    write(out / "train/osdg-rejected.csv", (r for name, r in kept.items() if lead[name] <= 0))

    ours = [r | {"text": rows[r["text_id"]]["text"]} for r in read(WEIGHTS / "labels/osdg.csv")]
    for row in ours:
        if row["label"] == "true" and lead.get(row["text_id"], 0) > 0:
            row["sdg"] += " " + rows[row["text_id"]]["sdg"]
    write(out / "train/osdg-relabelled.csv", (r for r in ours if r["text_id"] in kept))
    write(out / "development/osdg-relabelled.csv", (r for r in ours if r["text_id"] not in kept))


def judged(text: str, goals: str, targets: str = "", language: str = "en") -> Row:
    """A row that has these goals, and says nothing of the others."""
    return {"text": text, "goals": goals, "label": "true", "targets": targets, "language": language}


def plans(data: Path, out: Path) -> None:
    rows = read(data / "passages/undp-plans.csv")
    for part in ["train", "development", "test"]:
        own = (r for r in rows if HELD_OUT_COUNTRIES.get(r["country"], "train") == part)
        write(out / part / "plans.csv", (judged(r["text"], r["goals"], r["targets"]) for r in own))


def target(row: Row) -> str:
    """The target that a row of the goals' wording is, or is an indicator of."""
    return "" if row["kind"] == "goal" else ".".join(row["code"].split(".")[:2])


def wording(data: Path, out: Path) -> None:
    english = read(data / "passages/un-goals.csv")
    write(out / "train/wording.csv", (judged(r["text"], r["sdg"], target(r)) for r in english))
    others = (r for r in read(data / "labels/goals-and-targets.csv") if r["lang"] != "en")
    rows = (judged(r["text"], r["goal"], target(r), r["lang"][:2]) for r in others if r["text"])
    write(out / "train/wording-translated.csv", rows)


def others(data: Path, out: Path) -> None:
    trail = read(data / "passages/trail.csv")
    write(out / "train/trail.csv", (judged(r["text"], r["sdgs"]) for r in trail))
    write(out / "test/benchmark.csv", read(data / "sdg-benchmark/benchmark.csv"))
    chinese = read(data / "passages/reports-zh.csv")
    write(out / "test/reports-zh.csv", (judged(r["text"], r["goals"], "", "zh") for r in chinese))
    for table in WEIGHTS.glob("sentences/*.csv"):
        rows = read(table)
        if table.stem not in ["development", "test"]:
            write(out / "train" / table.name, rows)
            continue
        for language in {r["language"] for r in rows}:
            own = (r for r in rows if r["language"] == language)
            write(out / table.stem / f"plain-{language}.csv", own)


def sample(_: Path, out: Path) -> None:
    """A quarter of the reports' stretches, and all that have a rare goal."""
    for table in out.glob("corpus/train/*.csv"):
        rows, kept = read(table), []
        for nth, start in enumerate(range(0, len(rows), STRETCH_SENTENCES)):
            stretch = rows[start : start + STRETCH_SENTENCES]
            if nth % 4 == 1 or any(row[goal] == "1" for row in stretch for goal in RARE_GOALS):
                kept += stretch
        write(out / "sample/corpus" / table.name, kept)
    for name, every in [("osdg-accepted", 12), ("osdg-rejected", 3), ("trail", 7)]:
        write(out / f"sample/{name}.csv", read(out / f"train/{name}.csv")[::every])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for lay_out in [reports, written_report, osdg, plans, wording, others, sample]:
        lay_out(Path(sys.argv[1]), Path(sys.argv[2]))


if __name__ == "__main__":
    main()
