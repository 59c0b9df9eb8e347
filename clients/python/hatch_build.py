"""Compiles the repository's proto into the package, so that no copy of it can go stale.

For `scripts/wheel`, it also adds the binary.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Build(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source distribution has the compiled files, and no proto.
        if not (root / "PKG-INFO").exists():
            compile_proto(root.parent.parent / "proto" / "goalsum" / "v1", root / "src" / "goalsum")
        if binary := os.environ.get("WHEEL_BINARY"):
            build_data["tag"] = f"py3-none-{os.environ['WHEEL_PLATFORM']}"
            build_data["pure_python"] = False
            # As it is, so that the command starts no Python.
            build_data["shared_scripts"][binary] = "goalsum"
            # Whoever has the engine gets DataFrames; a bare client stays light.
            build_data["dependencies"] += self.metadata.core.optional_dependencies["pandas"]
            for licence in root.parent.parent.glob("LICENSE-*"):
                build_data["extra_metadata"][str(licence)] = licence.name


def compile_proto(folder: Path, package: Path) -> None:
    flags = [
        f"--proto_path={folder}",
        f"--descriptor_set_out={package / '_proto.binpb'}",
        f"--pyi_out={package}",
    ]
    protoc = [sys.executable, "-m", "grpc_tools.protoc"]
    subprocess.run([*protoc, *flags, "summarizer.proto"], check=True)
    (package / "summarizer_pb2.pyi").replace(package / "_proto.pyi")
