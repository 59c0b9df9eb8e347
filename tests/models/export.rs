//! What `export` writes, and what it never writes over.

use serde_json::{Value, json};

use crate::common::{Outcome, Sandbox, assert_contains, records};
use crate::{TEXT, copy_encoder};

#[test]
fn an_export_never_lands_on_its_inputs_nor_unasked_on_other_weights() {
    let sandbox = Sandbox::new();
    copy_encoder(&sandbox, "encoder");
    let export = |flags: &str| sandbox.goalsum(&format!("export --model model {flags}"));
    let before = sandbox.read("encoder/config.json");
    for out in ["model", "encoder", "./model/../encoder/"] {
        let log = export(&format!("--encoder encoder --out {out} --force")).fails(2);
        assert_contains(&log, "holds the model or its encoder");
    }
    assert_eq!(
        [sandbox.read("encoder/config.json"), sandbox.read("model/config.json")],
        [&*before; 2]
    );
    for file in ["adapter.safetensors", "pytorch_model.bin", "tokenizer_config.json"] {
        sandbox.write(&format!("{file}.d/{file}"), "someone's");
        assert_contains(&export(&format!("--out {file}.d")).fails(2), &format!("{file} exists"));
    }
}

#[test]
fn an_export_states_its_letter_case_and_takes_on_none_from_the_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("model/tokenizer_config.json", r#"{"do_lower_case": false}"#);
    let cased = sandbox.score(TEXT, "");
    sandbox.write("out/sentence_bert_config.json", r#"{"do_lower_case": true}"#);
    sandbox.goalsum("export --model model --out out --force").succeeds();
    let settings: Value = serde_json::from_str(&sandbox.read("out/tokenizer_config.json")).unwrap();
    assert_eq!(settings["do_lower_case"], json!(false));
    let exported = sandbox.goalsum("summarize input.txt --model out --format jsonl").succeeds();
    assert_eq!(records(&exported), cased);
}
