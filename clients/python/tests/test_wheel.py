"""The wheel, in a virtual environment that has neither the checkout nor a PATH to the program."""

import subprocess
import sys
import venv
from pathlib import Path

from goalsum._binary import find_binary
from pdfs import PAGES, pdf


def test_the_wheel_brings_the_command_and_the_calls(flags, tmp_path):
    script = Path(__file__).parents[3] / "scripts" / "wheel"
    subprocess.run([script, find_binary(), tmp_path], check=True)
    [wheel] = tmp_path.glob("*.whl")
    # The dependencies are the tests' own, which saves downloading them.
    venv.create(tmp_path / "venv", system_site_packages=True, symlinks=True)
    python, command = (tmp_path / "venv" / "bin" / name for name in ("python", "goalsum"))
    install = ["--python", python, "install", "--no-deps", "--ignore-installed", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    def printed(*line):
        return subprocess.check_output(line, cwd=tmp_path, env={"PATH": ""}, text=True)

    (tmp_path / "report.pdf").write_bytes(pdf(PAGES))
    assert PAGES[0] in printed(command, "summarize", "report.pdf", *map(str, flags), "--format=csv")
    call = f"goalsum.score('report.pdf', model={str(flags[1])!r})"
    assert printed(python, "-c", f"import goalsum; print([*{call}['text']])") == f"{PAGES}\n"
    needs = printed(
        python, "-c", "import importlib.metadata as m; print(*m.requires('goalsum'), sep='\\n')"
    )
    assert any(need.startswith("pandas") and "extra" not in need for need in needs.splitlines())
