//! A checkpoint's own settings are applied or refused: pooling, letter case and generation.

use serde_json::{Value, json};

use crate::common::bart::ENCODERS;
use crate::common::{Outcome, Sandbox, assert_contains, records};
use crate::hub::{COMMIT, Hub};
use crate::{TEXT, copy_encoder, edit};

const POOLING: &str = "encoder/1_Pooling/config.json";
const QUERY: &str = "summarize input.txt --query water --format jsonl --precision f32";

fn with_encoder() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_encoder(&sandbox, "encoder");
    sandbox.write("input.txt", TEXT);
    sandbox
}

fn modules(classes: &[&str]) -> String {
    let module = |(nth, class)| json!({"type": format!("sentence_transformers.models.{class}"), "path": format!("{nth}_{class}")});
    classes.iter().enumerate().map(module).collect::<Value>().to_string()
}

fn scores(jsonl: &str) -> Vec<f32> {
    records(jsonl).iter().map(|record| record.scores[0]).collect()
}

#[track_caller]
fn assert_close(found: &[f32], due: &[f32]) {
    let is_close = found.iter().zip(due).all(|(found, due)| (found - due).abs() < 1e-4);
    assert!(is_close && found.len() == due.len(), "{found:?}, not {due:?}");
}

#[test]
fn a_query_is_matched_by_the_encoders_own_pooling() {
    let sandbox = with_encoder();
    // A `sentence-bert` model scores by the same cosine, under the pooling of its manifest.
    let [mean, cls] = ["mean", "cls"].map(|pooling| {
        let manifest = json!({"method": "sentence-bert", "labels": ["water"], "pooling": pooling,
            "max_tokens": 64, "stride": 1, "thresholds": [0.5], "alignments": ["center"]});
        sandbox.write("model/model.json", manifest.to_string());
        let arguments = "summarize input.txt --model model --format jsonl --precision f32";
        scores(&sandbox.goalsum(arguments).succeeds())
    });
    assert!((mean[0] - cls[0]).abs() > 0.01);

    let query = |flags: &str| scores(&sandbox.goalsum(&format!("{QUERY} {flags}")).succeeds());
    assert_close(&query("--encoder encoder"), &mean);
    for (settings, due) in [
        (json!({"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true}), &mean),
        (json!({"pooling_mode": "cls"}), &cls),
        (json!({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}), &cls),
    ] {
        sandbox.write(POOLING, settings.to_string());
        assert_close(&query("--encoder encoder"), due);
    }
    sandbox.goalsum("export --model model --encoder encoder --out exported").succeeds();
    assert_close(&query("--model exported"), &cls);

    std::fs::rename(sandbox.path("encoder/1_Pooling"), sandbox.path("encoder/2_Pooling")).unwrap();
    sandbox.write("encoder/modules.json", modules(&["Transformer", "Normalize", "Pooling"]));
    let hub = Hub::serve(sandbox.path("encoder"), |_, reply| reply);
    hub.goalsum(&sandbox, "info --model model --encoder tiny/net").succeeds();
    assert_close(&query("--encoder tiny/net"), &cls);
}

#[test]
fn vectors_that_goalsum_cannot_make_are_refused_and_the_encoder_still_bears_heads() {
    let both = json!({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": true});
    let prompt = json!({"default_prompt_name": "query", "prompts": {"query": "query: "}});
    for (file, contents, cause) in [
        (POOLING, json!({"pooling_mode_max_tokens": true}).to_string(), "max_tokens"),
        (POOLING, both.to_string(), "1_Pooling/config.json: its pooling is"),
        ("encoder/modules.json", modules(&["Transformer", "Dense"]), "models.Dense"),
        ("encoder/config_sentence_transformers.json", prompt.to_string(), "default_prompt_name"),
    ] {
        let sandbox = with_encoder();
        sandbox.write(file, contents);
        assert_contains(&sandbox.goalsum(&format!("{QUERY} --encoder encoder")).fails(1), cause);
        assert_eq!(sandbox.score(TEXT, "--encoder encoder").len(), 2);
    }
}

#[test]
fn turns_are_picked_by_the_encoders_own_pooling() {
    let sandbox = Sandbox::with_bart();
    let turns = crate::common::sentences(40, 1).into_iter().map(|it| format!("A: {it}\n"));
    sandbox.write("long.txt", turns.collect::<String>());
    let ask = format!("ask long.txt --query water --model bart --max-tokens 64 {ENCODERS}");
    sandbox.write("model/1_Pooling/config.json", r#"{"pooling_mode": "max"}"#);
    assert_contains(&sandbox.goalsum(&ask).fails(1), "its pooling is [\"max\"]");
    sandbox.write("model/1_Pooling/config.json", r#"{"pooling_mode": "cls"}"#);
    sandbox.goalsum(&ask).succeeds();
}

fn set_normalizer(sandbox: &Sandbox, folder: &str, lowercase: bool, strip_accents: Value) {
    let normalizer = json!({"type": "BertNormalizer", "clean_text": true, "lowercase": lowercase,
        "handle_chinese_chars": true, "strip_accents": strip_accents});
    edit(sandbox, &format!("{folder}/tokenizer.json"), "normalizer", normalizer);
}

#[test]
fn letter_case_follows_the_files_beside_the_tokenizer() {
    let sandbox = with_encoder();
    let scores_under = |lowercase, strip_accents| {
        set_normalizer(&sandbox, "model", lowercase, strip_accents);
        sandbox.score(TEXT, "")
    };
    let (uncased, cased) = (scores_under(true, Value::Null), scores_under(false, Value::Null));
    let accented = scores_under(true, json!(false));
    assert!(uncased != cased && uncased != accented && cased != accented);

    let plain = json!({"do_lower_case": true, "tokenizer_class": "PreTrainedTokenizerFast"});
    for (lowercase, tokenizer, sentence, due) in [
        (true, json!({"do_lower_case": false}), false, &cased),
        (false, json!({"do_lower_case": true}), false, &uncased),
        (true, json!({"strip_accents": false}), false, &accented),
        (false, json!({"model_max_length": 512}), false, &cased),
        (false, plain, false, &cased),
        (false, json!({"do_lower_case": false}), true, &accented),
    ] {
        set_normalizer(&sandbox, "encoder", lowercase, Value::Null);
        sandbox.write("encoder/tokenizer_config.json", tokenizer.to_string());
        let settings = json!({"do_lower_case": sentence}).to_string();
        sandbox.write("encoder/sentence_bert_config.json", settings);
        assert_eq!(&sandbox.score(TEXT, "--encoder encoder"), due, "{tokenizer} {sentence}");
    }
}

#[test]
fn a_trained_model_keeps_the_letter_case_that_it_was_trained_with() {
    let sandbox = Sandbox::with_corpus(60, 10);
    copy_encoder(&sandbox, "encoder");
    sandbox.write("input.txt", TEXT);
    let score = |model: &str| {
        let arguments = format!("summarize input.txt --format jsonl --model {model}");
        records(&sandbox.goalsum(&arguments).succeeds())
    };
    sandbox.copy_released("goals", "released");
    let before = score("released --encoder encoder");
    sandbox.write("encoder/tokenizer_config.json", r#"{"do_lower_case": false}"#);
    assert_eq!(score("released --encoder encoder"), before);

    let flags = "--tune heads --epochs 1 --validate never";
    sandbox.goalsum(&format!("train corpus --encoder encoder --out cased {flags}")).succeeds();
    set_normalizer(&sandbox, "encoder", false, Value::Null);
    assert_eq!(score("cased --encoder model"), score("cased"));
    let manifest: Value = serde_json::from_str(&sandbox.read("cased/model.json")).unwrap();
    assert_eq!(manifest["members"][0]["encoder"]["normalizer"]["lowercase"], false);
}

fn ask(model: &str) -> String {
    format!("ask meeting.json --model {model} {ENCODERS}")
}

#[test]
fn answers_do_not_depend_on_what_python_has_cached() {
    let sandbox = Sandbox::with_bart();
    let by_config = sandbox.goalsum(&ask("bart")).succeeds();
    let settings = json!({"num_beams": 1, "min_length": 14, "max_length": 16}).to_string();
    sandbox.write("bart/generation_config.json", &settings);
    let due = sandbox.goalsum(&ask("bart")).succeeds();
    assert_ne!(due, by_config);

    let hub = Hub::serve(sandbox.path("bart"), |_, reply| reply);
    assert_eq!(hub.goalsum(&sandbox, &ask("tiny/net")).succeeds(), due);
    let cached = format!("hub/hub/models--tiny--net/snapshots/{COMMIT}/generation_config.json");
    assert_eq!(sandbox.read(&cached), settings);
    // As in a cache that holds all else.
    std::fs::remove_file(sandbox.path(&cached)).unwrap();
    assert_eq!(hub.goalsum(&sandbox, &ask("bart --bart tiny/net")).succeeds(), due);
}

#[test]
fn generation_settings_load_in_all_their_forms_or_are_refused_by_name() {
    let sandbox = Sandbox::with_bart();
    let under = |field: &str, value: Value| {
        let mut settings = json!({"num_beams": 2, "max_length": 10});
        settings[field] = value;
        sandbox.write("bart/generation_config.json", settings.to_string());
        sandbox.goalsum(&ask("bart"))
    };
    let due = under("eos_token_id", json!(2)).succeeds();
    assert_eq!(under("eos_token_id", json!([2])).succeeds(), due);
    assert_eq!(under("begin_suppress_tokens", json!([])).succeeds(), due);
    under("early_stopping", json!("never")).succeeds();
    for (field, value) in [
        ("sequence_bias", json!([[[5], -2.0]])),
        ("begin_suppress_tokens", json!([5])),
        ("exponential_decay_length_penalty", json!([4, 1.5])),
        ("renormalize_logits", json!(true)),
        ("eos_token_id", json!([2, 5])),
        ("early_stopping", json!("soon")),
    ] {
        assert_contains(&under(field, value).fails(1), &format!("generation_config.json: {field}"));
    }
}
