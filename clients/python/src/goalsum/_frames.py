"""Paths or strings in, DataFrames out. Each call is one run of the program, with no server.

pandas is imported only by the calls, since a client needs none.
"""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ._binary import run
from ._error import Error

if TYPE_CHECKING:
    from pandas import DataFrame

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Texts = str | Iterable[str] | Mapping[Any, str]

PASSAGE_COLUMNS = {
    "document": "object",
    "title": "string",
    "year": "Int64",
    "goal": "int64",
    "goal_title": "string",
    "count": "int64",
    "share": "float64",
    "rank": "int64",
    "text": "string",
    "score": "float64",
    "page": "Int64",
    "printed_page": "string",
    "statement": "string",
    "targets": "object",
    "language": "string",
    "has_figure": "bool",
}
# The columns of the program's CSV whose types pandas would guess wrong.
TEXT_COLUMNS = ["document", "text", "printed_page", "language", "statement", "foreign_language"]
FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")


class Options(TypedDict, total=False):
    """Each is the command line's flag of that name."""

    goals: Iterable[int]
    targets: bool
    model: str | os.PathLike[str]
    fallback_model: str | os.PathLike[str]
    encoder: str | os.PathLike[str]
    stride: int | str
    device: str
    precision: str
    threads: int
    server: str


class DocumentOptions(Options, total=False):
    queries: str | Iterable[str]
    """Topics or questions, which take the place of the goals and are numbered from 1."""
    pages: str


class TextOptions(Options, total=False):
    language: str


def summarize(
    paths: Paths | None = None,
    *,
    texts: Texts | None = None,
    top: int | None = None,
    **options: Unpack[DocumentOptions],
) -> DataFrame:
    """A row for each passage that is worth quoting, by document and goal, the best first.

    Args:
        paths: Files, folders or URLs. One that cannot be read is a warning, unless all are.
        texts: In place of `paths`, documents as strings. A mapping's keys name them.
        top: The most passages for a goal: 3 by default, or 10 for a query; 0 for all.
    """
    import pandas

    def read(output: Path) -> DataFrame:
        rows = [
            {**report, **summary, **passage, "rank": rank}
            | {"title": report["title"], "goal_title": summary["title"]}
            for report in json.loads(output.read_bytes())["documents"]
            for summary in report["summaries"]
            for rank, passage in enumerate(summary["passages"], 1)
        ]
        return pandas.DataFrame(rows, columns=[*PASSAGE_COLUMNS]).astype(PASSAGE_COLUMNS)

    flags = ["--format=json", *_flags(options, DocumentOptions)]
    flags += [] if top is None else [f"--top={top}" if top else "--passages=all"]
    return _of_documents(paths, texts, flags, read)


def score(
    paths: Paths | None = None, *, texts: Texts | None = None, **options: Unpack[DocumentOptions]
) -> DataFrame:
    """A row for every sentence, scored in its context. The arguments are those of `summarize`."""
    flags = ["--format=csv", "--by=sentence", *_flags(options, DocumentOptions)]
    return _of_documents(paths, texts, flags, _read_table)


def classify(
    texts: Iterable[str | None] | DataFrame, *, column: str = "text", **options: Unpack[TextOptions]
) -> DataFrame:
    """A row for each text, scored alone. A missing text has no goals.

    A Series keeps its index. A DataFrame keeps its columns too, and has the texts in `column`.
    """
    import pandas

    if isinstance(texts, str | os.PathLike):
        raise TypeError("classify takes a list of texts, or a table that pandas has read")
    if isinstance(texts, pandas.DataFrame):
        table = texts
    else:
        series = isinstance(texts, pandas.Series | Mapping)
        table = pandas.Series(texts if series else [*texts]).to_frame(column)
    with TemporaryDirectory(prefix="goalsum-") as folder:
        with Path(folder, "texts.jsonl").open("w", encoding="utf-8") as file:
            for text in table[column].astype("string").fillna(""):
                print(json.dumps({"text": text}), file=file)
        flags = ["--format=csv", "--column=text", *_flags(options, TextOptions), file.name]
        results = _frame("classify", flags, _read_table)
    # With no rows, it has no such column.
    results = results.drop(columns="text", errors="ignore")

    def apart(name: str) -> str:
        return apart(f"goalsum_{name}") if name in table else name

    return pandas.concat([table, results.rename(columns=apart).set_axis(table.index)], axis=1)


def _of_documents(
    paths: Paths | None, texts: Texts | None, flags: list[str], read: Callable[[Path], DataFrame]
) -> DataFrame:
    if texts is None and paths is not None:
        return _frame("summarize", [*flags, "--", *_paths(paths)], read)
    if texts is None or paths is not None:
        raise TypeError("give either paths or texts")
    named: Any = [texts] if isinstance(texts, str) else texts
    with TemporaryDirectory(prefix="goalsum-") as folder:
        names: dict[str, Hashable] = {}
        for name, text in named.items() if hasattr(named, "items") else enumerate(named):
            (path := Path(folder, f"{len(names):09}.txt")).write_text(text, "utf-8", newline="")
            names[str(path)] = name
        if not names:
            raise ValueError("there are no texts")
        frame = _frame("summarize", [*flags, folder], read, names)
    if "title" in frame:
        # Where a text's own title says little, the program adds its file's name.
        frame["title"] = (
            frame["title"].str.replace(r"^\d{9}(: |$)", "", regex=True).replace("", None)
        )
    frame["document"] = [names[path] for path in frame["document"]]
    return frame


def _paths(paths: Paths) -> list[str]:
    found = [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    if not found:
        raise ValueError("there are no paths")
    # Nothing guesses which strings are prose, or a stranger's text could name a private file.
    for path in found:
        if "://" not in path and not os.access(path, os.F_OK):
            advice = "; a document's words go in `texts`" if " " in path else ""
            raise FileNotFoundError(f"there is no file {path[:200]!r}{advice}")
    return found


def _flags(options: Mapping[str, Any], known: type) -> list[str]:
    flags = []
    for name, value in options.items():
        if name not in known.__annotations__:
            raise TypeError(f"there is no option {name!r}")
        if name == "queries" and value is not None:
            flags += [
                f"--query={query}" for query in ([value] if isinstance(value, str) else value)
            ]
        elif name == "goals" and value is not None:
            flags += [f"--goals={goal}" for goal in value]
        elif value is not None and value is not False:
            flags.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    return flags


def _frame(
    command: str,
    arguments: Sequence[str],
    read: Callable[[Path], DataFrame],
    names: Mapping[str, Hashable] | None = None,
) -> DataFrame:
    """Runs a command and reads its output. In messages, `names` stand for our own files."""

    def plain(message: str) -> str:
        for path, name in (names or {}).items():
            message = message.replace(path, f"text {name!r}")
        return message

    with TemporaryDirectory(prefix="goalsum-") as folder:
        try:
            remarks = run(command, arguments, output := Path(folder, "result"))
        except Error as error:
            raise Error(error.code, plain(error.message)) from None
        frame = read(output)
    for message in remarks.warnings + remarks.errors:
        warnings.warn(plain(message), stacklevel=3 if command == "classify" else 4)
    return frame


def _read_table(output: Path) -> DataFrame:
    import pandas

    types = {**dict.fromkeys(TEXT_COLUMNS, "string"), "page": "Int64"}
    lists = {
        "goals": lambda cell: [*map(int, cell.split())],
        "targets": lambda cell: re.findall(r"\w+\.\w+", cell),
    }
    frame = pandas.read_csv(
        output, dtype=types, converters=lists, keep_default_na=False, na_values=[""]
    )
    for name in {"document", "text", "printed_page"}.intersection(frame):
        frame[name] = frame[name].str.replace(FORMULA_GUARD, "", regex=True)
    return frame
