"""Sliding windows over a whole document, as docs/windows.md states them. Imports no tensors."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

DISTANCES: dict[str, Callable[[int, range], int]] = {
    "center": lambda index, window: abs(2 * index - (window.start + window.stop - 1)),
    "top": lambda index, window: index - window.start,
    "bottom": lambda index, window: window.stop - 1 - index,
}


def cut(pieces: Sequence[int], room: int) -> list[Sequence[int]]:
    """The fewest equal parts of at most `room` pieces each; any longer ones come first."""
    count = max(1, math.ceil(len(pieces) / room))
    size, longer = divmod(len(pieces), count)
    edges = [nth * size + min(nth, longer) for nth in range(count + 1)]
    return [pieces[start:end] for start, end in pairwise(edges)]


def fitting(lengths: Iterable[int], max_tokens: int) -> int:
    """How many sentences from the first fit into one window."""
    return sum(total <= max_tokens for total in accumulate(lengths))


def step(stride: str, sentences: int) -> int:
    """How far the next window starts after one of this many sentences."""
    wanted = sentences * int(stride[:-1]) // 100 if stride.endswith("%") else int(stride)
    return max(1, min(wanted, sentences))


def plan(lengths: Sequence[int], max_tokens: int, stride: str) -> list[range]:
    """The sentences of each window, given every sentence's tokens."""
    windows: list[range] = []
    start = end = 0
    while end < len(lengths):
        end = start + fitting(lengths[start : start + max_tokens], max_tokens)
        windows.append(range(start, end))
        start += step(stride, end - start)
    return windows


def pick(index: int, holders: Sequence[range], alignment: str) -> range:
    """The window whose score a sentence keeps. Ties go to the earliest."""
    return min(holders, key=lambda window: DISTANCES[alignment](index, window))
