"""What calls return, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage:
    """A sentence, and where it stands in its document."""

    index: int
    """From 0."""
    text: str
    """With wrapped lines joined."""
    kind: str
    """Such as "prose", "heading" or "table_row"."""
    span: slice | None
    """For text that was sent as `str`: `text[span]` is the sentence as it was written."""
    byte_span: slice | None
    """For text and text files: the same in UTF-8 bytes, after any byte order mark."""
    page: int | None
    """In a PDF: the page that it starts on, from 1."""
    printed_page: str | None
    """What that page calls itself, such as "iv"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence(Passage):
    """A sentence with all of its scores."""

    scores: tuple[float, ...]
    """From 0 to 1, in the order of the model's labels: goal 1 first."""
    goals: tuple[int, ...]
    """The goals whose thresholds it reaches."""
    split: bool
    """It was too long for a window, and has the greatest scores of its parts."""
    provisional: bool
    """Final scores for this index follow. Never set unless asked for."""
    foreign_language: str | None = None
    """A language that the model does not read, such as "de". Then it has no goals, and its scores
    mean nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Extract(Passage):
    """A sentence that was selected for a goal."""

    score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """One goal's sentences, in the document's order."""

    goal: int
    title: str
    extracts: tuple[Extract, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A whole document's results."""

    summaries: tuple[Summary, ...]
    sentences: tuple[Sentence, ...]
    """Empty without `all_sentences`."""
    pages: int | None
    warnings: tuple[str, ...]
    """For people: the pages that have no text layer, and sentences in a foreign language."""
    fingerprint: str
    foreign_sentences: int = 0
    """Those in a language that the model does not read, which no summary can hold."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """What BART wrote on one query about a meeting."""

    index: int
    """The query's position among those asked, from 0."""
    query: str
    answer: str
    related_query: str | None
    """The query whose answer the model was shown."""
    turns: tuple[int, ...]
    """The turns that the model read, from 0."""
    partial_turns: tuple[int, ...]
    """Those of them that it read only in part."""
    cut_tokens: int
    """What `truncate` cut off the meeting."""
    reached_max_length: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Label:
    goal: int
    name: str
    title: str
    threshold: float
    alignment: str
    untrained: bool = False
    """Training had no sentence on this goal, so it is never selected."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    """A server's model, device and limits."""

    labels: tuple[Label, ...]
    fingerprint: str
    description: str
    max_tokens: int
    stride: str
    device: str
    device_description: str
    precision: str
    version: str
    limits: Mapping[str, float]
    """By the names that refusals give, such as "max_upload_bytes"."""
    languages: tuple[str, ...] = ()
    """Those that the model reads, such as "en". A model that states none takes any."""
