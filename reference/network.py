"""The trainable network in PyTorch: transformers' BERT, low-rank adapters, heads and loss."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from .heads import Heads


@dataclass(frozen=True)
class Batch:
    """Windows padded to one length, with their sentences' targets."""

    ids: Tensor
    segments: Tensor
    mask: Tensor | None
    """[windows, tokens]; `None` if nothing is padded, which lets attention take its fast path."""
    rows: Tensor
    """Where each real token is among the padded ones."""
    lengths: Tensor
    """Of each sentence."""
    sentences: list[int]
    """How many each window has."""
    targets: Tensor
    weights: Tensor

    @staticmethod
    def of(flat: dict[str, Any], device: str = "cpu") -> "Batch":
        """From the unpadded lists of a trace."""
        tensors = {name: torch.tensor(values, device=device) for name, values in flat.items()}
        windows, lengths = tensors["window_offsets"].diff(), tensors["sentence_offsets"].diff()
        mask = torch.arange(int(windows.max()), device=device) < windows[:, None]
        ids, segments = (
            nn.utils.rnn.pad_sequence(tensors[name].split(windows.tolist()), batch_first=True)
            for name in ("ids", "segments")
        )
        targets, weights = (
            tensors[name].float().view(len(lengths), -1) for name in ("targets", "weights")
        )
        rows = mask.flatten().nonzero()[:, 0]
        firsts = torch.searchsorted(tensors["sentence_offsets"], tensors["window_offsets"])
        sentences, padding = firsts.diff().tolist(), None if mask.all() else mask
        return Batch(ids, segments, padding, rows, lengths, sentences, targets, weights)


class Adapted(nn.Module):
    """`x W^T + b + (x A^T) B^T`."""

    def __init__(self, base: nn.Linear, down: nn.Parameter, up: nn.Parameter) -> None:
        super().__init__()
        self.base, self.down, self.up = base, down, up

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.base(x)
        return out + functional.linear(functional.linear(x, self.down), self.up)


# What a family's own model calls the parts of BERT's names, to be replaced in this order.
RENAMED = {
    "mpnet": {
        "self.query": "attn.q",
        "self.key": "attn.k",
        "self.value": "attn.v",
        "attention.output.dense": "attention.attn.o",
        "attention.output.LayerNorm": "attention.LayerNorm",
    },
    "distilbert": {
        "encoder.layer": "transformer.layer",
        "self.query": "q_lin",
        "self.key": "k_lin",
        "self.value": "v_lin",
        "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm",
        "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2",
        "output.LayerNorm": "output_layer_norm",
    },
}


def unfused(name: str, model_type: str) -> list[str]:
    """transformers' names. goalsum's `qkv` is its query, key and value, top to bottom."""
    fused = ["self.query", "self.key", "self.value"]
    parts = [name.replace("self.qkv", part) for part in fused] if "self.qkv" in name else [name]
    for bert, own in RENAMED.get(model_type, {}).items():
        parts = [part.replace(bert, own) for part in parts]
    return parts


class Network(nn.Module):
    """An encoder and heads, of which just the tensors in `initial` are trained."""

    def __init__(
        self,
        encoder: transformers.BertModel,
        pooling: str,
        initial: dict[str, Tensor],
        method: str = "simple",
    ) -> None:
        super().__init__()
        if getattr(encoder.config, "type_vocab_size", None) == 1:
            # goalsum trains a row for each of its two segments, from the checkpoint's one.
            table = encoder.embeddings.token_type_embeddings
            table.weight = nn.Parameter(table.weight.repeat(2, 1))
        self.encoder, self.pooling = encoder.requires_grad_(False), pooling
        own = {name: values for name, values in initial.items() if name.startswith("heads.")}
        self.heads = Heads(method, {name.removeprefix("heads."): own[name] for name in own})
        known = dict(encoder.named_parameters()) | dict(self.heads.named_parameters("heads"))
        self.trained: dict[str, list[nn.Parameter]] = {}
        """By goalsum's names, each as the parameters that make it up."""
        for name, values in initial.items():
            if name.endswith(".lora_A"):
                self.adapt(name.removesuffix(".lora_A"), initial)
            elif not name.endswith(".lora_B"):
                parts = [known[part] for part in unfused(name, encoder.config.model_type)]
                self.trained[name] = parts
                for parameter, rows in zip(parts, values.chunk(len(parts)), strict=True):
                    parameter.requires_grad_().data.copy_(rows)

    def adapt(self, linear: str, initial: dict[str, Tensor]) -> None:
        down_name, up_name = f"{linear}.lora_A", f"{linear}.lora_B"
        parts = unfused(linear, self.encoder.config.model_type)
        down = nn.Parameter(initial[down_name].clone())
        ups = [nn.Parameter(rows.clone()) for rows in initial[up_name].chunk(len(parts))]
        self.trained |= {down_name: [down], up_name: ups}
        for part, up in zip(parts, ups, strict=True):
            base = self.encoder.get_submodule(part)
            assert isinstance(base, nn.Linear), f"{part} cannot take an adapter"
            self.encoder.set_submodule(part, Adapted(base, down, up))

    def forward(self, batch: Batch) -> Tensor:
        """The method's loss, as a weighted sum."""
        hidden = self.encoder(batch.ids, batch.mask, token_type_ids=batch.segments)[0]
        tokens = hidden.flatten(0, 1)[batch.rows]
        if self.pooling == "cls":
            vectors = tokens[batch.lengths.cumsum(0) - batch.lengths]
        else:
            vectors = torch.segment_reduce(tokens, "mean", lengths=batch.lengths, unsafe=True)
        return self.heads.loss(vectors, batch.sentences, batch.targets, batch.weights)

    def gradients(self) -> dict[str, Tensor]:
        def gradient(parameter: nn.Parameter) -> Tensor:
            assert parameter.grad is not None, "every trained parameter reaches the loss"
            return parameter.grad.cpu()

        return {name: torch.cat([*map(gradient, parts)]) for name, parts in self.trained.items()}
