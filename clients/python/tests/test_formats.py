"""Web pages, Word files, ESEF packages and scans, through the server and into Parquet."""

import os
import shutil
import socket
import subprocess
import zipfile
from contextlib import closing

import pyarrow.parquet as pq
import pytest

from goalsum import parquet
from reference import engine

SAME = engine.ROOT / "tests" / "summarize" / "same"


def texts(client, file):
    return [one.text for one in client.summarize_file(file, all_sentences=True).sentences]


@pytest.mark.parametrize("name", ["report.xhtml", "package.zip", "positioned.html", "report.docx"])
def test_a_format_is_known_by_its_bytes(client, name):
    assert texts(client, (SAME / name).read_bytes()) == texts(client, SAME / "report.txt")


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
def test_a_scan(client):
    report = client.summarize_file(SAME / "scan.png", all_sentences=True)
    assert [one.text for one in report.sentences] == texts(client, SAME / "report.txt")
    assert report.pages == 1 and "OCR" in report.warnings[0]


def test_the_server_fetches_nothing(client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.pdf"
        page = f"<html><link rel=stylesheet href={url}><iframe src={url}></iframe><p>It fell."
        assert texts(client, page.encode()) == ["It fell."]
        assert texts(client, url.encode()) == [url]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_folder_stands_for_the_reports_that_the_command_line_takes(flags, tmp_path):
    (reports := tmp_path / "reports" / "b_files").mkdir(parents=True)
    reports = reports.parent
    for name, source in {
        "a.DOCX": "report.docx",
        "~$a.DOCX": "report.docx",
        "b.html": "report.xhtml",
        "b_files/frame.html": "report.xhtml",
        "c.zip": "package.zip",
        "logo.png": "scan.png",
    }.items():
        shutil.copy(SAME / source, reports / name)
    with zipfile.ZipFile(reports / "photos.zip", "w") as archive:
        archive.write(SAME / "scan.png", "logo.png")
    command = [os.environ.get("GOALSUM", "goalsum"), "summarize", reports, *map(str, flags)]
    subprocess.run([*command, "--format", "html", "-o", reports / "all.html"], check=True)
    assert parquet.documents(reports) == ["a.DOCX", "b.html", "c.zip"]
    with closing(parquet.Writer(reports, tmp_path / "out", flags)) as writer:
        assert {outcome.status for outcome in writer.write(parquet.documents(reports))} == {
            "scored"
        }
    assert pq.read_table(tmp_path / "out").num_rows == 3 * 13


def test_a_report_is_scored_again_when_the_reader_has_changed(flags, tmp_path, monkeypatch):
    (reports := tmp_path / "reports").mkdir()
    shutil.copy(SAME / "report.docx", reports)

    def status():
        with closing(parquet.Writer(reports, tmp_path / "out", flags)) as writer:
            return writer.write(["report.docx"])[0].status

    assert [status(), status()] == ["scored", "skipped"]
    (tesseract := tmp_path / "tesseract").write_text("#!/bin/sh\necho tesseract 99; echo eng\n")
    tesseract.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert [status(), status()] == ["scored", "skipped"]
