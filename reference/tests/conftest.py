import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from .. import engine, synthetic

type Command = Callable[..., str]


@pytest.fixture(scope="session")
def goalsum() -> engine.Goalsum:
    return engine.Goalsum(os.environ.get("GOALSUM", "goalsum"))


@pytest.fixture(scope="session")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return synthetic.write_model(tmp_path_factory.mktemp("model"), "tiny", "mean")


@pytest.fixture
def command(monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> Command:
    """Runs `python -m reference.NAME ...` in this process, which has imported PyTorch already."""

    def run(name: str, *arguments: object) -> str:
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        importlib.import_module(f"reference.{name}").main()
        return capsys.readouterr().out

    return run
