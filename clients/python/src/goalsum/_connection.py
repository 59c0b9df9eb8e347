"""What the blocking client and the asyncio one share: their settings, and their calls' options."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._call import Call
from ._exchanges import Exchange, Result
from ._replicas import Replicas, Tls


class CallOptions(TypedDict, total=False):
    timeout: float | None
    """Seconds for the whole call, with its retries."""
    metadata: Mapping[str, str]
    """Further headers, such as `traceparent`."""


class SelectionOptions(CallOptions, total=False):
    goals: Iterable[int]
    """The goals that may be selected. Scores are given for all."""
    thresholds: Mapping[int, float]
    """By goal, in place of the model's."""
    model: str
    """One of `Model.models`, in place of the server's default."""
    language: str
    """The text's, such as "de", which is otherwise found."""
    targets: bool
    """Also name the targets, such as "6.1"."""


class DocumentOptions(SelectionOptions, total=False):
    queries: str | Iterable[str]
    """Topics or questions, which take the place of the goals and are numbered from 1."""


class ScoreOptions(DocumentOptions, total=False):
    provisional: bool
    """When the input pauses, also give scores for the sentences that are still open."""
    pause_ms: int


class SummarizeOptions(DocumentOptions, total=False):
    top: int
    """The most passages of a summary: 3 by default, or 10 for a query; 0 for all."""
    all_sentences: bool
    """Also give every sentence, selected or not, with all of its scores."""


class FileOptions(SummarizeOptions, total=False):
    pages: str
    """The pages of a PDF to read, as in "3,7-9"."""
    name: str
    """In place of the path's. Its ending tells the type where the bytes do not."""


class AnswerOptions(CallOptions, total=False):
    history: Literal["off", "generated"]
    """Whether a query is shown the most similar one answered before it."""
    truncate: bool
    """Cut off the end of a long meeting, instead of picking the relevant turns."""
    plain: bool
    """Answer as the papers do, with no refusals and no checks."""
    beams: int
    min_length: int
    max_length: int


class Connection:
    def __init__(
        self,
        servers: str | Sequence[str] = "127.0.0.1:50051",
        *,
        key: str | None = None,
        tls: Tls | None = None,
        retries: int = 10,
    ) -> None:
        """Nothing is sent before the first call.

        Args:
            servers: A replica, a proxy, or several: `HOST:PORT`, or `https://HOST:PORT` for TLS.
            key: The bearer key; by default `GOALSUM_KEY`.
            tls: The files for TLS, which this turns on; by default those of `GOALSUM_TLS_CA`,
                `GOALSUM_TLS_CLIENT_CERT` and `GOALSUM_TLS_CLIENT_KEY` for an `https` server.
            retries: How often a call waits and tries every server again, with no result between.
        """
        key = (os.environ.get("GOALSUM_KEY", "") if key is None else key).strip()
        # gRPC's own complaint would quote the key.
        if not (key.isascii() and key.isprintable()):
            raise ValueError("a key is printable ASCII")
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        self._replicas = Replicas(servers, tls)
        self._retries = retries

    def close(self) -> None:
        """Closes the connections. Calls under way raise."""
        self._replicas.close()

    def _call(
        self,
        exchange: Callable[..., Exchange[Result]],
        *arguments: object,
        timeout: float | None = None,
        metadata: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Call[Result]:
        headers = [*{**self._headers, **(metadata or {})}.items()]
        replicas = self._replicas.in_turn()
        return Call(exchange(*arguments, **options), replicas, self._retries, timeout, headers)
