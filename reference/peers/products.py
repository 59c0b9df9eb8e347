"""Each of a layer's matrix products beside cuBLASLt, which PyTorch calls for a biased linear."""

from functools import partial

import torch

from ..model import load_encoder
from .encoder import Shape, bench, timed, write_model
from .race import Contender, Row, Setting, Trial, race

SHAPE = Shape(64, 512)
CALLS_BETWEEN_WAITS = 20


def compare(setting: Setting) -> list[Row]:
    folder = write_model(setting)
    config = load_encoder(folder).config
    hidden, wide = config.hidden_size, config.intermediate_size
    # By their names in `goalsum bench model`: inputs, then outputs.
    products = {
        "query, key, value": (hidden, 3 * hidden),
        "attention output": (hidden, hidden),
        "expand, GELU": (hidden, wide),
        "contract": (wide, hidden),
    }
    dtype = torch.float16 if setting.is_gpu else torch.float32
    random = partial(torch.randn, dtype=dtype, device=setting.device)
    library, rows = "cuBLASLt" if setting.is_gpu else "PyTorch's BLAS", SHAPE.windows * SHAPE.tokens

    def ours(name: str, _: None) -> Trial:
        operations = bench(setting, folder, SHAPE, "--precision", setting.precision)["operations"]
        [own] = [operation for operation in operations if operation["name"] == name]
        return Trial(own["seconds"] / own["calls"])

    def row(name: str, inputs: int, outputs: int) -> Row:
        operands = random(rows, inputs), random(outputs, inputs), random(outputs)
        linear = partial(torch.nn.functional.linear, *operands)
        contenders: dict[str, Contender[None]] = {
            "goalsum": partial(ours, name),
            library: timed(setting, linear, CALLS_BETWEEN_WAITS),
        }
        goalsum, peer = race(contenders, None, None, setting.rounds)
        note = "goalsum's includes any GELU or residual"
        return Row(f"{name}: {rows} x {inputs} x {outputs}", goalsum, peer, None, note)

    return [row(name, *sizes) for name, sizes in products.items()]
