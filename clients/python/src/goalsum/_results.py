"""What calls return, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Statement = Literal["target", "result", "action", "policy"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Placed:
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
    statement: Statement | None = None
    """Its kind, if it is one of these and the model tells them apart."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence(Placed):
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
    language: str | None = None
    """The one that it was read in, where that is known."""
    statement_scores: tuple[float, ...] = ()
    """The probabilities of a target, a result, an action and a policy, if the model gives them."""
    targets: tuple[str, ...] = ()
    """With `targets`: the one or two of its goals, such as "6.1", the likeliest first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Classification:
    """A text that was scored alone. Its fields are as in `Sentence`."""

    index: int
    """From 0."""
    text: str
    scores: tuple[float, ...]
    """For each label, the greatest score of its sentences."""
    goals: tuple[int, ...]
    targets: tuple[str, ...]
    statement: Statement | None
    language: str | None
    foreign_language: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Extract(Placed):
    """A sentence that was selected for a goal."""

    score: float
    target: str | None = None
    """With `targets`: its likeliest one of this goal."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage:
    """Neighbouring sentences that can be quoted alone, in the document's own words."""

    text: str
    score: float
    index: int
    """Of its first sentence, from 0."""
    last_index: int
    page: int | None
    """In a PDF: the page that its first sentence starts on, from 1."""
    last_page: int | None
    printed_page: str | None
    statement: Statement | None
    targets: tuple[str, ...]
    language: str | None
    has_figure: bool
    """It holds a quantity or a deadline."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """What a document says on one goal or query."""

    goal: int
    """Queries are numbered from 1."""
    title: str
    extracts: tuple[Extract, ...]
    """Every selected sentence, in the document's order."""
    passages: tuple[Passage, ...] = ()
    """What to quote, the best first. A query that has no match has none."""
    more_passages: int = 0
    """Those that `top` left out."""
    count: int = 0
    """The selected sentences that count, which headings and labels do not."""
    share: float = 0
    """Their part of `Report.counted_sentences`, from 0 to 1."""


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
    title: str | None = None
    year: int | None = None
    """The one that it reports on."""
    counted_sentences: int = 0
    selected_sentences: int = 0
    """Those of the counted ones that are selected for any goal."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """Words of one turn, as they were said."""

    turn: int
    speaker: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """What a meeting says on one query."""

    index: int
    """The query's position among those asked, from 0."""
    query: str
    answer: str
    answered: bool
    """False if the meeting does not say."""
    evidence: tuple[Evidence, ...]
    quoted: bool
    """Whether the answer is the evidence alone, as no written sentence passed the checks."""
    dropped_sentences: int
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
    name: str = ""
    models: tuple[str, ...] = ()
    """The names of all that the server has, the default one first."""
    has_statements: bool = False
    has_targets: bool = False
    reader: str = ""
    """Changes with the code that reads files, and with the Tesseract that reads scans."""
