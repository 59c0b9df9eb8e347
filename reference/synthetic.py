"""Seeded stand-ins for the checks: small encoders, random heads, and a corpus of random labels."""

import csv
import json
import random
import re
import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer

from .engine import SAMPLE_REPORT
from .model import Model, load_encoder
from .windows import DISTANCES

GOALS = 17
CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
FAIRSEQ_MARKERS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def sample_words() -> list[str]:
    return re.findall("[a-z]+", SAMPLE_REPORT.read_text(encoding="utf-8").lower())


def random_sentences(count: int, seed: int) -> list[str]:
    """Words of the sample report, in sentences of uneven lengths."""
    draw, words = random.Random(seed), sample_words()
    return [" ".join(draw.choices(words, k=draw.randint(1, 40))) + "." for _ in range(count)]


def word_pieces(*first: str) -> Any:
    pieces = {*sample_words(), *CHARACTERS, *(f"##{character}" for character in CHARACTERS)}
    vocabulary = [*first, "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(pieces)]
    return BertWordPieceTokenizer({piece: at for at, piece in enumerate(vocabulary)})


def byte_pairs() -> Any:
    """RoBERTa's kind, with added words as ClimateBERT has them."""
    tokenizer = ByteLevelBPETokenizer()
    text = [" ".join(sample_words())]
    tokenizer.train_from_iterator(text, 500, show_progress=False, special_tokens=FAIRSEQ_MARKERS)
    tokenizer.add_tokens(["CO2", "emissions"])
    return tokenizer


def unigrams() -> Any:
    """XLM-R's kind."""
    pieces = sorted({"▁", *CHARACTERS, *(f"▁{word}" for word in sample_words())})
    vocabulary = [(marker, 0.0) for marker in FAIRSEQ_MARKERS] + [(it, -5.0) for it in pieces]
    return transformers.XLMRobertaTokenizer(vocab=vocabulary).backend_tokenizer


FAIRSEQ = {"max_position_embeddings": 514, "pad_token_id": 1, "layer_norm_eps": 1e-5}
# Each with its `model_type`, its tokenizer, and the fields in which it differs from BERT.
TINY: dict[str, tuple[str, Callable[[], Any], dict[str, Any]]] = {
    "tiny": ("bert", word_pieces, {}),
    "tiny-distilbert": ("distilbert", word_pieces, {"hidden_dim": 128}),
    # MPNet's vocabulary has BERT's markers too.
    "tiny-mpnet": ("mpnet", lambda: word_pieces(*FAIRSEQ_MARKERS[:3]), FAIRSEQ),
    "tiny-roberta": ("roberta", byte_pairs, FAIRSEQ | {"type_vocab_size": 1}),
    "tiny-xlm-roberta": ("xlm-roberta", unigrams, FAIRSEQ | {"type_vocab_size": 1}),
    "tiny-multilingual": ("bert", unigrams, {"pad_token_id": 1}),
}


def write_tiny_encoder(folder: Path, name: str = "tiny") -> Path:
    """One of `TINY`: a random two-layer encoder that needs no network."""
    model_type, make_tokenizer, fields = TINY[name]
    tokenizer = make_tokenizer()
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
        **fields,
    )
    torch.manual_seed(0)
    encoder = transformers.AutoModel.from_config(config)
    encoder.pooler = None
    # BERT starts with zero biases, unit norms and near-uniform attention, which would hide faults.
    with torch.no_grad():
        for parameter in encoder.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
    transformers.logging.disable_progress_bar()
    encoder.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    if name == "tiny-multilingual":
        # As the multilingual MiniLM does, or transformers would take it for BERT's.
        (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "TokenizersBackend"}')
    return folder


def write_model(folder: Path, encoder: str, pooling: str) -> Path:
    """An exported model of random heads over one of `TINY`, a folder or a hub name."""
    if encoder in TINY:
        write_tiny_encoder(folder, encoder)
    else:
        load_encoder(encoder).save_pretrained(folder)
        local = Path(encoder) / "tokenizer.json"
        load = Tokenizer.from_file if local.exists() else Tokenizer.from_pretrained
        load(str(local) if local.exists() else encoder).save(str(folder / "tokenizer.json"))
    manifest = {
        "pooling": pooling,
        # Short enough for the tiny model that the sample report has sentences to cut.
        "max_tokens": 32 if encoder == "tiny" else 512,
        "stride": "50%",
        "thresholds": [0.5] * GOALS,
        "alignments": [list(DISTANCES)[goal % len(DISTANCES)] for goal in range(GOALS)],
    }
    (folder / "model.json").write_text(json.dumps(manifest))
    hidden = transformers.AutoConfig.from_pretrained(folder).hidden_size
    weight = torch.randn(GOALS, hidden, generator=torch.Generator().manual_seed(0))
    save_file({"weight": weight, "bias": torch.zeros(GOALS)}, folder / "heads.safetensors")
    save_file(spread_heads(Model(folder, stride="100%")), folder / "heads.safetensors")
    return folder


def spread_heads(model: Model) -> dict[str, torch.Tensor]:
    """The heads, scaled to standard logits: flat or saturated scores would hide errors."""
    lines = SAMPLE_REPORT.read_text(encoding="utf-8").split(". ")
    windows = model.plan(lines[:20]).contents()
    vectors = torch.cat([model.pool(window, model.encode(window)) for window in windows])
    weight = model.weight / (vectors @ model.weight.T).std(0)[:, None]
    return {"weight": weight, "bias": -(weight @ vectors.mean(0))}


def write_corpus(folder: Path, sentences: list[str]) -> Path:
    """A split corpus of these sentences under random labels, with a token validation part."""
    draw = random.Random(0)
    for part, rows in {"train": sentences, "validation": sentences[:8]}.items():
        (folder / part).mkdir(parents=True)
        with (folder / part / "random.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["sentence", *range(1, GOALS + 1)])
            for sentence in rows:
                table.writerow([sentence, *(int(draw.random() < 0.2) for _ in range(GOALS))])
    return folder
