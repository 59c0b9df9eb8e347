"""From the protocol's messages to the results."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from . import _proto as proto
from ._results import (
    Answer,
    Classification,
    Evidence,
    Extract,
    Label,
    Model,
    Passage,
    Report,
    Sentence,
    Summary,
)

Located = proto.ScoredSentence | proto.Extract
Characters = Callable[[proto.Span], slice] | None
"""Turns a span's bytes into characters, where the client has the text."""


def sentence(scored: proto.ScoredSentence, characters: Characters = None) -> Sentence:
    return Sentence(
        **_place(scored, characters),
        scores=tuple(scored.scores),
        goals=tuple(scored.goals),
        split=scored.split,
        provisional=scored.provisional,
        foreign_language=scored.foreign_language or None,
        language=scored.language or None,
        statement_scores=tuple(scored.statement_scores),
        targets=tuple(scored.targets),
    )


def classification(result: proto.Classification, index: int, text: str) -> Classification:
    return Classification(
        index=index,
        text=text,
        scores=tuple(result.scores),
        goals=tuple(result.goals),
        targets=tuple(result.targets),
        **_optional(result, "statement", "language", "foreign_language"),
    )


def report(response: proto.SummarizeResponse, characters: Characters) -> Report:
    def extract(one: proto.Extract) -> Extract:
        return Extract(**_place(one, characters), score=one.score, target=one.target or None)

    def summary(one: proto.Summary) -> Summary:
        values = _namesakes(Summary, one)
        values["extracts"] = tuple(map(extract, one.extracts))
        values["passages"] = tuple(map(_passage, one.passages))
        return Summary(**values)

    return Report(
        summaries=tuple(map(summary, response.summaries)),
        sentences=tuple(sentence(scored, characters) for scored in response.sentences),
        warnings=tuple(response.warnings),
        fingerprint=response.fingerprint,
        foreign_sentences=response.totals.foreign_sentences,
        counted_sentences=response.counted_sentences,
        selected_sentences=response.selected_sentences,
        **_optional(response, "pages", "title", "year"),
    )


def _passage(passage: proto.Passage) -> Passage:
    values = _namesakes(Passage, passage)
    values |= _optional(passage, "page", "last_page", "printed_page", "statement", "language")
    values["targets"] = tuple(passage.targets)
    return Passage(**values)


def answer(response: proto.AnswerResponse) -> Answer:
    values = _namesakes(Answer, response)
    values["related_query"] = response.related_query or None
    values["turns"], values["partial_turns"] = tuple(response.turns), tuple(response.partial_turns)
    values["evidence"] = tuple(Evidence(**_namesakes(Evidence, it)) for it in response.evidence)
    return Answer(**values)


def model(response: proto.GetModelResponse) -> Model:
    values = _namesakes(Model, response)
    values["labels"] = tuple(Label(**_namesakes(Label, label)) for label in response.labels)
    values["languages"], values["models"] = tuple(response.languages), tuple(response.models)
    values["limits"] = {field.name: value for field, value in response.limits.ListFields()}
    return Model(**values)


def _namesakes(result: Any, message: object) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in fields(result)}


def _optional(message: object, *names: str) -> dict[str, Any]:
    """The protocol gives what is absent as 0 or as an empty string."""
    return {name: getattr(message, name) or None for name in names}


def _place(message: Located, characters: Characters) -> dict[str, Any]:
    span = message.span if message.HasField("span") else None
    return {
        "index": message.index,
        "text": message.text,
        "kind": message.kind or "prose",
        "span": characters(span) if span and characters else None,
        "byte_span": slice(span.start, span.end) if span else None,
        "page": message.page or None,
        "printed_page": message.printed_page or None,
        "statement": message.statement or None,
    }
