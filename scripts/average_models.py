#!/usr/bin/env python3
"""Averages stages of one model, at a given rank: scripts/average_models.py OUT RANK MODEL...

Each adapter keeps its largest singular values, which is the nearest matrix of that rank. So with
one model, it only lowers the rank. The settings are the last model's.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

type Tensors = dict[str, np.ndarray]


def average(models: list[Tensors], rank: int) -> Tensors:
    mean = {}
    for name in models[0]:
        linear, _, kind = name.rpartition(".")
        if kind == "lora_A":
            products = [it[f"{linear}.lora_B"].astype(np.float32) @ it[name] for it in models]
            left, values, right = np.linalg.svd(np.mean(products, axis=0), full_matrices=False)
            # Both factors get a like size, so that training can go on.
            roots = np.sqrt(values[:rank])
            mean[name] = roots[:, None] * right[:rank]
            mean[f"{linear}.lora_B"] = left[:, :rank] * roots
        elif kind != "lora_B":
            mean[name] = np.mean([it[name] for it in models], axis=0, dtype=np.float32)
    return {name: values.astype(np.float16, order="C") for name, values in mean.items()}


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    out, rank, models = Path(sys.argv[1]), int(sys.argv[2]), [*map(Path, sys.argv[3:])]
    out.mkdir(parents=True, exist_ok=True)
    for file in ["adapter.safetensors", "heads.safetensors"]:
        mean = average([load_file(model / file) for model in models], rank)
        save_file(mean, out / file, {"format": "pt"})
    shutil.copy(models[-1] / "model.json", out)


if __name__ == "__main__":
    main()
