"""Each of a layer's GEMMs beside cuBLASLt, which PyTorch calls for a biased linear."""

from functools import partial

import torch

from ..model import load_encoder
from .encoder import Shape, bench, timed, write_model
from .race import Contender, Row, Setting, Timings, Trial, race

SHAPE = Shape(64, 512)
CALLS_BETWEEN_WAITS = 20


def compare(setting: Setting) -> list[Row]:
    folder = write_model(setting)
    config = load_encoder(folder).config
    hidden, wide = config.hidden_size, config.intermediate_size
    # By their names in `goalsum bench model`: inputs, then outputs.
    gemms = {
        "query, key, value": (hidden, 3 * hidden),
        "attention output": (hidden, hidden),
        "FFN up, GELU": (hidden, wide),
        "FFN down": (wide, hidden),
    }
    dtype = torch.float16 if setting.is_gpu else torch.float32
    random = partial(torch.randn, dtype=dtype, device=setting.device)
    library, rows = "cuBLASLt" if setting.is_gpu else "PyTorch's BLAS", SHAPE.windows * SHAPE.tokens

    profiles: list[dict[str, float]] = []

    def ours(_: None) -> Trial:
        figures = bench(setting, folder, SHAPE, "--precision", setting.precision)
        profiles.append(
            {one["name"]: one["seconds"] / one["calls"] for one in figures["operations"]}
        )
        return Trial(figures["seconds"])

    contenders: dict[str, Contender[None]] = {"goalsum's whole pass": ours}
    for name, (inputs, outputs) in gemms.items():
        operands = random(rows, inputs), random(outputs, inputs), random(outputs)
        linear = partial(torch.nn.functional.linear, *operands)
        contenders[name] = timed(setting, linear, CALLS_BETWEEN_WAITS)
    _, *peers = race(contenders, None, None, setting.rounds)

    def row(peer: Timings) -> Row:
        inputs, outputs = gemms[peer.name]
        goalsum = Timings(
            "goalsum", [profile[peer.name] for profile in profiles[-setting.rounds :]]
        )
        work = f"{peer.name}: {rows} x {inputs} x {outputs}"
        note = "goalsum's includes any GELU or residual"
        return Row(work, goalsum, Timings(library, peer.seconds), None, note)

    return [*map(row, peers)]
