"""The Ray job on a real local cluster. The files that $PDFS names join the made-up reports."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pdfs import PAGES, pdf
from reference import engine, synthetic


@pytest.fixture
def environment():
    # Not under tmp_path, which is too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the clouds' metadata services where it runs, even with usage
        # statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield os.environ | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this binds to loopback.
        }


def test_a_second_run_skips_what_is_done(environment, flags, client, tmp_path):
    (reports := tmp_path / "reports").mkdir()
    for seed in range(10):
        text = "\n\n".join(synthetic.random_sentences(30, seed))
        (reports / f"{seed}.txt").write_text(text)
    (reports / "made.pdf").write_bytes(pdf(PAGES))
    for real in filter(None, os.environ.get("PDFS", "").split(os.pathsep)):
        shutil.copy(real, reports)
    good = [*reports.iterdir()]
    (reports / "broken.pdf").write_bytes(pdf(PAGES)[:60])

    def run():
        job = [sys.executable, engine.ROOT / "deploy" / "ray_job.py", reports, tmp_path / "out"]
        job += ["--address", "local", "--workers", "2", "--cpus", "1", *flags[:4]]
        done = subprocess.run(job, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 1 and "error: broken.pdf: " in done.stderr, done.stderr
        print(counts := done.stdout.splitlines()[-1])
        return counts

    assert run() == f"{len(good)} scored, 0 skipped, 1 failed"
    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").iterdir()}
    good.append(Path(shutil.copy(engine.SAMPLE_REPORT, reports)))
    assert run() == f"1 scored, {len(good) - 1} skipped, 1 failed"
    assert written == {path: path.stat().st_mtime_ns for path in written}

    for report in good:
        rows = pq.read_table(tmp_path / "out", filters=[("document", "=", report.name)])
        assert [(row["text"], row["page"], (*row["scores"],)) for row in rows.to_pylist()] == [
            (one.text, one.page, one.scores)
            for one in client.summarize_file(report, all_sentences=True).sentences
        ]
    print(f"{pq.read_table(tmp_path / 'out').num_rows} rows, equal to the server's own results")
