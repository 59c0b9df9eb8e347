"""Reports to Parquet, a file for each, on an engine of the writer's own. Needs `goalsum[parquet]`.

Writers share nothing but the two folders, so any scheduler can hand the reports out.
"""

import hashlib
import os
import uuid
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from grpc import StatusCode

from . import Client, Error, Report, Server

PAGES = (".html", ".htm", ".xhtml")
ENDINGS = {".pdf", *PAGES, ".zip", ".xbri", ".docx", ".docm", ".txt", ".md", ".markdown"}
OWN_PAGE = (b'<meta name="generator" content="goalsum', " · goalsum</title>".encode())
SENTENCE = pa.schema(
    {
        "index": pa.int64(),
        "text": pa.string(),
        "kind": pa.string(),
        "page": pa.int32(),
        "printed_page": pa.string(),
        "scores": pa.list_(pa.float32()),
        "goals": pa.list_(pa.int32()),
        "split": pa.bool_(),
        "foreign_language": pa.string(),
    }
)
SCORED_FROM = b"goalsum.scored_from"


@dataclass(frozen=True)
class Outcome:
    document: str
    status: Literal["scored", "skipped", "failed"]
    message: str = ""
    """The cause of a failure, or a scored report's warnings."""


def documents(reports: Path) -> list[str]:
    """The reports under a folder, by their paths within it, as `goalsum summarize` finds them."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    for folder, folders, files in os.walk(reports, onerror=fail):
        saved = {f"{Path(name).stem}_files" for name in files if name.endswith(PAGES)}
        folders[:] = [name for name in folders if not name.startswith(".") and name not in saved]
        paths = (Path(folder, name) for name in files if not name.startswith((".", "~$")))
        found += [path.relative_to(reports) for path in paths if _is_report(path)]
    return sorted(path.as_posix() for path in found)


def _is_report(path: Path) -> bool:
    """One that cannot be opened is, so that scoring it says why."""
    ending = path.suffix.lower()
    try:
        if ending in PAGES:
            with path.open("rb") as file:
                head = file.read(8 << 10)
            return not any(mark in head for mark in OWN_PAGE)
        if ending == ".zip":
            with zipfile.ZipFile(path) as archive:
                return any(name.lower().endswith(PAGES) for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return True
    return ending in ENDINGS


class Writer:
    """Starts `goalsum serve` with these flags, and again whenever it is lost."""

    def __init__(self, reports: Path, out: Path, flags: Sequence[object] = ()) -> None:
        self._reports, self._out, self._flags = reports, out, flags
        out.mkdir(parents=True, exist_ok=True)
        self._start()

    def write(self, documents: Sequence[str], streams: int = 4) -> list[Outcome]:
        """Scores those that are not done, `streams` at a time. Each fails alone."""
        with ThreadPoolExecutor(streams) as threads:
            outcomes = [*threads.map(self._attempt, documents)]
        # One at a time, so that a report which ends the engine takes no other with it.
        return [
            outcome or self._attempt_alone(document)
            for document, outcome in zip(documents, outcomes, strict=True)
        ]

    def close(self) -> None:
        self._client.close()
        self.server.close()

    def _start(self) -> None:
        self.server = Server(*self._flags)
        self._client = Client(self.server.address, retries=0)
        model = self._client.model()
        languages = ",".join(model.languages)
        self._engine = f"{model.fingerprint}/{model.stride}/{languages}/{model.reader}"
        self._is_lost = False

    def _attempt_alone(self, document: str) -> Outcome:
        if self._is_lost:
            self.close()
            self._start()
        return self._attempt(document) or Outcome(document, "failed", "the engine failed on it")

    def _attempt(self, document: str) -> Outcome | None:
        """Nothing, if the engine was lost or had no room."""
        source = self._reports / document
        # Not the report's own name: readers of Parquet pass over some names, and parse others.
        target = self._out / f"{hashlib.sha256(os.fsencode(document)).hexdigest()[:32]}.parquet"
        try:
            facts = source.stat()
            scored_from = f"{facts.st_size} {facts.st_mtime_ns} {self._engine}".encode()
            if _scored_from(target) == scored_from:
                return Outcome(document, "skipped")
            report = self._client.summarize_file(source, all_sentences=True)
        except OSError as error:
            return Outcome(document, "failed", error.strerror or str(error))
        except Error as error:
            if error.code == StatusCode.UNAVAILABLE:
                self._is_lost = True
            if error.code in (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED):
                return None
            cause = error.message.removeprefix(f"{self.server.address}: ")
            return Outcome(document, "failed", cause)
        _save(_table(document, report).replace_schema_metadata({SCORED_FROM: scored_from}), target)
        return Outcome(document, "scored", "; ".join(report.warnings))


def _scored_from(target: Path) -> bytes | None:
    try:
        metadata: dict[bytes, bytes] = pq.read_schema(target).metadata or {}
    except (OSError, pa.ArrowInvalid):
        return None
    return metadata.get(SCORED_FROM)


def _table(document: str, report: Report) -> pa.Table:
    columns = {name: [getattr(one, name) for one in report.sentences] for name in SENTENCE.names}
    name = os.fsencode(document).decode(errors="backslashreplace")
    names = pa.array([name] * len(report.sentences), pa.string())
    return pa.table(columns, SENTENCE).add_column(0, "document", names)


def _save(table: pa.Table, target: Path) -> None:
    """Whole or not at all. Readers pass over the hidden file that a killed writer leaves."""
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            pq.write_table(table, file, compression="zstd")
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
