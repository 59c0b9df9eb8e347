"""Compiles the repository's proto into the package, so that no copy of it can go stale."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileProto(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():
            return  # A source distribution has the compiled files, and no proto.
        package = root / "src" / "goalsum"
        flags = [
            f"--proto_path={root.parent.parent / 'proto' / 'goalsum' / 'v1'}",
            f"--descriptor_set_out={package / '_proto.binpb'}",
            f"--pyi_out={package}",
        ]
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        subprocess.run([*protoc, *flags, "summarizer.proto"], check=True)
        (package / "summarizer_pb2.pyi").replace(package / "_proto.pyi")
