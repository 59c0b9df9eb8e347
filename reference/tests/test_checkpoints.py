"""A checkpoint's own settings and the hub's cache, against transformers and huggingface_hub."""

import json
import shutil
from pathlib import Path
from typing import Any

import huggingface_hub
import pytest
import transformers
from tokenizers import Tokenizer

from .. import engine, synthetic
from ..bart import network, parity, tiny

TEXT = "Water for Émile's café, and SOLAR energy for 東京."
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def edit(path: Path, **fields: Any) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def bert_normalizer(lowercase: bool, strip_accents: bool | None) -> dict[str, Any]:
    fixed = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
    return fixed | {"lowercase": lowercase, "strip_accents": strip_accents}


def exported_ids(goalsum: engine.Goalsum, model: Path, out: Path) -> list[int]:
    """An export's `tokenizer.json` is the tokenizer that goalsum runs."""
    goalsum.run("export", "--model", model, "--out", out)
    tokenizer = Tokenizer.from_file(str(out / "tokenizer.json"))
    return list(tokenizer.encode(TEXT, add_special_tokens=False).ids)


def auto_ids(folder: Path) -> list[int]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return list(tokenizer(TEXT, add_special_tokens=False)["input_ids"])


@pytest.mark.parametrize(
    ("encoder", "normalizer"),
    [
        ("tiny", bert_normalizer(False, None)),
        ("tiny", bert_normalizer(True, False)),
        ("tiny", {"type": "NFKC"}),
        ("tiny-mpnet", bert_normalizer(False, True)),
    ],
)
def test_auto_tokenizer_gives_an_exports_ids(
    goalsum: engine.Goalsum, tmp_path: Path, encoder: str, normalizer: dict[str, Any]
) -> None:
    model = synthetic.write_model(tmp_path / "model", encoder, "mean")
    edit(model / "tokenizer.json", normalizer=normalizer)
    ours = exported_ids(goalsum, model, tmp_path / "out")
    assert auto_ids(tmp_path / "out") == ours
    (tmp_path / "out" / "tokenizer_config.json").unlink()
    assert auto_ids(tmp_path / "out") != ours


@pytest.mark.parametrize("settings", [{"do_lower_case": False}, {"strip_accents": False}])
def test_tokenizer_config_overrules_the_tokenizer_as_in_transformers(
    goalsum: engine.Goalsum, model: Path, tmp_path: Path, settings: dict[str, Any]
) -> None:
    changed = shutil.copytree(model, tmp_path / "changed")
    (changed / "tokenizer_config.json").write_text(json.dumps(settings))
    assert exported_ids(goalsum, changed, tmp_path / "out") == auto_ids(changed) != auto_ids(model)


def test_a_search_that_never_stops_early_gives_the_tokens_of_transformers(
    goalsum: engine.Goalsum, tmp_path: Path
) -> None:
    checkpoint = tiny.write_checkpoint(tmp_path / "bart")
    edit(
        checkpoint / "generation_config.json",
        early_stopping="never",
        eos_token_id=[2],
        num_beams=2,
        min_length=0,
    )
    meeting = tiny.write_meeting(tmp_path / "meeting.json", [*range(1, 9)])
    command = [goalsum.binary, "ask", meeting, "--precision", "f32", "--model", checkpoint]
    ours, model = parity.ask([*command], tmp_path / "trace"), network.load(checkpoint)
    assert ours.tokens == parity.generate(model, ours.sources, 8).tokens
    assert ours.tokens != parity.generate(model, ours.sources, 8, early_stopping=False).tokens


def test_goalsum_and_huggingface_hub_read_each_others_cache(
    goalsum: engine.Goalsum, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    theirs = huggingface_hub.hf_hub_download(MINILM, "tokenizer.json", cache_dir=tmp_path)
    goalsum.run("info", "--encoder", MINILM)
    assert Path(theirs).is_symlink()

    def cached(file: str) -> Path:
        download = huggingface_hub.hf_hub_download
        return Path(download(MINILM, file, cache_dir=tmp_path, local_files_only=True))

    assert cached("model.safetensors").parent == Path(theirs).parent
    assert json.loads(cached("1_Pooling/config.json").read_text())["pooling_mode_mean_tokens"]
    scanned = huggingface_hub.scan_cache_dir(tmp_path)
    assert [it.repo_id for it in scanned.repos] == [MINILM] and not scanned.warnings
