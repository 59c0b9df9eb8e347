"""The checkpoint in transformers, with its positions extended as the poster extends them."""

from pathlib import Path
from typing import Any

import torch
import transformers

POSITIONS = 2048
FIRST_POSITION = 2


def load(checkpoint: str | Path) -> Any:
    transformers.logging.disable_progress_bar()
    model: Any = transformers.BartForConditionalGeneration.from_pretrained(checkpoint)
    table = model.model.encoder.embed_positions
    unread, learned = table.weight.detach().tensor_split([FIRST_POSITION])
    copies = learned.repeat(POSITIONS // len(learned) + 1, 1)[:POSITIONS]
    table.weight = torch.nn.Parameter(torch.cat([unread, copies]))
    return model.eval()


def parts(name: str) -> list[str]:
    """What transformers calls the tensors that goalsum stacks into this one."""
    for fused in ("qkv", "kv"):
        if f".{fused}_proj." in name:
            return [f"model.{name}".replace(f".{fused}_proj.", f".{part}_proj.") for part in fused]
    return [f"model.{name}"]


def tuned_parameters(model: Any, tuned: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The parameters that goalsum's tuned tensors change, as differentiable functions of those."""
    changed: dict[str, torch.Tensor] = {}
    for name, tensor in tuned.items():
        if name.endswith(".lora_A"):
            continue
        if name.endswith(".lora_B"):
            names = parts(name.replace("lora_B", "weight"))
            base = torch.cat([model.get_parameter(part) for part in names])
            tensor = base + tensor @ tuned[name.replace("lora_B", "lora_A")]
        else:
            names = parts(name)
        if name == "shared.weight":
            tensor = tensor[: model.config.vocab_size]
        changed |= zip(names, tensor.chunk(len(names)), strict=True)
    return changed
