"""BERT for OpenVINO in f32, built from the operators that its CPU plugin fuses.

OpenVINO is optional, since it is large: `reference/peers/requirements.txt` says how to add it.
"""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from .onnx_encoder import Encode, Window

IS_INSTALLED = find_spec("openvino") is not None
if IS_INSTALLED:
    import openvino
    from openvino import opset13 as ops

type Node = Any


class Graph:
    """Each method adds nodes, and returns their output."""

    def __init__(self, encoder: transformers.BertModel) -> None:
        self.config, self.tensors = encoder.config, encoder.state_dict()

    def constant(self, name: str) -> Node:
        return ops.constant(self.tensors[name].numpy())

    def linear(self, block: str, x: Node) -> Node:
        product = ops.matmul(x, self.constant(f"{block}.weight"), False, True)
        return ops.add(product, self.constant(f"{block}.bias"))

    def norm(self, block: str, x: Node) -> Node:
        x = ops.mvn(x, np.array([2]), True, self.config.layer_norm_eps, "inside_sqrt")
        scaled = ops.multiply(x, self.constant(f"{block}.LayerNorm.weight"))
        return ops.add(scaled, self.constant(f"{block}.LayerNorm.bias"))

    def attend(self, block: str, x: Node) -> Node:
        split = np.array([0, 0, self.config.num_attention_heads, -1])
        swap = np.array([0, 2, 1, 3])
        parts = (self.linear(f"{block}.{part}", x) for part in ("query", "key", "value"))
        heads = (ops.transpose(ops.reshape(part, split, True), swap) for part in parts)
        mixed = ops.transpose(ops.scaled_dot_product_attention(*heads), swap)
        return ops.reshape(mixed, np.array([0, 0, self.config.hidden_size]), True)

    def output(self, block: str, x: Node, residual: Node) -> Node:
        return self.norm(block, ops.add(self.linear(f"{block}.dense", x), residual))

    def layer(self, block: str, x: Node) -> Node:
        x = self.output(f"{block}.attention.output", self.attend(f"{block}.attention.self", x), x)
        wide = ops.gelu(self.linear(f"{block}.intermediate.dense", x), "erf")
        return self.output(f"{block}.output", wide, x)

    def model(self) -> Any:
        kinds = ("word", "token_type", "position")
        inputs = [ops.parameter([1, -1], np.int32) for _ in kinds]
        tables = (self.constant(f"embeddings.{kind}_embeddings.weight") for kind in kinds)
        words, segments, positions = map(ops.gather, tables, inputs, [0] * len(kinds))
        x = self.norm("embeddings", ops.add(ops.add(words, segments), positions))
        for layer in range(self.config.num_hidden_layers):
            x = self.layer(f"encoder.layer.{layer}", x)
        return openvino.Model([x], inputs)


def start(model: Any, threads: int, windows_at_once: int) -> Encode:
    # Left to itself, it takes bf16 where the processor has that.
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": str(windows_at_once),
    }
    compiled = openvino.Core().compile_model(model, "CPU", settings)
    pool = ThreadPoolExecutor(windows_at_once)
    idle: SimpleQueue[Any] = SimpleQueue()
    for _ in range(windows_at_once):
        idle.put(compiled.create_infer_request())

    def encode(window: Window) -> Tensor:
        request, rows = idle.get(), (*window, torch.arange(len(window[0])))
        try:
            return torch.from_numpy(request.infer([row[None].int().numpy() for row in rows])[0][0])
        finally:
            idle.put(request)

    return lambda windows: list(pool.map(encode, windows))


def set_ups(encoder: transformers.BertModel) -> dict[str, Encode]:
    """With the cores sharing a window or taking one each. None, without OpenVINO."""
    if not IS_INSTALLED:
        return {}
    cores, model = torch.get_num_threads(), Graph(encoder).model()
    return {
        "OpenVINO f32 (all cores on a window)": start(model, cores, 1),
        "OpenVINO f32 (a window a core)": start(model, cores, cores),
    }
