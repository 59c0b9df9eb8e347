"""Run from the repository's root, with `python -m pytest`: the tiny model is the reference's."""

import os
from contextlib import ExitStack

import pytest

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
    """With some that take two windows, and some whose bytes outnumber their characters."""
    words = synthetic.random_sentences(120, seed=1)
    return [f"Côte {at} 🌍 {one}" if at % 3 else one.title() for at, one in enumerate(words)]
