"""The calls that need no server, against what the command line prints."""

import json
import subprocess

import pandas
import pytest

import goalsum
from goalsum._binary import find_binary
from pdfs import PAGES, pdf
from reference.engine import SAMPLE_REPORT


def printed(*arguments, given=None):
    return subprocess.check_output([find_binary(), *map(str, arguments)], input=given, text=True)


def test_a_row_for_each_passage(detailed):
    path = SAMPLE_REPORT.with_suffix(".pdf")
    frame = goalsum.summarize(path, model=detailed, goals=[6, 13], top=4, targets=True)
    flags = ["--model", detailed, "--goals=6,13", "--top=4", "--targets", "--format=json"]
    [report] = json.loads(printed("summarize", path, *flags))["documents"]
    columns = ["goal", "goal_title", "share", "rank", "text", "page", "targets"]
    assert frame[columns].values.tolist() == [
        [of["goal"], of["title"], of["share"], rank, one["text"], one["page"], one["targets"]]
        for of in report["summaries"]
        for rank, one in enumerate(of["passages"], 1)
    ]
    assert frame["rank"].max() == 4 and frame["targets"].all()
    assert {*frame["title"]} == {report["title"]} and {*frame["document"]} == {str(path)}


def test_texts_are_named_by_key_or_position_and_never_by_a_file(detailed):
    text = SAMPLE_REPORT.read_text()
    from_file = goalsum.summarize(SAMPLE_REPORT, model=detailed)
    named = goalsum.summarize(texts={"Acme": text, "Empty": ""}, model=detailed)
    assert named["text"].tolist() == from_file["text"].tolist() != []
    assert {*named["document"]} == {"Acme"} and not named["title"].str.contains("000").any()
    assert [*goalsum.summarize(texts="", model=detailed)] == [*named]
    frame = goalsum.score(texts=[str(SAMPLE_REPORT), "=1+1 is NA.", "NA"], model=detailed)
    assert frame["text"].tolist() == [str(SAMPLE_REPORT), "=1+1 is NA.", "NA"]
    assert frame["document"].tolist() == [0, 1, 2]
    with pytest.raises(FileNotFoundError, match="`texts`"):
        goalsum.summarize(text)


def test_a_broken_file_among_good_ones_is_a_warning_and_alone_an_error(detailed, tmp_path):
    (tmp_path / "good.pdf").write_bytes(pdf(PAGES))
    (tmp_path / "broken.pdf").write_bytes(pdf(PAGES)[:60])
    with pytest.warns(UserWarning) as caught:
        frame = goalsum.score(tmp_path, model=detailed)
    assert "broken.pdf" in str(caught[0].message) and caught[0].filename == __file__
    assert frame[["page", "text"]].values.tolist() == [[1, PAGES[0]], [2, PAGES[1]]]
    with pytest.raises(goalsum.Error, match=r"broken\.pdf"):
        goalsum.summarize(tmp_path / "broken.pdf", model=detailed)
    with pytest.raises(goalsum.Error, match="--device"):
        goalsum.summarize(tmp_path / "good.pdf", model=detailed, device="abacus")


def test_classify_keeps_a_tables_index_and_columns(detailed, sentences):
    texts = [*sentences[:20], None, ""]
    table = pandas.DataFrame(
        {"answer": texts, "goals": "mine"}, index=[7, 7, *"abcdefghijklmnopqrst"]
    )
    frame = goalsum.classify(table, column="answer", model=detailed, targets=True)
    assert frame[[*table]].equals(table)
    given = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    lines = printed("classify", "-", "--model", detailed, "--targets", given=given).splitlines()
    due = pandas.DataFrame(map(json.loads, lines))
    assert frame["goalsum_goals"].tolist() == due["goals"].tolist()
    assert frame["targets"].tolist() == due["targets"].tolist() and due["targets"].any()
    assert frame["score_6"].tolist() == pytest.approx([scores[5] for scores in due["scores"]])

    listed = goalsum.classify(iter(texts), model=detailed)
    assert listed["goals"].tolist() == due["goals"].tolist()
    assert [*goalsum.classify([], model=detailed)] == [*listed]
