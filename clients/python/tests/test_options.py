"""Independent texts, ranked passages, and what else a call may ask for."""

import asyncio
import json
import subprocess
from dataclasses import asdict

import pytest
from grpc import StatusCode

import goalsum
from goalsum import _exchanges
from goalsum._binary import find_binary
from reference.engine import SAMPLE_REPORT


@pytest.fixture(scope="module")
def several(flags, detailed):
    """A client of a server with a second model."""
    with (
        goalsum.Server(*flags, "--models", f"detailed={detailed}") as server,
        goalsum.Client(server.address, retries=0) as client,
    ):
        yield client


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(_exchanges, "BATCH_TEXTS", 7)


def test_each_text_is_scored_alone_in_any_batch(server, client, sentences, small_batches):
    texts = sentences[1:15]
    results = [*client.classify(iter(texts))]
    assert [(one.index, one.text) for one in results] == [*enumerate(texts)]
    for result in results:
        [alone] = client.score([result.text])
        assert (result.scores, result.goals) == (pytest.approx(alone.scores, abs=1e-5), alone.goals)

    async def source():
        for text in texts:
            yield text

    async def main():
        async with goalsum.AsyncClient(server.address) as asynchronous:
            return [result async for result in asynchronous.classify(source())]

    assert asyncio.run(main()) == results
    assert [*client.classify([])] == []
    for wrong in ("One text.", ["A text.", None]):
        with pytest.raises(TypeError):
            [*client.classify(wrong)]


def test_texts_of_more_than_a_message(client):
    assert len([*client.classify(["\N{IDEOGRAPHIC SPACE}" * 100_000] * 20)]) == 20


def test_a_table_goes_on_at_a_replica_of_the_same_model_only(
    serve, server, client, detailed, sentences, small_batches
):
    doomed = serve()
    with (
        goalsum.Server("--model", detailed) as other,
        goalsum.Client([doomed.address, other.address, server.address]) as replicas,
    ):
        results = replicas.classify(sentences[:20])
        first = next(results)
        doomed.close()
        assert [first, *results] == [*client.classify(sentences[:20])]


def test_a_model_is_picked_by_name_and_gives_its_details(several, sentences):
    model = several.model("detailed")
    assert (model.name, model.models[1:], model.has_targets) == ("detailed", ("detailed",), True)
    scored = [*several.score(sentences[1:15], model="detailed", targets=True, language="en")]
    assert any(one.statement for one in scored) and any(one.targets for one in scored)
    for one in scored:
        assert (one.language, len(one.statement_scores)) == ("en", 4)
        assert {int(target.split(".")[0]) for target in one.targets} <= {*one.goals}
    [text] = several.classify([scored[0].text], model="detailed", targets=True)
    assert text.language == "en" and bool(text.targets) == bool(text.goals)
    for options, code in [
        ({"model": "absent"}, StatusCode.NOT_FOUND),
        ({"targets": True}, StatusCode.INVALID_ARGUMENT),
        ({"model": "detailed", "language": "de"}, StatusCode.INVALID_ARGUMENT),
    ]:
        with pytest.raises(goalsum.Error) as got:
            several.summarize_text("End poverty.", **options)
        assert got.value.code == code


def test_ranked_passages_are_the_command_lines(several, flags, detailed):
    path = SAMPLE_REPORT.with_suffix(".pdf")
    report = several.summarize_file(path, model="detailed", targets=True, top=2)
    command = ["summarize", path, "--model", detailed, *flags[2:], "--targets", "--top=2"]
    printed = subprocess.check_output([find_binary(), *map(str, command), "--format=json"])
    [due] = json.loads(printed)["documents"]
    assert (report.title, report.year) == (due["title"], due["year"])
    assert (report.counted_sentences, report.selected_sentences) == (
        due["sentences"],
        due["selected"],
    )
    assert any(summary.passages for summary in report.summaries)
    for got, summary in zip(report.summaries, due["summaries"], strict=True):
        assert (got.count, got.more_passages) == (summary["count"], summary["more_passages"])
        assert all(extract.target for extract in got.extracts)
        assert [asdict(passage) for passage in got.passages] == [
            {**one, "targets": (*one["targets"],), "score": pytest.approx(one["score"], abs=1e-5)}
            for one in summary["passages"]
        ]


def test_queries_take_the_place_of_goals(client, sentences):
    report = client.summarize_text(" ".join(sentences[1:15]), queries="clean water")
    assert [(one.goal, one.title) for one in report.summaries] == [(1, "clean water")]
    [scored] = client.score(["End poverty."], queries=["poverty", "water"])
    assert len(scored.scores) == 2
