"""From the protocol's messages to the results."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from . import _proto as proto
from ._results import Answer, Extract, Label, Model, Report, Sentence, Summary

Located = proto.ScoredSentence | proto.Extract
Characters = Callable[[proto.Span], slice] | None
"""Turns a span's bytes into characters, where the client has the text."""


def sentence(scored: proto.ScoredSentence, characters: Characters = None) -> Sentence:
    return Sentence(
        **_passage(scored, characters),
        scores=tuple(scored.scores),
        goals=tuple(scored.goals),
        split=scored.split,
        provisional=scored.provisional,
        foreign_language=scored.foreign_language or None,
    )


def report(response: proto.SummarizeResponse, characters: Characters) -> Report:
    def summary(one: proto.Summary) -> Summary:
        extracts = (Extract(**_passage(got, characters), score=got.score) for got in one.extracts)
        return Summary(goal=one.goal, title=one.title, extracts=tuple(extracts))

    return Report(
        summaries=tuple(map(summary, response.summaries)),
        sentences=tuple(sentence(scored, characters) for scored in response.sentences),
        pages=response.pages or None,
        warnings=tuple(response.warnings),
        fingerprint=response.fingerprint,
        foreign_sentences=response.totals.foreign_sentences,
    )


def answer(response: proto.AnswerResponse) -> Answer:
    values = _namesakes(Answer, response)
    values["related_query"] = response.related_query or None
    values["turns"], values["partial_turns"] = tuple(response.turns), tuple(response.partial_turns)
    return Answer(**values)


def model(response: proto.GetModelResponse) -> Model:
    values = _namesakes(Model, response)
    values["labels"] = tuple(Label(**_namesakes(Label, label)) for label in response.labels)
    values["languages"] = tuple(response.languages)
    values["limits"] = {field.name: value for field, value in response.limits.ListFields()}
    return Model(**values)


def _namesakes(result: Any, message: object) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in fields(result)}


def _passage(message: Located, characters: Characters) -> dict[str, Any]:
    span = message.span if message.HasField("span") else None
    return {
        "index": message.index,
        "text": message.text,
        "kind": message.kind or "prose",
        "span": characters(span) if span and characters else None,
        "byte_span": slice(span.start, span.end) if span else None,
        "page": message.page or None,
        "printed_page": message.printed_page or None,
    }
