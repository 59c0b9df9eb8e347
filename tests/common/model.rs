//! A seeded, random BERT in the layout of `goalsum export`, written without the crate's help.

use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, Value, json};

pub const GOALS: usize = 17;
pub const THRESHOLD: f32 = 0.5;
pub const MAX_TOKENS: usize = 64;

const HIDDEN: usize = 64;
const WIDE: usize = 128;
const LAYERS: usize = 2;
const MARKERS: [&str; 4] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"];

/// The words that are one token each. Any other is spelled out.
pub fn words() -> Vec<&'static str> {
    "we and built wells for villages cut waste water emissions by half solar energy schools women \
     health forests oceans cities jobs fair pay food poverty climate partners justice"
        .split(' ')
        .collect()
}

pub fn write(folder: &Path, seed: u64) {
    std::fs::create_dir_all(folder).unwrap();
    let save = |name, json: Value| std::fs::write(folder.join(name), json.to_string()).unwrap();
    let pieces = pieces();
    save("tokenizer.json", tokenizer(&pieces));
    save("config.json", config("bert", pieces.len()));
    let alignments = ["center", "top", "bottom"].into_iter().cycle().take(GOALS);
    let manifest = json!({
        "pooling": "mean",
        "max_tokens": MAX_TOKENS,
        "stride": "50%",
        "thresholds": vec![THRESHOLD; GOALS],
        "alignments": alignments.collect::<Vec<_>>(),
    });
    save("model.json", manifest);

    let mut random = fastrand::Rng::with_seed(seed);
    let heads = [("weight".into(), vec![GOALS, HIDDEN]), ("bias".into(), vec![GOALS])];
    save_random(
        &folder.join("model.safetensors"),
        &encoder(pieces.len()),
        middle_and_spread,
        &mut random,
    );
    save_random(&folder.join("heads.safetensors"), &heads, middle_and_spread, &mut random);
}

/// A cross-encoder that takes every pair for a match, or none.
pub fn write_cross_encoder(folder: &Path, matches: bool) {
    write(folder, 0);
    let mut tensors = encoder(pieces().len());
    for (name, rows) in [("pooler.dense", HIDDEN), ("classifier", 1)] {
        tensors.push((format!("{name}.weight"), vec![rows, HIDDEN]));
        tensors.push((format!("{name}.bias"), vec![rows]));
    }
    let values: fn(&str) -> (f32, f32) = match matches {
        true => |name| (if name == "classifier.bias" { 9.0 } else { 0.0 }, 0.0),
        false => |name| (if name == "classifier.bias" { -9.0 } else { 0.0 }, 0.0),
    };
    save_random(&folder.join("model.safetensors"), &tensors, values, &mut fastrand::Rng::new());
}

/// A RoBERTa for question answering, which has no tokenizer of its own.
pub fn write_reader(folder: &Path, vocabulary: usize) {
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(folder.join("config.json"), config("roberta", vocabulary).to_string()).unwrap();
    let mut tensors = encoder(vocabulary);
    tensors.push(("qa_outputs.weight".into(), vec![2, HIDDEN]));
    tensors.push(("qa_outputs.bias".into(), vec![2]));
    let mut random = fastrand::Rng::with_seed(0);
    save_random(&folder.join("model.safetensors"), &tensors, middle_and_spread, &mut random);
}

/// Gives the model in `folder` random heads for the kinds of statement and the targets too.
pub fn add_details(folder: &Path) {
    let path = folder.join("model.json");
    let mut manifest: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    manifest["format_version"] = 2.into();
    manifest["details"] = json!({"statements": true, "targets": true});
    std::fs::write(path, manifest.to_string()).unwrap();
    let rows = GOALS + 4 + 169;
    let heads = [("weight".into(), vec![rows, HIDDEN]), ("bias".into(), vec![rows])];
    let mut random = fastrand::Rng::with_seed(0);
    save_random(&folder.join("heads.safetensors"), &heads, middle_and_spread, &mut random);
}

fn config(family: &str, vocabulary: usize) -> Value {
    json!({
        "model_type": family,
        "vocab_size": vocabulary,
        "hidden_size": HIDDEN,
        "intermediate_size": WIDE,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "max_position_embeddings": 512,
    })
}

fn pieces() -> Vec<String> {
    let characters = ('!'..='~').flat_map(|c| [c.to_string(), format!("##{c}")]);
    MARKERS.into_iter().chain(words()).map(String::from).chain(characters).collect()
}

fn tokenizer(pieces: &[String]) -> Value {
    let markers = MARKERS.iter().enumerate().map(|(id, content)| {
        json!({"id": id, "content": content, "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false})
    });
    let ids = pieces.iter().enumerate().map(|(id, piece)| (piece.clone(), id.into()));
    json!({
        "added_tokens": markers.collect::<Vec<_>>(),
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "lowercase": true,
            "handle_chinese_chars": true, "strip_accents": null},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": ids.collect::<Map<_, _>>()},
    })
}

/// The names and shapes of a `BertModel`'s tensors.
fn encoder(vocabulary: usize) -> Vec<(String, Vec<usize>)> {
    let mut blocks = vec![("embeddings.LayerNorm".to_owned(), vec![HIDDEN])];
    for layer in 0..LAYERS {
        let own = [
            ("attention.self.query", vec![HIDDEN, HIDDEN]),
            ("attention.self.key", vec![HIDDEN, HIDDEN]),
            ("attention.self.value", vec![HIDDEN, HIDDEN]),
            ("attention.output.dense", vec![HIDDEN, HIDDEN]),
            ("attention.output.LayerNorm", vec![HIDDEN]),
            ("intermediate.dense", vec![WIDE, HIDDEN]),
            ("output.dense", vec![HIDDEN, WIDE]),
            ("output.LayerNorm", vec![HIDDEN]),
        ];
        blocks.extend(own.map(|(name, shape)| (format!("encoder.layer.{layer}.{name}"), shape)));
    }
    let tables = [("word", vocabulary), ("position", 512), ("token_type", 2)]
        .map(|(name, rows)| (format!("embeddings.{name}_embeddings.weight"), vec![rows, HIDDEN]));
    let weights_and_biases = blocks.into_iter().flat_map(|(name, shape)| {
        [(format!("{name}.bias"), vec![shape[0]]), (format!("{name}.weight"), shape)]
    });
    weights_and_biases.chain(tables).collect()
}

/// Such that scores fall on both sides of the threshold and depend on context.
fn middle_and_spread(name: &str) -> (f32, f32) {
    match name {
        "bias" => (-0.7, 0.5),
        name if name.ends_with("LayerNorm.weight") => (1.0, 0.2),
        name if name.contains("word_embeddings") => (0.0, 1.2),
        _ => (0.0, 0.3),
    }
}

pub fn save_random(
    path: &Path,
    tensors: &[(String, Vec<usize>)],
    middle_and_spread: fn(&str) -> (f32, f32),
    random: &mut fastrand::Rng,
) {
    let fill = |(name, shape): &(String, Vec<usize>)| -> Vec<f32> {
        let (middle, spread) = middle_and_spread(name);
        (0..shape.iter().product()).map(|_| middle + spread * (random.f32() - 0.5)).collect()
    };
    let values: Vec<_> = tensors.iter().map(fill).collect();
    let views = tensors.iter().zip(&values).map(|((name, shape), values)| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
    });
    safetensors::serialize_to_file(views, None, path).unwrap();
}
