"""A document on its way to `Score`: read once, and kept from the last resume point on.

It is read only as fast as gRPC's flow control takes it, which is what bounds the memory.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from . import _proto as proto
from . import _wire
from ._results import Sentence
from ._text import Text

MESSAGE_BYTES = 64 << 10

Piece = TypeVar("Piece")


class Backlog(ABC, Generic[Piece]):
    """Shared by the caller's thread, the sender's, and those of lost streams' senders, which may
    still be waiting for the source. What such a sender gets is kept for the one that replaced it.
    """

    def __init__(self, source: Iterable[Piece]) -> None:
        self._source = iter(source)
        self._pieces = 0
        self._start = 0
        self._has_ended = False
        self._failure: BaseException | None = None
        self._source_lock = threading.Lock()
        self._lock = threading.Lock()

    def requests(self, point: proto.ResumePoint) -> Iterator[proto.ScoreRequest]:
        """The document from a point to its end."""
        at = self._position(point)
        while True:
            with self._lock:
                pieces, has_ended = self._pieces, self._has_ended
                request, after = self._request(at)
            if after > at:
                yield request
                at = after
            elif has_ended or at < self._start:
                return
            else:
                self._read(pieces)

    def settle(self, response: proto.ScoreResponse) -> list[Sentence]:
        """A response's results. What its resume point leaves behind is forgotten."""
        with self._lock:
            sentences = [self._sentence(scored) for scored in response.sentences]
            if (start := self._position(response.resume)) > self._start:
                self._forget(start)
                self._start = start
        return sentences

    def _read(self, pieces_seen: int) -> None:
        with self._source_lock:
            # A generator that has raised looks as if it had ended, which would cut the document.
            if self._failure:
                raise self._failure
            if self._pieces > pieces_seen:
                return
            try:
                piece = next(self._source)
                with self._lock:
                    self._append(piece)
                    self._pieces += 1
            except StopIteration:
                self._has_ended = True
            except BaseException as failure:
                self._failure = failure
                raise

    @abstractmethod
    def _position(self, point: proto.ResumePoint) -> int: ...

    @abstractmethod
    def _append(self, piece: Piece) -> None: ...

    @abstractmethod
    def _forget(self, before: int) -> None: ...

    @abstractmethod
    def _request(self, at: int) -> tuple[proto.ScoreRequest, int]:
        """A message of what is held from `at` on, and the position after it."""

    @abstractmethod
    def _sentence(self, scored: proto.ScoredSentence) -> Sentence: ...


class SentenceBacklog(Backlog[Sequence[str]]):
    """Positions are sentences' indexes."""

    def __init__(self, sentences: Iterable[str]) -> None:
        if isinstance(sentences, str):
            raise TypeError("score takes sentences; a whole text goes to score_text")
        # Only sentences that are already there share a message, so none waits for the next.
        super().__init__([sentences] if isinstance(sentences, Sequence) else zip(sentences))
        self._held: dict[int, str] = {}

    def _position(self, point: proto.ResumePoint) -> int:
        return point.index

    def _append(self, piece: Sequence[str]) -> None:
        self._held.update(enumerate(map(_checked, piece), self._start + len(self._held)))

    def _forget(self, before: int) -> None:
        for index in range(self._start, before):
            del self._held[index]

    def _request(self, at: int) -> tuple[proto.ScoreRequest, int]:
        request, size = proto.ScoreRequest(), 0
        while size < MESSAGE_BYTES and at in self._held:
            request.sentences.append(self._held[at])
            size, at = size + len(self._held[at]) + 2, at + 1
        return request, at

    def _sentence(self, scored: proto.ScoredSentence) -> Sentence:
        scored.text = self._held[scored.index]
        return _wire.sentence(scored)


class TextBacklog(Backlog[str]):
    """Positions are UTF-8 bytes."""

    def __init__(self, text: Iterable[str]) -> None:
        super().__init__([text] if isinstance(text, str) else text)
        self._held = Text()

    def _position(self, point: proto.ResumePoint) -> int:
        return point.byte_offset

    def _append(self, piece: str) -> None:
        self._held.append(_checked(piece))

    def _forget(self, before: int) -> None:
        self._held.forget(before)

    def _request(self, at: int) -> tuple[proto.ScoreRequest, int]:
        text, after = self._held.read(at, MESSAGE_BYTES)
        return proto.ScoreRequest(text=text), after

    def _sentence(self, scored: proto.ScoredSentence) -> Sentence:
        return _wire.sentence(scored, self._held.characters)


def _checked(piece: object) -> str:
    if not isinstance(piece, str):
        raise TypeError(f"a document is made of str, not of {type(piece).__name__}")
    return piece
