"""A stretch of a text, addressed as the protocol does: by UTF-8 byte."""

from . import _proto as proto


class Text:
    """Grows at its end, and can forget its start."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._start = 0
        # A position known in both units. Spans come nearly in order, so counting from it is cheap.
        self._byte = self._character = 0

    def append(self, text: str) -> None:
        self._data += text.encode()

    def forget(self, before: int) -> None:
        self._character_at(before)
        del self._data[: before - self._start]
        self._start = before

    def read(self, at: int, most: int) -> tuple[str, int]:
        """The whole characters within `most` bytes from `at`, and the byte after them."""
        text = self._bytes(at, at + most).decode(errors="ignore") if at >= self._start else ""
        return text, at + len(text.encode())

    def characters(self, span: proto.Span) -> slice:
        return slice(self._character_at(span.start), self._character_at(span.end))

    def _character_at(self, byte: int) -> int:
        between = len(self._bytes(*sorted((self._byte, byte))).decode())
        self._character += between if byte > self._byte else -between
        self._byte = byte
        return self._character

    def _bytes(self, start: int, end: int) -> bytearray:
        return self._data[start - self._start : end - self._start]
