"""The whole `summarize` command on a CPU, beside ONNX Runtime, OpenVINO and the reference."""

import time

from torch import Tensor

from .. import engine
from ..model import Model, inputs
from ..parity import BOUNDS
from . import onnx_encoder, openvino_encoder
from .race import Contender, Row, Setting, Timings, Trial, agreement, fastest, race

THESIS_STRIDE = "5"
WARM_UP_SENTENCES = 60
# Over fewer, a set-up that gives each core a window of its own is judged by its idle ends.
HEAT_SENTENCES = 200
HEAT_ROUNDS = 2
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


def best(
    setting: Setting, model: Model, set_ups: dict[str, onnx_encoder.Encode]
) -> dict[str, Contender[list[str]]]:
    """The winner of a heat between one peer's set-ups, if it has any."""
    heat = {name: encoder_alone(model, encode) for name, encode in set_ups.items()}
    if not heat:
        return {}
    stretch = setting.sentences[:HEAT_SENTENCES]
    winner = fastest(race(heat, stretch[:20], stretch, min(setting.rounds, HEAT_ROUNDS))).name
    return {winner: heat[winner]}


def skipped_share(model: Model, sentences: list[str]) -> float:
    """The most of the GEMMs' work that goalsum's last layer leaves out, and no peer's does."""
    plan, config = model.plan(sentences), model.encoder.config
    repeated = 1 - sum(map(len, plan.parts)) / plan.tokens()
    after_attention = config.hidden_size + 2 * config.intermediate_size
    of_layer = after_attention / (3 * config.hidden_size + after_attention)
    return float(repeated * of_layer / config.num_hidden_layers)


def root_mean_square(one: Tensor, other: Tensor) -> float:
    return float((one - other).square().mean().sqrt())


def compare(setting: Setting) -> list[Row]:
    model, sentences = Model(setting.exported), setting.sentences
    thesis = ("--precision", "f32", "--stride", THESIS_STRIDE)

    def best_onnx(precision: str) -> dict[str, Contender[list[str]]]:
        return best(setting, model, onnx_encoder.set_ups(model.encoder, precision, setting.scratch))

    contenders = {
        "goalsum f32": command(setting, "--precision", "f32"),
        **best_onnx("f32"),
        "goalsum int8": command(setting),
        **best_onnx("int8"),
        "goalsum f32, stride 5": command(setting, *thesis),
        "Python reference, stride 5": reference(Model(setting.exported, THESIS_STRIDE)),
        "goalsum, no overlap": command(setting, "--stride", "100%"),
        **best(setting, model, openvino_encoder.set_ups(model.encoder)),
    }
    runs = race(contenders, sentences[:WARM_UP_SENTENCES], sentences, setting.rounds)
    f32, onnx_f32, int8, onnx_int8, strided, python, apart, *openvino = runs

    def exact(ours: Timings, peer: Timings) -> str:
        return f"scores within {agreement(ours, peer, BOUNDS['f32']):.0e}"

    ours, theirs = (
        agreement(one, onnx_f32, INT8_BOUND, root_mean_square) for one in (int8, onnx_int8)
    )
    rounded = f"scores off f32's by {ours:.4f} RMS, the peer's by {theirs:.4f}"
    skipped = f"; the last layer skips up to {skipped_share(model, sentences):.1%} of the work"
    tokens = [
        Model(setting.exported, at).plan(sentences).tokens() for at in (None, THESIS_STRIDE, "100%")
    ]
    device = setting.goalsum.figures("info", *setting.flags())["device"]
    assert device["precision"] == "int8", "one contender stands for int8 and for the default"
    settings = f"int8, stride {model.stride}: {tokens[0]} tokens"
    f32_target = 1.0 if "AVX-512" in device["description"] else 1.2
    default_target = 5 if "VNNI" in device["description"] else 4
    rival = fastest([onnx_f32, *openvino])
    return [
        *(
            Row(
                "summarize, f32", f32, peer, f32_target if peer is rival else None, exact(f32, peer)
            )
            for peer in (onnx_f32, *openvino)
        ),
        Row("summarize, int8", int8, onnx_int8, 1.5, rounded + skipped),
        Row("summarize, f32, stride 5", strided, python, None, exact(strided, python)),
        Row(
            "summarize, default settings",
            int8,
            python,
            default_target,
            f"{settings}, against {tokens[1]}",
            like_for_like=False,
        ),
        Row(
            "summarize, no overlap",
            apart,
            python,
            note=f"--stride 100%: {tokens[2]} tokens",
            like_for_like=False,
        ),
    ]
