"""BERT for ONNX Runtime, written in its fused operators.

This is the graph that its transformer optimizer aims for. Building it outright means that no
fusion is lost to a change in how transformers' code is traced.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import onnxruntime
import torch
import transformers
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor

type Window = tuple[Tensor, Tensor]
"""Token ids and segment ids."""
type Encode = Callable[[list[Window]], list[Tensor]]

CONTRIB = "com.microsoft"


class Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, encoder: transformers.BertModel, attention: str) -> None:
        self.config, self.tensors, self.attention = encoder.config, encoder.state_dict(), attention
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | Tensor, **attributes: object) -> str:
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        domain, output = "" if operator == "MatMul" else CONTRIB, f"node{len(self.nodes)}"
        node = helper.make_node(operator, names, [output], output, domain=domain)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self.nodes.append(node)
        return output

    def constant(self, values: Tensor) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.contiguous().numpy(), name))
        return name

    def pair(self, block: str) -> tuple[Tensor, Tensor]:
        return self.tensors[f"{block}.weight"], self.tensors[f"{block}.bias"]

    def embeddings(self) -> str:
        kinds = ("word", "position", "token_type")
        tables = [self.tensors[f"embeddings.{kind}_embeddings.weight"] for kind in kinds]
        inputs = ("ids", "segments", *tables, *self.pair("embeddings.LayerNorm"))
        x = self.node("EmbedLayerNormalization", *inputs, epsilon=self.config.layer_norm_eps)
        self.nodes[-1].output.append("mask")  # Required, and of no use without padding.
        return x

    def attend(self, block: str, x: str) -> str:
        pairs = [self.pair(f"{block}.{part}") for part in ("query", "key", "value")]
        weights, biases = [weight.T for weight, _ in pairs], torch.cat([bias for _, bias in pairs])
        heads = self.config.num_attention_heads
        if self.attention == "Attention":
            return self.node("Attention", x, torch.cat(weights, 1), biases, num_heads=heads)
        projected = [self.node("MatMul", x, weight) for weight in weights]
        return self.node("MultiHeadAttention", *projected, biases, num_heads=heads)

    def output(self, block: str, x: str, residual: str) -> str:
        weight, bias = self.pair(f"{block}.dense")
        inputs = (
            self.node("MatMul", x, weight.T),
            residual,
            *self.pair(f"{block}.LayerNorm"),
            bias,
        )
        return self.node("SkipLayerNormalization", *inputs, epsilon=self.config.layer_norm_eps)

    def layer(self, block: str, x: str) -> str:
        x = self.output(f"{block}.attention.output", self.attend(f"{block}.attention.self", x), x)
        weight, bias = self.pair(f"{block}.intermediate.dense")
        wide = self.node("BiasGelu", self.node("MatMul", x, weight.T), bias)
        return self.output(f"{block}.output", wide, x)

    def model(self) -> onnx.ModelProto:
        x = self.embeddings()
        for layer in range(self.config.num_hidden_layers):
            x = self.layer(f"encoder.layer.{layer}", x)
        describe = helper.make_tensor_value_info
        inputs = [describe(name, TensorProto.INT32, [1, "tokens"]) for name in ("ids", "segments")]
        output = describe(x, TensorProto.FLOAT, [1, "tokens", self.config.hidden_size])
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def write(encoder: transformers.BertModel, attention: str, precision: str, path: Path) -> Path:
    model = Graph(encoder, attention).model()
    if precision == "f32":
        onnx.save(model, path)
        return path
    logging.getLogger().setLevel(logging.ERROR)  # The quantizer advises optimizing the graph first.
    quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        reduce_range=True,  # Without VNNI, 8-bit weights saturate. It costs no time.
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )
    return path


def start(path: Path, threads: int, windows_at_once: int) -> Encode:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    pool = ThreadPoolExecutor(windows_at_once)

    def encode(window: Window) -> Tensor:
        ids, segments = (row[None].int().numpy() for row in window)
        return torch.from_numpy(session.run(None, {"ids": ids, "segments": segments})[0][0])

    return lambda windows: list(pool.map(encode, windows))


def set_ups(encoder: transformers.BertModel, precision: str, folder: Path) -> dict[str, Encode]:
    """Either attention operator, with the cores sharing a window or taking one each."""
    cores, found = torch.get_num_threads(), {}
    for attention in ("Attention", "MultiHeadAttention"):
        path = write(encoder, attention, precision, folder / f"{attention}-{precision}.onnx")
        name = f"ONNX Runtime {precision} ({attention}"
        found[f"{name}, all cores on a window)"] = start(path, cores, 1)
        found[f"{name}, a window a core)"] = start(path, 1, cores)
    return found
