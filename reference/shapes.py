"""Writes a model of seeded random weights in a real encoder's shape, for use with no network."""

import argparse
import tempfile
from pathlib import Path

import torch
import transformers

from . import synthetic

# Width and layers. Both have 12 heads.
SHAPES = {"minilm": (384, 6), "bert-base": (768, 12)}


def write_encoder(folder: Path, hidden: int, layers: int) -> Path:
    """With the tiny encoder's tokenizer."""
    synthetic.write_tiny_encoder(folder)
    config = transformers.BertConfig(
        hidden_size=hidden, num_hidden_layers=layers, intermediate_size=4 * hidden
    )
    encoder = transformers.BertModel(config, add_pooling_layer=False)
    # BERT starts with zero biases and unit norms, which would hide faults.
    with torch.no_grad():
        for parameter in encoder.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.02)
    encoder.save_pretrained(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("out", type=Path, help="the model's folder")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        encoder = write_encoder(Path(temporary), *SHAPES[args.shape])
        synthetic.write_model(args.out, str(encoder), "mean")


if __name__ == "__main__":
    main()
