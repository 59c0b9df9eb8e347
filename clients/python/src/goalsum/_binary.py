"""The `goalsum` program: where it is, and one run of it."""

import json
import logging
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from grpc import StatusCode

from ._error import Error

WRONG_CALL = 2

log = logging.getLogger("goalsum")


def find_binary() -> str:
    """`$GOALSUM`, or else the wheel's own, which a notebook's PATH may well not lead to."""
    if found := os.environ.get("GOALSUM") or _installed() or shutil.which("goalsum"):
        return found
    raise FileNotFoundError(
        "there is no goalsum program; install the wheel that holds it, or name it in GOALSUM"
    )


def _installed() -> str | None:
    packages = Path(__file__).parent.parent
    for distribution in metadata.distributions(name="goalsum", path=[str(packages)]):
        recorded = [packages / file for file in distribution.files or () if file.name == "goalsum"]
        # `pip install --target` moves it there, and leaves the record as it was.
        for path in [packages / "bin" / "goalsum", *recorded]:
            if path.is_file():
                return str(path.resolve())
    return None


@dataclass
class Remarks:
    """What a run had to say beside its result."""

    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        try:
            record = json.loads(line)
            level, message = record["level"], record["message"]
        except (ValueError, KeyError, TypeError):
            # Neither the refusal of a wrong flag nor a crash is part of the log.
            level, message = "ERROR", line.strip().removeprefix("error: ")
        if level == "ERROR":
            self.errors += filter(None, [message])
        elif level == "WARN":
            self.warnings.append(message)
        else:
            log.info("%s", message)


def run(command: str, arguments: Sequence[str], output: Path) -> Remarks:
    """Raises unless there is a whole result in `output`, as there is if only some files fail."""
    line = [find_binary(), command, "--log-format=json", f"--output={output}", *arguments]
    remarks = Remarks()
    with subprocess.Popen(
        line, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8", errors="replace"
    ) as process:
        assert process.stderr
        try:
            for remark in process.stderr:
                remarks.add(remark)
        except BaseException:
            process.kill()
            raise
    if output.exists():
        return remarks
    code = StatusCode.INVALID_ARGUMENT if process.returncode == WRONG_CALL else StatusCode.UNKNOWN
    raise Error(code, "\n".join(remarks.errors) or f"goalsum ended with {process.returncode}")
