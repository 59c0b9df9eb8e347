"""The peer benchmark runs, and refuses wrong answers. No time is judged here."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from ..peers import race
from .conftest import Command


def test_every_comparison_runs_on_a_small_model(
    command: Command, model: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(race, "REST_SECONDS", 0)
    monkeypatch.setattr("reference.peers.encoder.SECONDS", 0.01)
    chart, figures = tmp_path / "speed.svg", tmp_path / "speed.json"
    flags = ("--model", model, "--encoder", "tiny", "--rounds", 1, "--chart", chart)
    only = ("documents", "training", "service", "encoder", "products")
    table = command("peers.__main__", *flags, "--json", figures, "--only", *only)

    rows = json.loads(figures.read_text())["rows"]
    drawn = [*ElementTree.parse(chart).getroot().itertext()]
    assert len(rows) == 4 + 2 + 2 + 3 + 4
    for row in rows:
        [ours], [peer] = row["seconds"].values()
        assert row["ratio"] == peer / ours
        assert f"| {row['work']} " in table
        assert (row["work"] in drawn) == (row["target"] is not None)


def test_contenders_are_warmed_up_and_take_turns(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(race, "REST_SECONDS", 0)
    calls: list[str] = []

    def contender(name: str) -> race.Contender[str]:
        def run(work: str) -> race.Trial:
            calls.append(f"{name} {work}")
            return race.Trial(len(calls))

        return run

    runs = race.race({name: contender(name) for name in "ab"}, "warms", "runs", rounds=2)
    assert calls == ["a warms", "b warms", "a runs", "b runs", "a runs", "b runs"]
    assert [one.seconds for one in runs] == [[3, 5], [4, 6]]


@pytest.mark.parametrize("wrong", [0.1, torch.nan])
def test_contenders_that_disagree_end_the_run(wrong: float) -> None:
    one, other = (race.Runs("", [], torch.tensor([0, score])) for score in (0, wrong))
    with pytest.raises(SystemExit, match="differ by"):
        race.agreement(one, other, 5e-4)
