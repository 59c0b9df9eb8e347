"""What each method sends and receives, across as many streams as it takes."""

import io
import itertools
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from google.protobuf.message import Message
from grpc import StatusCode

from . import _proto as proto
from . import _wire
from ._backlog import Backlog, SentenceBacklog, TextBacklog
from ._error import Error
from ._results import Answer, Classification, Model, Report, Sentence
from ._text import Text

UPLOAD_BYTES = 1 << 20
# Of one `Classify` call. A character takes up to four bytes, and a message up to 4 MiB.
BATCH_TEXTS = 2048
BATCH_CHARACTERS = 1_000_000

Result = TypeVar("Result")
File = str | PathLike[str] | bytes
Meeting = str | Iterable[tuple[str, str]]


class Exchange(Protocol[Result]):
    method: ClassVar[str]
    response: ClassVar[type[Message]]
    is_complete: bool = False
    """The last response has come, whatever happens to its stream now."""
    knows_its_end: ClassVar[bool] = True
    """If not, only a stream's status tells that it is complete."""

    def rounds(self) -> Iterator[None]:
        """Prepares each of the calls that it takes, once the one before is complete."""
        yield None

    def requests(self) -> Iterator[Message]:
        """What a new stream must be sent, to give the results that are still owed."""

    def receive(self, response: Any) -> list[Result]:
        """The results that a response adds."""


class GetModel(Exchange[Model]):
    method, response = "GetModel", proto.GetModelResponse

    def __init__(self, name: str) -> None:
        self._request = proto.GetModelRequest(model=name)

    def requests(self) -> Iterator[Message]:
        yield self._request

    def receive(self, response: proto.GetModelResponse) -> list[Model]:
        self.is_complete = True
        return [_wire.model(response)]


class Score(Exchange[Sentence]):
    method, response = "Score", proto.ScoreResponse

    def __init__(self, backlog: Backlog[Any], options: dict[str, Any]) -> None:
        self._backlog = backlog
        self._options = _options(**options)
        self._next_index = 0

    def requests(self) -> Iterator[Message]:
        # Copied now, since the receiving thread will move the resume point on.
        first = proto.ScoreRequest(options=self._options)
        return itertools.chain([first], self._backlog.requests(first.options.resume))

    def receive(self, response: proto.ScoreResponse) -> list[Sentence]:
        for scored in response.sentences:
            if not scored.provisional:
                if scored.index != self._next_index:
                    cause = f"sentence {scored.index} came in place of {self._next_index}"
                    raise Error(StatusCode.DATA_LOSS, cause)
                self._next_index += 1
        if response.HasField("resume"):
            self._options.resume.CopyFrom(response.resume)
        self.is_complete = response.HasField("totals")
        return self._backlog.settle(response)


class ScoreSentences(Score):
    def __init__(self, sentences: Iterable[str], **options: Any) -> None:
        super().__init__(SentenceBacklog(sentences), options)


class ScoreText(Score):
    def __init__(self, text: Iterable[str], **options: Any) -> None:
        super().__init__(TextBacklog(text), options)


class Summarize(Exchange[Report]):
    method, response = "SummarizeUpload", proto.SummarizeResponse
    _characters: _wire.Characters = None

    def receive(self, response: proto.SummarizeResponse) -> list[Report]:
        self.is_complete = True
        return [_wire.report(response, self._characters)]


class SummarizeText(Summarize):
    def __init__(self, text: str, **options: Any) -> None:
        self._first = proto.SummarizeRequest(options=_options(**options))
        self._text = Text()
        self._text.append(text)
        self._characters = self._text.characters

    def requests(self) -> Iterator[Message]:
        yield self._first
        piece, at = self._text.read(0, UPLOAD_BYTES)
        while piece:
            yield proto.SummarizeRequest(text=piece)
            piece, at = self._text.read(at, UPLOAD_BYTES)


class SummarizeFile(Summarize):
    def __init__(self, file: File, name: str = "", **options: Any) -> None:
        if not isinstance(file, bytes):
            path = Path(file)
            # A pipe could not be read again for a retry.
            file, name = path if path.is_file() else path.read_bytes(), name or path.name
        self._file = file
        # Only the name's ending counts, so it does not matter that some names are not Unicode.
        name = name.encode(errors="replace").decode()
        self._first = proto.SummarizeRequest(options=_options(**options), file_name=name)

    def requests(self) -> Iterator[Message]:
        file = self._file
        with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as opened:
            yield self._first
            while piece := opened.read(UPLOAD_BYTES):
                yield proto.SummarizeRequest(file=piece)


class Classify(Exchange[Classification]):
    """Takes a call for each batch of texts."""

    method, response = "Classify", proto.ClassifyResponse

    def __init__(self, texts: Iterable[str], **options: Any) -> None:
        if isinstance(texts, str):
            raise TypeError("classify takes several texts; put one into a list")
        self._texts, self._options = iter(texts), _options(**options)
        self._batch: list[str] = []
        self._start = 0
        self._fingerprint = ""

    def rounds(self) -> Iterator[None]:
        for batch in _batches(self._texts):
            self._start += len(self._batch)
            self._batch, self.is_complete = batch, False
            yield None

    def requests(self) -> Iterator[Message]:
        yield proto.ClassifyRequest(texts=self._batch, options=self._options)

    def receive(self, response: proto.ClassifyResponse) -> list[Classification]:
        self._fingerprint = self._fingerprint or response.fingerprint
        if response.fingerprint != self._fingerprint:
            raise Error(StatusCode.FAILED_PRECONDITION, "the earlier texts had another model")
        self.is_complete = True
        results = enumerate(zip(response.results, self._batch, strict=True), self._start)
        return [_wire.classification(result, index, text) for index, (result, text) in results]


def _batches(texts: Iterable[object]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"a text is a str, not a {type(text).__name__}")
        if batch and (len(batch) == BATCH_TEXTS or size + len(text) > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    if batch:
        yield batch


def _options(queries: str | Iterable[str] = (), **options: Any) -> proto.Options:
    return proto.Options(queries=[queries] if isinstance(queries, str) else queries, **options)


class Ask(Exchange[Answer]):
    """Has no resume point: a new stream answers every query, and the repeats are dropped."""

    method, response = "Answer", proto.AnswerResponse
    knows_its_end = False  # A transcript may bring its own queries.

    def __init__(self, meeting: Meeting, queries: str | Iterable[str], **options: Any) -> None:
        if isinstance(meeting, str):
            options["transcript"] = meeting
        else:
            options["turns"] = [proto.Turn(speaker=speaker, text=text) for speaker, text in meeting]
        queries = [queries] if isinstance(queries, str) else queries
        self._request = proto.AnswerRequest(queries=queries, **options)
        self._answered: set[int] = set()

    def requests(self) -> Iterator[Message]:
        yield self._request

    def receive(self, response: proto.AnswerResponse) -> list[Answer]:
        if response.index in self._answered:
            return []
        self._answered.add(response.index)
        return [_wire.answer(response)]
