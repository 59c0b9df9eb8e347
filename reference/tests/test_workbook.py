"""The workbook, opened by another library than wrote it, against `--format json`."""

from pathlib import Path

import openpyxl

from .. import engine

FORMULA = "=SUM(A1) says that we built wells for water"


def test_it_holds_the_same_summaries_and_only_as_text(
    goalsum: engine.Goalsum, model: Path, tmp_path: Path
) -> None:
    notes = engine.write_lines([f"{FORMULA} {'and ' * n}." for n in range(20)], tmp_path / "b.txt")
    command = ("summarize", engine.ROOT / "examples/report.pdf", notes, "--lines", "--model", model)
    goalsum.run(*command, "--format", "xlsx", "-o", tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    reports = goalsum.figures(*command)["documents"]

    def table(sheet: str, *columns: str) -> list[tuple[object, ...]]:
        header, *rows = book[sheet].values
        return [tuple(row[header.index(column)] for column in columns) for row in rows]

    expected = [
        (report["document"], summary["goal"], passage["text"], passage["page"])
        for report in reports
        for summary in report["summaries"]
        for passage in summary["passages"]
    ]
    assert table("Passages", "Document", "Goal", "Passage", "Page") == expected
    assert any(text.startswith(FORMULA) for _, _, text, _ in expected)
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"n", "s"}
    assert table("Coverage", "Sentences", "Goal 13: Climate Action, sentences") == [
        (report["sentences"], report["summaries"][12]["count"]) for report in reports
    ]
    for column, report in enumerate(reports, start=2):
        for row, summary in enumerate(report["summaries"], start=2):
            cell = str(book["Side by side"].cell(row, column).value)
            assert all(passage["text"][:100] in cell for passage in summary["passages"])
