"""The asyncio client: the blocking client's calls, each awaited from a thread of its own.

`grpc.aio` would save the threads, but when a server refuses a stream that is still being written,
it often reports INTERNAL in place of the server's status, and retries and messages depend on that.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from queue import SimpleQueue
from typing import Any, Self, Unpack

from ._call import Call
from ._connection import (
    AnswerOptions,
    CallOptions,
    Connection,
    FileOptions,
    ScoreOptions,
    SelectionOptions,
    SummarizeOptions,
)
from ._exchanges import (
    Ask,
    Classify,
    Exchange,
    File,
    GetModel,
    Meeting,
    Result,
    ScoreSentences,
    ScoreText,
    SummarizeFile,
    SummarizeText,
)
from ._results import Answer, Classification, Model, Report, Sentence

Source = Iterable[str] | AsyncIterable[str]


class AsyncClient(Connection):
    """`Client` for asyncio. Cancelling a task cancels its call."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    async def model(self, name: str = "", **options: Unpack[CallOptions]) -> Model:
        """A model's labels and device, the server's limits, and its other models' names."""
        return await _only(self._call(GetModel, name, **options))

    def score(
        self, sentences: Source, **options: Unpack[ScoreOptions]
    ) -> AsyncGenerator[Sentence, None]:
        """One result for each sentence, in order, while the sentences still come."""
        return self._score(ScoreSentences, sentences, **options)

    def score_text(
        self, text: str | Source, **options: Unpack[ScoreOptions]
    ) -> AsyncGenerator[Sentence, None]:
        """As `score`, for a text that the server splits: whole, or in pieces cut anywhere."""
        return self._score(ScoreText, text, **options)

    def classify(
        self, texts: Source, **options: Unpack[SelectionOptions]
    ) -> AsyncGenerator[Classification, None]:
        """One result for each text, in order. Each is scored alone, however many there are."""
        return self._score(Classify, texts, **options)

    async def summarize_text(self, text: str, **options: Unpack[SummarizeOptions]) -> Report:
        """Each goal's ranked passages, and all of its selected sentences."""
        return await _only(self._call(SummarizeText, text, **options))

    async def summarize_file(self, file: File, **options: Unpack[FileOptions]) -> Report:
        """As `summarize_text`, for the path or the bytes of a file that goalsum reads."""
        return await _only(self._call(SummarizeFile, file, **options))

    def answer(
        self, meeting: Meeting, queries: str | Iterable[str] = (), **options: Unpack[AnswerOptions]
    ) -> AsyncGenerator[Answer, None]:
        """Each answer as it is finished. A meeting is a transcript, or (speaker, text) turns."""
        return _results(self._call(Ask, meeting, queries, **options))

    async def _score(
        self, exchange: Callable[..., Exchange[Result]], source: Source, **options: Any
    ) -> AsyncGenerator[Result, None]:
        pieces = _Bridge(source) if isinstance(source, AsyncIterable) else source
        try:
            async with aclosing(_results(self._call(exchange, pieces, **options))) as results:
                async for result in results:
                    yield result
        finally:
            if isinstance(pieces, _Bridge):
                pieces.close()


async def _results(call: Call[Result]) -> AsyncGenerator[Result, None]:
    # Not the loop's own executor, whose few threads would all be waiting for slow streams.
    batches, thread = call.batches(), ThreadPoolExecutor(1, "goalsum")
    try:
        while batch := await asyncio.wrap_future(thread.submit(next, batches, None)):
            for result in batch:
                yield result
    finally:
        call.stop()
        thread.shutdown(wait=False)


async def _only(call: Call[Result]) -> Result:
    [result] = [result async for result in _results(call)]
    return result


class _Bridge(Iterator[str]):
    """Lets another thread read an asynchronous source, which still runs on its own loop."""

    def __init__(self, source: AsyncIterable[str]) -> None:
        self._source, self._loop = aiter(source), asyncio.get_running_loop()
        self._pieces: SimpleQueue[asyncio.Future[str] | None] = SimpleQueue()
        self._reading: asyncio.Future[str] | None = None
        self._is_closed = False

    def __next__(self) -> str:
        self._loop.call_soon_threadsafe(self._read)
        piece = self._pieces.get()
        if piece is None or isinstance(piece.exception(), StopAsyncIteration):
            raise StopIteration
        return piece.result()

    def close(self) -> None:
        """Frees both the source and its reader, once the call has been stopped."""
        self._is_closed = True
        self._pieces.put(None)
        if self._reading:
            self._reading.cancel()

    def _read(self) -> None:
        if not self._is_closed:
            self._reading = asyncio.ensure_future(anext(self._source))
            self._reading.add_done_callback(self._pieces.put)
