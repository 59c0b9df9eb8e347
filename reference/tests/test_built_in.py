"""What the built-in models say of sentences that none of them was trained on."""

import csv
from pathlib import Path
from typing import Any

import pytest

from .. import engine

WEIGHTS = engine.ROOT / "weights"
WELLS = "We financed wells for 40 villages."


def scored(goalsum: engine.Goalsum, tmp_path: Path, sentence: str) -> dict[str, Any]:
    text = engine.write_lines([sentence], tmp_path / "one.txt")
    [record] = goalsum.summarize(text, "--targets")
    return record


def test_a_deed_is_found_without_its_goals_vocabulary(
    goalsum: engine.Goalsum, tmp_path: Path
) -> None:
    record = scored(goalsum, tmp_path, WELLS)
    assert 6 in record["goals"] and "6.1" in record["targets"]


def test_a_keyword_alone_is_no_goal(goalsum: engine.Goalsum, tmp_path: Path) -> None:
    assert scored(goalsum, tmp_path, "Sales of women's handbags rose in Asia.")["goals"] == []


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("We will cut our emissions by half by 2035.", "target"),
        ("Water use at our plants fell by 18% last year.", "result"),
        ("We installed a wind turbine at our Leeds depot.", "action"),
        ("Employees must never offer or accept a bribe.", "policy"),
        ("About this report", None),
    ],
)
def test_each_kind_of_statement_is_told(
    goalsum: engine.Goalsum, tmp_path: Path, sentence: str, kind: str | None
) -> None:
    assert scored(goalsum, tmp_path, sentence)["statement"] == kind


def test_no_held_out_sentence_is_trained_on() -> None:
    def texts(table: Path) -> set[str]:
        with table.open(encoding="utf-8") as file:
            return {row["text"] for row in csv.DictReader(file)}

    tables = {table.stem: texts(table) for table in WEIGHTS.glob("sentences/*.csv")}
    held_out = tables.pop("development") | tables.pop("test") | {WELLS}
    assert not held_out & set().union(*tables.values())
