"""Whole files, through the client and into Parquet."""

import json
import os
import shutil
from contextlib import closing
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from grpc import StatusCode

import goalsum
from goalsum import parquet
from pdfs import PAGES, pdf


def test_summaries_hold_the_selected_sentences(client, sentences):
    text = " ".join(sentences[:30])
    scored, report = [*client.score_text(text)], client.summarize_text(text, all_sentences=True)
    # A stream looks for its language only where that decides which model reads it.
    assert [replace(one, language=None) for one in report.sentences] == scored
    assert any(summary.extracts for summary in report.summaries)
    for summary in report.summaries:
        assert [(one.span, one.score) for one in summary.extracts] == [
            (one.span, one.scores[summary.goal - 1]) for one in scored if summary.goal in one.goals
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_files(client, tmp_path, encoding):
    (path := tmp_path / "report.txt").write_text("Côte has wells.\r\nCO₂ fell.", encoding)
    report = client.summarize_file(path, all_sentences=True)
    assert [one.text for one in report.sentences] == ["Côte has wells.", "CO₂ fell."]


def test_markdown_is_known_by_its_name(client):
    report = client.summarize_file(b"# Water\nWe *dug* wells.", name="a.md", all_sentences=True)
    read = [(one.kind, one.text) for one in report.sentences]
    assert read == [("heading", "Water"), ("prose", "We dug wells.")]


def test_a_pdf_of_30_mb(client, tmp_path):
    (path := tmp_path / "report.pdf").write_bytes(pdf(PAGES, padding=30_000_000))
    report = client.summarize_file(str(path), all_sentences=True)
    assert [(one.page, one.text) for one in report.sentences] == [*enumerate(PAGES, 1)]


def test_a_range_of_pages(client):
    report = client.summarize_file(pdf(PAGES), pages="2", all_sentences=True)
    assert ([one.text for one in report.sentences], report.pages) == (PAGES[1:], 2)


def test_a_file_past_the_limit_or_missing(serve, tmp_path):
    with goalsum.Client(serve("--max-upload", 123_456).address) as client:
        with pytest.raises(goalsum.Error, match="123456") as got:
            client.summarize_file(pdf(PAGES, padding=30_000_000))
        assert got.value.code == StatusCode.OUT_OF_RANGE
        with pytest.raises(FileNotFoundError):
            client.summarize_file(tmp_path / "missing.pdf")


@pytest.fixture
def reports(tmp_path):
    files = {
        "2024/_draft.PDF": pdf(PAGES),
        "broken.pdf": pdf(PAGES)[:60],
        "empty.txt": b"",
        os.fsdecode(b"soci\xe9t\xe9.txt"): b"End poverty. End hunger.",
        "logo.png": b"",
        ".trash/old.txt": b"Old news.",
    }
    for name, data in files.items():
        (path := tmp_path / "reports" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "reports"


def statuses(writer, reports):
    return [outcome.status for outcome in writer.write(parquet.documents(reports))]


def test_parquet_holds_every_sentence_and_a_bad_file_fails_alone(client, flags, reports, tmp_path):
    with closing(parquet.Writer(reports, tmp_path / "out", flags)) as writer:
        assert statuses(writer, reports) == ["scored", "failed", "scored", "scored"]
    rows = pq.read_table(tmp_path / "out").sort_by(
        [("document", "ascending"), ("index", "ascending")]
    )
    assert rows["document"].to_pylist() == ["2024/_draft.PDF"] * 2 + ["soci\\xe9t\\xe9.txt"] * 2
    assert rows["text"].to_pylist() == [*PAGES, "End poverty.", "End hunger."]
    assert rows["page"].to_pylist() == [1, 2, None, None]
    assert rows["scores"].to_pylist()[:2] == [[*one.scores] for one in client.score(PAGES)]


def test_only_a_change_of_report_or_model_is_scored_again(flags, reports, tmp_path):
    with closing(parquet.Writer(reports, tmp_path / "out", flags)) as writer:
        statuses(writer, reports)
        (reports / "empty.txt").write_text("Now it has a sentence.")
        assert statuses(writer, reports) == ["skipped", "failed", "scored", "skipped"]
    with closing(parquet.Writer(reports, tmp_path / "out", [*flags, "--stride", 1])) as writer:
        assert statuses(writer, reports) == ["scored", "failed", "scored", "scored"]
    assert pq.read_table(tmp_path / "out").num_rows == 5


def test_a_foreign_sentence_is_marked_and_a_foreign_report_fails(flags, tmp_path):
    model = shutil.copytree(flags[1], tmp_path / "model")
    manifest = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(manifest | {"languages": ["en"]}))
    german = "Die Fabrik hat ihren Abfall um ein Viertel verringert."
    (reports := tmp_path / "reports").mkdir()
    (reports / "german.txt").write_text(german)
    (reports / "mixed.txt").write_text(f"We built wells. {german} We cut our waste.")
    with closing(parquet.Writer(reports, tmp_path / "out", ["--model", model])) as writer:
        failed, scored = writer.write(parquet.documents(reports))
        with goalsum.Client(writer.server.address) as client:
            assert client.model().languages == ("en",)
            assert client.summarize_file(reports / "mixed.txt").foreign_sentences == 1
    assert failed.status == "failed" and "mostly in German" in failed.message
    assert scored.status == "scored" and "1 of 3 sentences" in scored.message
    rows = pq.read_table(tmp_path / "out")
    assert rows["foreign_language"].to_pylist() == [None, "de", None]
    assert rows["goals"].to_pylist()[1] == []


def test_files_without_the_mark_open_beside_those_with_it(flags, reports, tmp_path):
    with closing(parquet.Writer(reports, tmp_path / "out", flags)) as writer:
        statuses(writer, reports)
    whole = pq.read_table(tmp_path / "out").drop_columns("foreign_language")
    for path in sorted((tmp_path / "out").iterdir(), reverse=True):
        pq.write_table(pq.read_table(path).drop_columns("foreign_language"), path)
        assert pq.read_table(tmp_path / "out").select(whole.column_names) == whole


def test_a_lost_engine_is_started_again(flags, reports, tmp_path):
    with closing(parquet.Writer(reports, tmp_path / "out", flags)) as writer:
        writer.server.close()
        assert statuses(writer, reports) == ["scored", "failed", "scored", "scored"]
