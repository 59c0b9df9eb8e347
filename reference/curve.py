"""Trains with goalsum, takes the same steps in PyTorch, and fails if the loss curves part."""

from pathlib import Path

import torch

from . import engine, training
from .training import Step, Trace

BOUNDS = {"f32": 1e-3, "bf16": 5e-2}


def largest_gap(ours: list[Step], theirs: list[Step]) -> float:
    """The largest relative difference between two runs' losses."""
    ratios = torch.tensor([one.loss / other.loss for one, other in zip(ours, theirs, strict=True)])
    return engine.largest_difference(ratios, torch.ones_like(ratios))


def main() -> None:
    parser = engine.command_line(__doc__)
    parser.add_argument("corpus", type=Path, help="a split corpus")
    parser.add_argument("--steps", type=int, default=50, help="default: %(default)s")
    parser.epilog = "Further flags, such as --tune full, go to `goalsum train`."
    parser.allow_abbrev = False  # Or `--goals` would pass for `--goalsum`.
    args, flags = parser.parse_known_args()
    goalsum, bound = engine.Goalsum(args.goalsum), BOUNDS["f32" if args.device == "cpu" else "bf16"]

    trace = Trace.record(goalsum, args.corpus, args.steps, "--device", args.device, *flags)
    ours, theirs = trace.steps(), training.replay(trace)
    print("step  goalsum's loss  PyTorch's loss  goalsum's norm  PyTorch's norm")
    for nth, (one, other) in enumerate(zip(ours, theirs, strict=True), start=1):
        figures = (one.loss, other.loss, one.gradient_norm, other.gradient_norm)
        print(f"{nth:4}", *(f"{figure:15.6f}" for figure in figures))
    gap = largest_gap(ours, theirs)
    print(f"largest relative difference in loss: {gap:.1e} (bound {bound:.0e})")
    if gap > bound:
        raise SystemExit("goalsum and PyTorch part ways")


if __name__ == "__main__":
    main()
