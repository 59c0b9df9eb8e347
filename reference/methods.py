"""The thesis's other learned methods over an exported model, each as a change to the simple one."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from .heads import Heads, cosines
from .model import Model, Part, goal_numbers


class Transformer(Model):
    @torch.inference_mode()
    def classify(self, window: Sequence[Part], hidden: Tensor) -> Tensor:
        return torch.sigmoid(Heads("transformer", self.heads)(self.pool(window, hidden)))


class Span(Model):
    def classify(self, window: Sequence[Part], hidden: Tensor) -> Tensor:
        logits = self.pool(window, hidden) @ self.weight.T + self.bias
        start, end = logits.argmax(0).view(-1, 2).T
        places = torch.arange(len(window))[:, None]
        inside: Tensor = (start < end) & (start <= places) & (places <= end)
        return inside.float()


class SentenceBert(Model):
    def encode(self, window: Sequence[Part]) -> Tensor:
        return torch.cat([Model.encode(self, [part]) for part in window])

    def classify(self, window: Sequence[Part], hidden: Tensor) -> Tensor:
        queries = [part for query in self.manifest["queries"] for part in self.parts(query)]
        return cosines(self.pool(window, hidden), self.pool(queries, self.encode(queries))).relu()


class QueryBert(Model):
    def __init__(self, folder: Path, stride: str | None = None) -> None:
        super().__init__(folder, stride)
        marker = self.tokenizer.get_vocab().get("[unused0]", self.markers[0])
        self.queries = [[marker, *self.parts(text)[0][1:-1]] for text in self.manifest["queries"]]
        self.max_tokens -= max(map(len, self.queries))

    @torch.inference_mode()
    def encode(self, window: Sequence[Part]) -> Tensor:
        """The sentences' rows under each query, [goals, tokens, hidden]."""
        ids = [token for part in window for token in part]

        def joined(query: Part) -> Tensor:
            segments = torch.tensor([[1] * len(query) + [0] * len(ids)])
            hidden: Tensor = self.encoder(torch.tensor([query + ids]), token_type_ids=segments)[0]
            return hidden[0, len(query) :]

        return torch.stack([joined(query) for query in self.queries])

    def classify(self, window: Sequence[Part], hidden: Tensor) -> Tensor:
        return torch.cat([Model.classify(self, window, rows) for rows in hidden], dim=1)


class OneVsRest:
    """An exported model whose members are exported models, in folders of their own."""

    def __init__(self, folder: Path, stride: str | None = None) -> None:
        manifest = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        self.members = [
            load(folder / it["encoder"]["folder"], stride) for it in manifest["members"]
        ]
        self.thresholds = torch.tensor(manifest["thresholds"])
        self.goals = goal_numbers(manifest["labels"])

    def score(self, sentences: Sequence[str]) -> Tensor:
        return torch.cat([member.score(sentences) for member in self.members], dim=1)

    def select(self, scores: Tensor) -> list[int]:
        return [self.goals[column] for column in (scores >= self.thresholds).nonzero()[:, 0]]


METHODS: dict[str, type[Model]] = {
    "simple": Model,
    "transformer": Transformer,
    "span": Span,
    "sentence-bert": SentenceBert,
    "query-bert": QueryBert,
}


def load(folder: Path, stride: str | None = None) -> Model | OneVsRest:
    """The reference for whatever `goalsum export` wrote."""
    manifest = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    if len(manifest.get("members", [])) > 1:
        return OneVsRest(folder, stride)
    return METHODS[manifest.get("method", "simple")](folder, stride)
