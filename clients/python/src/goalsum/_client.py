"""The blocking client."""

from collections.abc import Generator, Iterable
from typing import Self, Unpack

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
    File,
    GetModel,
    Meeting,
    ScoreSentences,
    ScoreText,
    SummarizeFile,
    SummarizeText,
)
from ._results import Answer, Classification, Model, Report, Sentence


class Client(Connection):
    """A client of one or more replicas, which threads may share.

    A call that loses its server goes on at another, and gives each result exactly once.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def model(self, name: str = "", **options: Unpack[CallOptions]) -> Model:
        """A model's labels and device, the server's limits, and its other models' names."""
        [model] = self._call(GetModel, name, **options).results()
        return model

    def score(
        self, sentences: Iterable[str], **options: Unpack[ScoreOptions]
    ) -> Generator[Sentence, None, None]:
        """One result for each sentence, in order, while the sentences still come.

        They are read once, on another thread. Closing the generator cancels the call.
        """
        return self._call(ScoreSentences, sentences, **options).results()

    def score_text(
        self, text: str | Iterable[str], **options: Unpack[ScoreOptions]
    ) -> Generator[Sentence, None, None]:
        """As `score`, for a text that the server splits: whole, or in pieces cut anywhere."""
        return self._call(ScoreText, text, **options).results()

    def classify(
        self, texts: Iterable[str], **options: Unpack[SelectionOptions]
    ) -> Generator[Classification, None, None]:
        """One result for each text, in order. Each is scored alone, however many there are."""
        return self._call(Classify, texts, **options).results()

    def summarize_text(self, text: str, **options: Unpack[SummarizeOptions]) -> Report:
        """Each goal's ranked passages, and all of its selected sentences."""
        [report] = self._call(SummarizeText, text, **options).results()
        return report

    def summarize_file(self, file: File, **options: Unpack[FileOptions]) -> Report:
        """As `summarize_text`, for the path or the bytes of a file that goalsum reads."""
        [report] = self._call(SummarizeFile, file, **options).results()
        return report

    def answer(
        self, meeting: Meeting, queries: str | Iterable[str] = (), **options: Unpack[AnswerOptions]
    ) -> Generator[Answer, None, None]:
        """Each answer as it is finished. A meeting is a transcript, or (speaker, text) turns."""
        return self._call(Ask, meeting, queries, **options).results()
