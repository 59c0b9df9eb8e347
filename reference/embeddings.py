"""Compares goalsum's sentence embeddings with transformers', number by number."""

import json
import tempfile
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file

from . import engine
from .model import load_encoder

BOUNDS = {"f32": 1e-4, "f16": 1e-2}
TEXTS = [
    "End poverty.",
    "We built wells for 40 villages in Côte d'Ivoire.",
    "Supplier audits found no child labour, and 3.5% less waste.",
    "Wir senkten den CO2-Ausstoß. 当社は水の使用量を減らしました。",
    # Long enough to reach every bucket of a relative bias.
    " ".join(engine.SAMPLE_REPORT.read_text(encoding="utf-8").split()[:120]),
]


def write_probe(folder: Path, encoder: str, hidden: int, scale: float) -> Path:
    """The checkpoint as it is, under heads whose logits are the embedding over `scale`."""
    folder.mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        local = Path(encoder, name).absolute()
        (folder / name).symlink_to(local if local.exists() else hf_hub_download(encoder, name))
    heads = {"weight": torch.eye(hidden) / scale, "bias": torch.zeros(hidden)}
    save_file(heads, folder / "heads.safetensors")
    manifest = {
        "labels": [f"column {nth}" for nth in range(hidden)],
        "pooling": "mean",
        "max_tokens": 512,
        "stride": "100%",
        "thresholds": [0.5] * hidden,
        "alignments": ["center"] * hidden,
    }
    (folder / "model.json").write_text(json.dumps(manifest))
    return folder


def main() -> None:
    parser = engine.command_line(__doc__)
    parser.add_argument(
        "--encoder",
        default="sentence-transformers/all-mpnet-base-v2",
        help="a hub name or a folder",
    )
    args = parser.parse_args()
    precision = "f32" if args.device == "cpu" else "f16"

    encoder = load_encoder(args.encoder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(args.encoder)
    tokens = [tokenizer(text, return_tensors="pt")["input_ids"] for text in TEXTS]
    with torch.inference_mode():
        expected = torch.cat([encoder(ids).last_hidden_state.mean(1) for ids in tokens])

    # RoBERTa has a few numbers so large that a sigmoid would lose them.
    scale = float(expected.abs().max())
    with tempfile.TemporaryDirectory() as temporary:
        model = write_probe(Path(temporary, "probe"), args.encoder, expected.shape[1], scale)
        flags = ("--model", model, "--device", args.device, "--precision", precision)
        scores = engine.Goalsum(args.goalsum).score_alone(TEXTS, *flags)

    difference = engine.largest_difference(scores.logit() * scale, expected)
    print(f"texts of {[ids.shape[1] for ids in tokens]} tokens, up to {scale:.2f}")
    print(f"largest difference in {precision}: {difference:.2e} (bound {BOUNDS[precision]:.0e})")
    if difference > BOUNDS[precision]:
        raise SystemExit("goalsum and transformers disagree")


if __name__ == "__main__":
    main()
