"""An engine of one's own, for batch jobs and tests."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterable
from typing import Self

from grpc import StatusCode

from ._binary import find_binary
from ._error import Error


class Server:
    """Runs `goalsum serve` with these flags on a free loopback port, and waits until it is ready.

    The binary is `binary`, `$GOALSUM`, the wheel's own, or `goalsum` on the PATH, in that order.
    Its later log goes to `stderr`.
    """

    def __init__(self, *flags: object, binary: str | None = None) -> None:
        command = [binary or find_binary(), "serve", *map(str, flags)]
        command += ["--listen", "127.0.0.1:0", "--log", "warn,goalsum::cli::serve=info"]
        # It has no other replica for its clients to find.
        variables = {"GOALSUM_MAX_CONNECTION_AGE": "0", **os.environ}
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, encoding="utf-8", env=variables
        )
        assert self.process.stderr
        try:
            self.address = _address(self.process.stderr)
        except BaseException:
            self.close()
            self.process.stderr.close()
            raise
        threading.Thread(target=self._forward_log, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kills it at once."""
        self.process.kill()
        self.process.wait()

    def _forward_log(self) -> None:
        assert self.process.stderr
        with self.process.stderr as log:
            for line in log:
                sys.stderr.write(line)


def _address(log: Iterable[str]) -> str:
    before = ""
    for line in log:
        if found := re.search(r"listening on (127\.0\.0\.1:\d+)", line):
            return found[1]
        before += line
    raise Error(StatusCode.UNAVAILABLE, f"goalsum serve did not start: {before.strip()}")
