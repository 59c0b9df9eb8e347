"""The messages and stubs of `goalsum.v1`, compiled from the proto when this is imported."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

PROTO = Path(__file__).resolve().parent.parent / "proto" / "goalsum" / "v1"


def generate() -> list[ModuleType]:
    with tempfile.TemporaryDirectory() as out:
        # In a process of its own: protoc crashes beside the protobuf that PyTorch may have loaded.
        flags = [f"--proto_path={PROTO}", f"--python_out={out}", f"--grpc_python_out={out}"]
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        subprocess.run([*protoc, *flags, "summarizer.proto"], check=True)
        sys.path.append(out)
        try:
            return [importlib.import_module(f"summarizer_{kind}") for kind in ("pb2", "pb2_grpc")]
        finally:
            sys.path.remove(out)


messages, services = generate()
