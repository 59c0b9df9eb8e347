"""Writes a seeded, random BART that needs no network, and meetings of random words."""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from .. import synthetic


def write_checkpoint(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = ByteLevelBPETokenizer()
    # No multiple of 8, so that goalsum has to fill its vocabulary up.
    tokenizer.train_from_iterator(
        [" ".join(synthetic.sample_words())],
        vocab_size=405,
        show_progress=False,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>"],
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    config = transformers.BartConfig(
        vocab_size=tokenizer.get_vocab_size(),
        d_model=64,
        max_position_embeddings=128,
        encoder_layers=2,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=1,
        encoder_ffn_dim=96,
        decoder_ffn_dim=128,
    )
    torch.manual_seed(0)
    model: Any = transformers.BartForConditionalGeneration(config)
    # As BART starts, it attends evenly and repeats its last token, which would hide faults.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.2)
        # So that some beams end early, and others at the limit.
        model.final_logits_bias[0, config.eos_token_id] = 2.5
    model.generation_config.update(
        num_beams=4,
        min_length=6,
        max_length=24,
        length_penalty=2.0,
        no_repeat_ngram_size=3,
        early_stopping=True,
        forced_bos_token_id=config.bos_token_id,
    )
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    return folder


def write_meeting(path: Path, spans: list[int]) -> Path:
    """A meeting in QMSum's format, with a query about the first so many turns for each span."""
    draw, words = random.Random(0), synthetic.sample_words()

    def phrase(least: int, most: int) -> str:
        return " ".join(draw.choices(words, k=draw.randint(least, most)))

    turns = [{"speaker": draw.choice("ABC"), "content": phrase(3, 9)} for _ in range(max(spans))]
    queries = [
        {"query": phrase(2, 6), "answer": phrase(3, 9), "relevant_text_span": [[0, span - 1]]}
        for span in spans
    ]
    path.write_text(json.dumps({"meeting_transcripts": turns, "specific_query_list": queries}))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_checkpoint(parser.parse_args().folder)


if __name__ == "__main__":
    main()
