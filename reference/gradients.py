"""Compares every parameter's gradient with autograd's, on a small BERT and uneven windows."""

import tempfile
from itertools import product
from pathlib import Path

from torch import Tensor

from . import engine, synthetic, training
from .training import Trace

BOUNDS = {"f32": 1e-4, "bf16": 1e-1}
# Two batches a step, each of several windows, so that accumulating is checked too.
SMALL_BATCHES = ("--max-tokens", 100, "--batch-tokens", 400, "--accumulate", 2)
# An adapter's B starts at zero, and with it the gradient of its A.
EARLIER_STEPS = 4


def relative_error(ours: Tensor, autograd: Tensor) -> float:
    """The worst element's error over the largest element. Zeros would prove nothing, and fail."""
    scale = float(autograd.abs().max())
    return engine.largest_difference(ours, autograd) / scale if scale > 0 else float("inf")


def errors(trace: Trace) -> dict[str, float]:
    expected = training.first_gradients(trace)
    if expected.keys() != trace.gradients.keys():
        raise SystemExit(f"only one side has {sorted(expected.keys() ^ trace.gradients.keys())}")
    return {name: relative_error(trace.gradients[name], expected[name]) for name in expected}


def main() -> None:
    parser = engine.command_line(__doc__)
    parser.add_argument("--encoder", help="a hub name or a folder (default: a small random BERT)")
    args = parser.parse_args()
    goalsum, bound = engine.Goalsum(args.goalsum), BOUNDS["f32" if args.device == "cpu" else "bf16"]
    worst = 0.0
    print(f"{'tuning':10}{'pooling':9}{'tensors':>7}  {'error':>8}  worst tensor")
    with tempfile.TemporaryDirectory() as temporary:
        encoder = args.encoder or synthetic.write_tiny_encoder(Path(temporary) / "encoder")
        corpus = synthetic.write_corpus(Path(temporary), synthetic.random_sentences(300, seed=0))
        common = ("--encoder", encoder, "--device", args.device, *SMALL_BATCHES)
        for tuning, pooling in product(("heads", "adapters", "full"), ("mean", "cls")):
            flags = (*common, "--tune", tuning, "--pooling", pooling)
            found = errors(Trace.record(goalsum, corpus, 1, *flags, after=EARLIER_STEPS))
            name = max(found, key=found.__getitem__)
            print(f"{tuning:10}{pooling:9}{len(found):7}  {found[name]:8.1e}  {name}")
            worst = max(worst, found[name])
    if worst > bound:
        raise SystemExit(f"a gradient's relative error passes {bound:.0e}")


if __name__ == "__main__":
    main()
