"""What a narrower number format and a wider stride cost in F1."""

from dataclasses import dataclass
from pathlib import Path

from .documents import THESIS_STRIDE
from .race import Setting


@dataclass(frozen=True)
class Quality:
    settings: str
    micro_f1: float
    macro_f1: float


def measure(setting: Setting, corpus: Path) -> list[Quality]:
    def evaluate(name: str, *flags: object) -> Quality:
        figures = setting.goalsum.figures("evaluate", corpus, *setting.flags(), *flags)
        return Quality(name, figures["micro"]["f1"], figures["macro"]["f1"])

    precise = ("--precision", setting.precision)
    return [
        evaluate(f"{setting.precision}, stride 5", *precise, "--stride", THESIS_STRIDE),
        evaluate(setting.precision, *precise),
        *([] if setting.is_gpu else [evaluate("int8", "--precision", "int8")]),
        evaluate("no overlap", "--stride", "100%"),
    ]
