"""Training steps in f32 on a CPU, beside PyTorch on the same batches."""

import torch

from .. import curve, synthetic, training
from ..training import Step, Trace
from .race import Row, Setting, Trial, agreement, race

STEPS = 5
TUNINGS = ["adapters", "full"]


def trial(steps: list[Step]) -> Trial:
    """A step's mean time. The first step is each run's warm-up."""
    seconds = sum(step.seconds for step in steps[1:]) / (len(steps) - 1)
    return Trial(seconds, torch.tensor([step.loss for step in steps]).log())


def compare_tuning(setting: Setting, tuning: str) -> Row:
    # The time of a step does not depend on its labels.
    corpus = synthetic.write_corpus(setting.scratch / tuning, setting.sentences)
    flags = ("--device", "cpu", "--encoder", setting.exported, "--tune", tuning, "--epochs", STEPS)
    traces: list[Trace] = []

    def ours(steps: int) -> Trial:
        traces[:] = [Trace.record(setting.goalsum, corpus, steps, *flags)]
        return trial(traces[0].steps())

    contenders = {
        f"goalsum train --tune {tuning}": ours,
        "PyTorch eager f32": lambda _: trial(training.replay(traces[0])),
    }
    goalsum, pytorch = race(contenders, 2, STEPS, setting.rounds)
    gap = agreement(goalsum, pytorch, curve.BOUNDS["f32"])
    return Row(f"training step, {tuning}", goalsum, pytorch, 1.5, f"losses within {gap:.0e}")


def compare(setting: Setting) -> list[Row]:
    return [compare_tuning(setting, tuning) for tuning in setting.tunings]
