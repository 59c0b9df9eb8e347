#!/usr/bin/env python3
"""Copies a model with its adapters at a lower rank: scripts/shrink_adapter.py MODEL OUT RANK

Each adapter keeps its largest singular values, which is the nearest matrix of that rank.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

ADAPTER = "adapter.safetensors"


def shrink(tensors: dict[str, np.ndarray], rank: int) -> None:
    for linear in [name.removesuffix(".lora_A") for name in tensors if name.endswith(".lora_A")]:
        down, up = tensors[f"{linear}.lora_A"], tensors[f"{linear}.lora_B"]
        left, values, right = np.linalg.svd(up.astype(np.float32) @ down, full_matrices=False)
        # Both factors get a like size, so that training can go on.
        roots = np.sqrt(values[:rank])
        tensors[f"{linear}.lora_A"] = (roots[:, None] * right[:rank]).astype(down.dtype, order="C")
        tensors[f"{linear}.lora_B"] = (left[:, :rank] * roots).astype(up.dtype, order="C")


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    model, out, rank = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    tensors = load_file(model / ADAPTER)
    shrink(tensors, rank)
    out.mkdir(parents=True, exist_ok=True)
    save_file(tensors, out / ADAPTER, {"format": "pt"})
    for name in ["model.json", "heads.safetensors"]:
        shutil.copy(model / name, out)


if __name__ == "__main__":
    main()
