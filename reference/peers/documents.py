"""The whole `summarize` command on a CPU, beside ONNX Runtime and beside the reference."""

import time

from torch import Tensor

from .. import engine
from ..model import Model, inputs
from ..parity import BOUNDS
from . import onnx_encoder
from .race import Contender, Row, Setting, Trial, agreement, fastest, race

THESIS_STRIDE = "5"
WARM_UP_SENTENCES = 60
# Over fewer, a set-up that gives each core a window of its own is judged by its idle ends.
HEAT_SENTENCES = 200
# Quantizing moves a few scores far, so it is the root mean square that is bounded.
INT8_BOUND = 5e-2


def command(setting: Setting, *flags: object) -> Contender[list[str]]:
    """From the start of the process to its end: loading, tokenizing and printing included."""

    def run(sentences: list[str]) -> Trial:
        report = engine.write_lines(sentences, setting.scratch / "report.txt")
        started = time.perf_counter()
        output = setting.goalsum.run(
            "summarize", report, "--lines", "--format", "jsonl", *setting.flags(), *flags
        )
        return Trial(time.perf_counter() - started, engine.scores_of(engine.records(output)))

    return run


def encoder_alone(model: Model, encode: onnx_encoder.Encode) -> Contender[list[str]]:
    def run(sentences: list[str]) -> Trial:
        plan = model.plan(sentences)
        windows = [inputs(window) for window in plan.contents()]
        started = time.perf_counter()
        hidden = encode(windows)
        return Trial(time.perf_counter() - started, model.merge(plan, hidden))

    return run


def reference(model: Model) -> Contender[list[str]]:
    """With Python started and the model loaded already."""

    def run(sentences: list[str]) -> Trial:
        started = time.perf_counter()
        scores = model.score(sentences)
        return Trial(time.perf_counter() - started, scores)

    return run


def best_onnx(setting: Setting, model: Model, precision: str) -> dict[str, Contender[list[str]]]:
    """The winner of a heat between ONNX Runtime's set-ups."""
    set_ups = onnx_encoder.set_ups(model.encoder, precision, setting.scratch)
    heat = {name: encoder_alone(model, encode) for name, encode in set_ups.items()}
    stretch = setting.sentences[:HEAT_SENTENCES]
    winner = fastest(race(heat, stretch[:20], stretch, setting.rounds)).name
    return {winner: heat[winner]}


def root_mean_square(one: Tensor, other: Tensor) -> float:
    return float((one - other).square().mean().sqrt())


def compare(setting: Setting) -> list[Row]:
    model, sentences = Model(setting.exported), setting.sentences
    thesis = ("--precision", "f32", "--stride", THESIS_STRIDE)
    contenders = {
        "goalsum f32": command(setting, "--precision", "f32"),
        **best_onnx(setting, model, "f32"),
        "goalsum int8": command(setting, "--precision", "int8"),
        **best_onnx(setting, model, "int8"),
        "goalsum f32, stride 5": command(setting, *thesis),
        "Python reference, stride 5": reference(Model(setting.exported, THESIS_STRIDE)),
        "goalsum, default settings": command(setting),
        "goalsum, no overlap": command(setting, "--stride", "100%"),
    }
    runs = race(contenders, sentences[:WARM_UP_SENTENCES], sentences, setting.rounds)
    f32, onnx_f32, int8, onnx_int8, strided, python, default, apart = runs

    exact, strided_exact = (
        f"scores within {agreement(*pair, BOUNDS['f32']):.0e}"
        for pair in [(f32, onnx_f32), (strided, python)]
    )
    ours, theirs, _ = (
        agreement(one, onnx_f32, INT8_BOUND, root_mean_square) for one in (int8, onnx_int8, default)
    )
    rounded = f"scores off f32's by {ours:.4f} RMS, the peer's by {theirs:.4f}"
    tokens = [Model(setting.exported, at).plan(sentences).tokens() for at in (None, THESIS_STRIDE)]
    precision = setting.goalsum.figures("info", *setting.flags())["device"]["precision"]
    settings = f"{precision}, stride {model.stride}: {tokens[0]} tokens, against {tokens[1]}"
    return [
        Row("summarize, f32", f32, onnx_f32, 0.95, exact),
        Row("summarize, int8", int8, onnx_int8, 1.15, rounded),
        Row("summarize, f32, stride 5", strided, python, None, strided_exact),
        Row("summarize, default settings", default, python, 5, settings, like_for_like=False),
        Row("summarize, no overlap", apart, python, 5, "--stride 100%", like_for_like=False),
    ]
