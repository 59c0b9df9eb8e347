"""The peer benchmark runs, and refuses wrong answers. No time is judged here."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from .. import synthetic
from ..peers import encoder, gemms, openvino_encoder, race
from .conftest import Command


def test_every_comparison_runs_on_a_small_model(
    command: Command, model: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(race, "REST_SECONDS", 0)
    monkeypatch.setattr(encoder, "SECONDS", 0.01)
    monkeypatch.setattr(encoder, "SCORING_TARGETS", {encoder.Shape(2, 64): 1.25})
    monkeypatch.setattr(encoder, "TRAINING_SHAPE", encoder.Shape(2, 64))
    monkeypatch.setattr(gemms, "SHAPE", encoder.Shape(2, 64))
    chart, figures = tmp_path / "speed.svg", tmp_path / "speed.json"
    flags = ["--model", model, "--encoder", "tiny", "--rounds", 1, "--chart", chart]
    only = ("documents", "training", "service", "encoder", "products")
    corpus = synthetic.write_corpus(tmp_path, synthetic.random_sentences(8, seed=3)) / "train"
    flags += ["--sentences", 20, "--corpus", corpus, "--json", figures]
    table = command("peers.__main__", *flags, "--only", *only)

    results = json.loads(figures.read_text())
    settings = [one["settings"] for one in results["f1"]]
    assert settings == ["f32, stride 5", "f32", "int8", "no overlap"]
    rows = results["rows"]
    drawn = [*ElementTree.parse(chart).getroot().itertext()]
    assert len(rows) == 5 + openvino_encoder.IS_INSTALLED + 2 + 2 + 2 + 4
    for row in rows:
        [ours], [peer] = row["seconds"].values()
        assert row["ratio"] == peer / ours
        assert f"| {row['work']} " in table
    works = {row["work"] for row in rows}
    assert works & {*drawn} == {row["work"] for row in rows if row["target"]}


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
    one, other = (race.Timings("", [], torch.tensor([0, score])) for score in (0, wrong))
    with pytest.raises(SystemExit, match="differ by"):
        race.agreement(one, other, 5e-4)
