//! A seeded, random BART whose tokens are words, and a meeting to ask it about.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::model::{save_random, words, write_cross_encoder, write_reader};
use super::{Outcome, Sandbox};

/// The flags that keep every model local.
pub const ENCODERS: &str = "--encoder model --query-encoder model";

/// What each turn is about, what is asked of it, and the answer.
pub const TOPICS: [(&str, &str); 4] = [
    ("water wells", "we built wells for villages"),
    ("solar energy", "cut emissions by half"),
    ("fair pay", "jobs for women and justice"),
    ("water waste", "oceans and food"),
];

const MARKERS: [&str; 4] = ["<s>", "<pad>", "</s>", "<unk>"];
const WIDTH: usize = 32;
const WIDE: usize = 48;
const POSITIONS: usize = 64;

impl Sandbox {
    /// Also `bart/`, and `meeting.json` with two turns and a query for each of [`TOPICS`].
    pub fn with_bart() -> Self {
        let sandbox = Self::new();
        write(&sandbox.path("bart"));
        let turns = TOPICS.iter().flat_map(|(topic, answer)| {
            [json!({"speaker": "A", "content": topic}), json!({"speaker": "B", "content": answer})]
        });
        let queries = TOPICS.iter().enumerate().map(|(nth, (query, answer))| {
            json!({"query": query, "answer": answer, "answer_words": answer,
                "relevant_text_span": [[2 * nth, 2 * nth + 1]]})
        });
        let meeting = json!({"meeting_transcripts": turns.collect::<Value>(),
            "specific_query_list": queries.collect::<Value>()});
        sandbox.write("meeting.json", meeting.to_string());
        sandbox
    }

    /// Also `tuned/`, which has learned the answers and is checked by `reader/` and `judge/`, and
    /// two more queries, which the meeting does not answer.
    pub fn with_grounded_bart(entails: bool) -> Self {
        let sandbox = Self::with_bart();
        write_cross_encoder(&sandbox.path("judge"), entails);
        let mut meeting: Value = serde_json::from_str(&sandbox.read("meeting.json")).unwrap();
        meeting["unanswered_query_list"] =
            json!([{"query": "forests climate"}, {"query": "schools poverty"}]);
        sandbox.write("meeting.json", meeting.to_string());
        write_reader(&sandbox.path("squad"), pieces().len());
        let reading = "--from squad --model bart --out reader --epochs 100 --rate 5e-3";
        sandbox.goalsum(&format!("train-reader meeting.json {reading}")).succeeds();
        let recipe = "--tune decoder --history off --epochs 40 --batch 4 --rate 1e-2 --beams 1";
        for command in [
            format!("train --model bart --out tuned {recipe}"),
            "tune --model tuned --reader reader --reranker judge --entailment judge".into(),
        ] {
            sandbox.goalsum(&format!("{command} {ENCODERS} --meetings meeting.json")).succeeds();
        }
        sandbox
    }
}

pub fn text(ids: &[u32]) -> String {
    let pieces = pieces();
    ids.iter().map(|&id| pieces[id as usize]).collect::<Vec<_>>().join(" ")
}

fn pieces() -> Vec<&'static str> {
    MARKERS.into_iter().chain(["A", "B", ":", "."]).chain(words()).collect()
}

fn write(folder: &Path) {
    std::fs::create_dir_all(folder).unwrap();
    let save = |name, json: Value| std::fs::write(folder.join(name), json.to_string()).unwrap();
    let pieces = pieces();
    let added = MARKERS.iter().enumerate().map(|(id, content)| {
        json!({"id": id, "content": content, "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false})
    });
    let ids: Map<_, _> =
        pieces.iter().enumerate().map(|(id, &it)| (it.into(), id.into())).collect();
    let tokenizer = json!({"added_tokens": added.collect::<Value>(), "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "unk_token": "<unk>", "vocab": ids}});
    save("tokenizer.json", tokenizer);
    let config = json!({
        "model_type": "bart", "vocab_size": pieces.len(), "d_model": WIDTH,
        "max_position_embeddings": POSITIONS,
        "encoder_layers": 1, "encoder_attention_heads": 1, "encoder_ffn_dim": WIDE,
        "decoder_layers": 2, "decoder_attention_heads": 1, "decoder_ffn_dim": WIDE,
        "num_beams": 2, "min_length": 4, "max_length": 10, "no_repeat_ngram_size": 2,
        "forced_bos_token_id": 0, "forced_eos_token_id": 2,
    });
    save("config.json", config);

    let mut tensors = vec![("model.shared.weight".to_owned(), vec![pieces.len(), WIDTH])];
    for (side, layers) in [("encoder", 1), ("decoder", 2)] {
        tensors.push((format!("model.{side}.embed_positions.weight"), vec![POSITIONS + 2, WIDTH]));
        let mut blocks = vec![("layernorm_embedding".to_owned(), vec![WIDTH])];
        for layer in 0..layers {
            let mut add = |name: &str, shape: &[usize]| {
                blocks.push((format!("layers.{layer}.{name}"), shape.into()))
            };
            for attention in &["self_attn", "encoder_attn"][..if side == "encoder" { 1 } else { 2 }]
            {
                for linear in ["q", "k", "v", "out"] {
                    add(&format!("{attention}.{linear}_proj"), &[WIDTH, WIDTH]);
                }
                add(&format!("{attention}_layer_norm"), &[WIDTH]);
            }
            add("fc1", &[WIDE, WIDTH]);
            add("fc2", &[WIDTH, WIDE]);
            add("final_layer_norm", &[WIDTH]);
        }
        for (name, shape) in blocks {
            tensors.push((format!("model.{side}.{name}.bias"), vec![shape[0]]));
            tensors.push((format!("model.{side}.{name}.weight"), shape));
        }
    }
    let spread = |name: &str| {
        if name.contains("norm") && name.ends_with("weight") { (1.0, 0.2) } else { (0.0, 0.7) }
    };
    save_random(
        &folder.join("model.safetensors"),
        &tensors,
        spread,
        &mut fastrand::Rng::with_seed(1),
    );
}
