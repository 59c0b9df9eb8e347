"""The reference over a document that is still arriving, one window at a time."""

from collections import defaultdict, deque
from dataclasses import dataclass

import torch
from torch import Tensor

from . import windows
from .model import Model, Part


@dataclass(frozen=True)
class Scored:
    index: int
    scores: Tensor
    split: bool


class Stream:
    """Takes sentences, and gives their scores once no later window can hold them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.sentences = self.windows = self.tokens = 0
        self.start = 0  # The next window's first part.
        self.open: list[Part] = []  # The parts from there on.
        self.holders: dict[int, dict[range, Tensor]] = defaultdict(dict)
        self.owed: deque[range] = deque()  # The parts of each sentence not yet given.

    def push(self, sentence: str) -> list[Scored]:
        """The sentences made final by the windows that this one closes."""
        first, final = self.start + len(self.open), []
        self.open += self.model.parts(sentence)
        self.owed.append(range(first, self.start + len(self.open)))
        while sum(map(len, self.open)) > self.model.max_tokens:
            count = windows.fitting(map(len, self.open), self.model.max_tokens)
            final += self.score_window(count, windows.step(self.model.stride, count))
        return final

    def end(self) -> list[Scored]:
        return self.score_window(len(self.open), len(self.open)) if self.open else []

    def score_window(self, count: int, step: int) -> list[Scored]:
        window, held = self.open[:count], range(self.start, self.start + count)
        scores = self.model.classify(window, self.model.encode(window))
        for index in held:
            self.holders[index][held] = scores
        self.start, self.open = self.start + step, self.open[step:]
        self.windows += 1
        self.tokens += sum(map(len, window))

        final = []
        while self.owed and self.owed[0].stop <= self.start:
            parts = [self.model.align(at, self.holders.pop(at)) for at in self.owed.popleft()]
            final.append(Scored(self.sentences, torch.stack(parts).amax(0), len(parts) > 1))
            self.sentences += 1
        return final
