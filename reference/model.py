"""The thesis's inference over an exported model, with transformers' own BERT."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from . import windows

type Part = list[int]
"""`[CLS] pieces [SEP]`: a sentence, or one of the parts of a sentence too long for a window."""

MARKERS = [("<s>", "</s>"), ("[CLS]", "[SEP]")]


@dataclass(frozen=True)
class Plan:
    """A document, tokenized and cut into windows."""

    parts: list[Part]
    parts_per_sentence: list[int]
    windows: list[range]

    def contents(self) -> list[list[Part]]:
        return [self.parts[window.start : window.stop] for window in self.windows]

    def tokens(self) -> int:
        """How many tokens the encoder sees, overlap included."""
        return sum(len(part) for window in self.contents() for part in window)


def load_encoder(source: Path | str, device: str = "cpu") -> transformers.BertModel:
    """A BERT in f32, from a folder or the hub; or one of its relatives, which are called alike."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    loaded: Any = transformers.AutoModel.from_pretrained(
        source, dtype=torch.float32, output_loading_info=True
    )
    encoder, loading = loaded
    encoder.pooler = None
    # transformers would fill them with random numbers.
    if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
        raise ValueError(f"{source} lacks the tensors {missing}")
    return cast(transformers.BertModel, encoder.to(device).eval())


def inputs(window: Sequence[Part]) -> tuple[Tensor, Tensor]:
    """A window's token ids and alternating segment ids, each [tokens]."""
    ids = [token for part in window for token in part]
    segments = [nth % 2 for nth, part in enumerate(window) for _ in part]
    return torch.tensor(ids), torch.tensor(segments)


class Model:
    """A model in the layout that `goalsum export` writes."""

    def __init__(self, folder: Path, stride: str | None = None, device: str = "cpu") -> None:
        manifest = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        self.manifest: dict[str, Any] = manifest
        self.pooling: str = manifest["pooling"]
        self.max_tokens: int = manifest["max_tokens"]
        self.stride = stride or str(manifest["stride"])
        self.thresholds = torch.tensor(manifest["thresholds"])
        self.alignments: list[str] = manifest["alignments"]
        numbered = [str(column + 1) for column in range(len(self.alignments))]
        self.labels: list[str] = manifest.get("labels", numbered)
        self.goals = goal_numbers(self.labels)

        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # A typed "[SEP]" is ordinary text.
        self.encoder = load_encoder(folder, device)
        vocabulary = self.tokenizer.get_vocab()
        markers = next(pair for pair in MARKERS if pair[0] in vocabulary)
        self.markers = [vocabulary[marker] for marker in markers]
        has_heads = manifest.get("method") != "sentence-bert"
        heads = load_file(folder / "heads.safetensors") if has_heads else {}
        self.heads = {name: tensor.float() for name, tensor in heads.items()}

    @property
    def weight(self) -> Tensor:
        return self.heads["weight"]

    @property
    def bias(self) -> Tensor:
        return self.heads["bias"]

    def parts(self, sentence: str) -> list[Part]:
        first, last = self.markers
        pieces = self.tokenizer.encode(sentence, add_special_tokens=False).ids
        return [[first, *part, last] for part in windows.cut(pieces, self.max_tokens - 2)]

    def plan(self, sentences: Sequence[str]) -> Plan:
        cut = [self.parts(sentence) for sentence in sentences]
        parts = [part for sentence in cut for part in sentence]
        # Without context, each part fills a window.
        least = self.max_tokens if self.manifest.get("context") is False else 0
        planned = windows.plan(
            [max(len(part), least) for part in parts], self.max_tokens, self.stride
        )
        return Plan(parts, [len(sentence) for sentence in cut], planned)

    @torch.inference_mode()
    def encode(self, window: Sequence[Part]) -> Tensor:
        """The last layer's rows, [tokens, hidden]."""
        ids, segments = (row[None].to(self.encoder.device) for row in inputs(window))
        # RoBERTa has one segment, until training gives it a second.
        segments = segments % getattr(self.encoder.config, "type_vocab_size", 1)
        hidden: Tensor = self.encoder(input_ids=ids, token_type_ids=segments).last_hidden_state
        return hidden[0].float().cpu()

    def pool(self, window: Sequence[Part], hidden: Tensor) -> Tensor:
        """Each sentence's vector, [sentences, hidden]."""
        sentences = hidden.split([len(part) for part in window])
        return torch.stack([r[0] if self.pooling == "cls" else r.mean(0) for r in sentences])

    def classify(self, window: Sequence[Part], hidden: Tensor) -> Tensor:
        """A window's scores, [sentences, goals]."""
        return torch.sigmoid(self.pool(window, hidden) @ self.weight.T + self.bias)

    def align(self, index: int, scored: dict[range, Tensor]) -> Tensor:
        """One part's scores, out of those of the windows that hold it, in order."""
        picked = {name: windows.pick(index, list(scored), name) for name in set(self.alignments)}
        rows = {name: scored[held][index - held.start].tolist() for name, held in picked.items()}
        return torch.tensor([rows[name][goal] for goal, name in enumerate(self.alignments)])

    def merge(self, plan: Plan, hidden: Sequence[Tensor]) -> Tensor:
        """A document's scores, [sentences, goals], from each window's last layer."""
        holders: dict[int, dict[range, Tensor]] = defaultdict(dict)
        for held, window, rows in zip(plan.windows, plan.contents(), hidden, strict=True):
            scores = self.classify(window, rows)
            for index in held:
                holders[index][held] = scores
        merged = torch.empty(len(plan.parts_per_sentence), len(self.alignments))
        for nth, end in enumerate(accumulate(plan.parts_per_sentence)):
            parts = range(end - plan.parts_per_sentence[nth], end)
            merged[nth] = torch.stack([self.align(at, holders[at]) for at in parts]).amax(0)
        return merged

    def score(self, sentences: Sequence[str]) -> Tensor:
        """A document's scores, [sentences, goals]."""
        plan = self.plan(sentences)
        return self.merge(plan, [self.encode(window) for window in plan.contents()])

    def select(self, scores: Tensor) -> list[int]:
        """The goals that one sentence's scores select."""
        selected = (scores >= self.thresholds).tolist()
        return [goal for goal, is_selected in zip(self.goals, selected, strict=True) if is_selected]


def goal_numbers(labels: list[str]) -> list[int]:
    """Labels that are all goals keep their numbers; any others are numbered by position."""
    if set(labels) <= {str(goal) for goal in range(1, 18)}:
        return [int(label) for label in labels]
    return list(range(1, len(labels) + 1))
