"""Run from the repository's root, with `python -m pytest`: the tiny model is the reference's."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest
import torch
from safetensors.torch import load_file, save_file

import goalsum
from reference import synthetic


@pytest.fixture(scope="session", autouse=True)
def no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GOALSUM_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def flags(tmp_path_factory):
    model = synthetic.write_model(tmp_path_factory.mktemp("model"), "tiny", "mean")
    return ["--model", model, "--precision", "f32", "--threads", 1]


@pytest.fixture(scope="session")
def detailed(flags, tmp_path_factory):
    """The same model, for English, with random heads for 4 kinds of statement and 169 targets."""
    model = shutil.copytree(flags[1], tmp_path_factory.mktemp("detailed") / "model")
    heads = load_file(model / "heads.safetensors")
    rows = torch.arange(len(heads["bias"]) + 4 + 169) % len(heads["bias"])
    save_file({name: tensor[rows] for name, tensor in heads.items()}, model / "heads.safetensors")
    details = {"statements": True, "targets": True}
    more = {"format_version": 2, "languages": ["en"], "details": details}
    manifest = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(manifest | more))
    return model


@pytest.fixture(scope="session")
def server(flags):
    """A server that no test harms."""
    with goalsum.Server(*flags) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with goalsum.Client(server.address, retries=0) as client:
        yield client


@pytest.fixture
def serve(flags):
    """Starts a server of the test's own."""
    with ExitStack() as servers:
        yield lambda *more: servers.enter_context(goalsum.Server(*flags, *more))


@pytest.fixture(scope="session")
def sentences():
    """A few are too long for a window, and some have more bytes than characters."""
    drawn = [one.removesuffix(".").split() for one in synthetic.random_sentences(120, seed=1)]
    texts = [" ".join(words[:4] if at % 15 else words * 2) for at, words in enumerate(drawn)]
    return [f"We {text}." if at % 3 else f"Côte 🌍 {text}." for at, text in enumerate(texts)]
