"""How contenders are timed, and what comes of it."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor

from ..engine import Goalsum, largest_difference, option

# Thread pools spin for a while after their work, which would slow the next contender.
REST_SECONDS = 0.3


@dataclass(frozen=True)
class Setting:
    """What every comparison starts from."""

    goalsum: Goalsum
    device: str
    model: Path | None
    exported: Path
    encoder: str
    """Whose shape the network alone is timed in."""
    sentences: list[str]
    rounds: int
    scratch: Path
    tunings: list[str]
    """What a CPU's training steps train."""

    @property
    def is_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def precision(self) -> str:
        """The device's floating-point format for scoring."""
        return "f16" if self.is_gpu else "f32"

    def flags(self) -> list[object]:
        return ["--device", self.device, *option("--model", self.model)]


@dataclass(frozen=True)
class Trial:
    seconds: float
    result: Tensor | None = None
    """The scores or losses, to be checked once the clock has stopped."""


@dataclass(frozen=True)
class Timings:
    """One contender's trials, a round each."""

    name: str
    seconds: list[float]
    result: Tensor | None = field(default=None, repr=False)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Row:
    work: str
    ours: Timings
    peer: Timings
    target: float | None = None
    note: str = ""
    """How far the two agree, and whatever else the ratio does not say."""
    like_for_like: bool = True

    @property
    def ratio(self) -> float:
        return self.peer.median / self.ours.median

    @property
    def spread(self) -> tuple[float, float]:
        """The least and the greatest ratio of a single round."""
        rounds = zip(self.ours.seconds, self.peer.seconds, strict=True)
        ratios = [peer / ours for ours, peer in rounds]
        return min(ratios), max(ratios)


type Contender[Work] = Callable[[Work], Trial]


def race[Work](
    contenders: Mapping[str, Contender[Work]], warm_up: Work, work: Work, rounds: int
) -> list[Timings]:
    """Warms each up, then runs them by turns, so that a drift in the machine's speed hits all."""
    for contender in contenders.values():
        contender(warm_up)
    trials: dict[str, list[Trial]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            time.sleep(REST_SECONDS)
            trials[name].append(contender(work))
            print(f"{trials[name][-1].seconds:10.4f} s  {name}", file=sys.stderr)
    return [Timings(name, [t.seconds for t in own], own[-1].result) for name, own in trials.items()]


def fastest(runs: list[Timings]) -> Timings:
    return min(runs, key=lambda one: one.median)


def agreement(
    one: Timings,
    other: Timings,
    bound: float,
    distance: Callable[[Tensor, Tensor], float] = largest_difference,
) -> float:
    """How far two results lie apart. Past the bound the run ends: wrong answers have no speed."""
    assert one.result is not None and other.result is not None
    found = distance(one.result, other.result)
    if not found <= bound:
        raise SystemExit(f"{one.name} and {other.name} differ by {found:.1e}, past {bound:.0e}")
    return found
