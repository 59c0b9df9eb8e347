//! Other languages, which go to a second model or are left out, and goals that had no example.

use std::fs::File;

use goalsum::{Options, Summarizer};
use serde_json::{Map, Value, json};

use crate::common::booklet::booklet;
use crate::common::{Outcome, Sandbox, assert_contains, model, records, sentences};

const GERMAN: [&str; 3] = [
    "Wir haben unsere Emissionen um ein Drittel gesenkt.",
    "Der Anteil der Frauen im Vorstand ist gestiegen.",
    "Unsere Werke verbrauchen weniger Wasser als im Vorjahr.",
];

fn with_field(field: &str, value: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut manifest: Value = serde_json::from_str(&sandbox.read("model/model.json")).unwrap();
    manifest[field] = value;
    manifest["thresholds"] = vec![0.0; 17].into();
    sandbox.write("model/model.json", manifest.to_string());
    sandbox
}

fn english_only() -> Sandbox {
    with_field("languages", json!(["en"]))
}

#[test]
fn foreign_sentences_are_marked_never_selected_and_in_no_share() {
    let (sandbox, text) = (english_only(), sentences(7, 1).join(" ") + " " + &GERMAN.join(" "));
    let (marked, plain) =
        (sandbox.score(&text, ""), with_field("languages", json!([])).score(&text, ""));
    for (marked, plain) in marked.iter().zip(&plain) {
        let is_german = marked.index >= 7;
        assert_eq!(marked.foreign_language.as_deref(), is_german.then_some("de"));
        assert_eq!((&plain.foreign_language, plain.goals.is_empty()), (&None, false));
        assert_eq!(marked.goals, if is_german { &[][..] } else { &plain.goals });
    }
    let run = |flags: &str| {
        sandbox.goalsum(&format!("summarize input.txt --model model {flags}")).succeeds()
    };
    assert_contains(&run(""), "7 of 7 sentences selected\nleft out: 3 sentences in a language");
    assert_contains(&run("--query water"), " of 7 sentences selected\nleft out: 3 sentences");
    assert_contains(&run("--format html"), "left out: 3 sentences");
    assert_eq!(run("--format csv").matches(",\"de\"\n").count(), 3);
    let table = run("--format csv --by report");
    assert!(table.contains("\"input.txt\",\"\",7,7,") && table.ends_with(",3,\"\"\n"), "{table}");
}

#[test]
fn a_mostly_foreign_document_fails_in_every_format_and_leaves_no_result() {
    let (sandbox, text) = (english_only(), GERMAN.join(" ") + " We built wells.");
    sandbox.write("a.txt", &text);
    sandbox.write("a.md", &text);
    sandbox.write("a.pdf", booklet(&[GERMAN.map(String::from).into()], 0));
    for arguments in ["a.txt", "a.md --format csv", "a.pdf --format html", "a.txt --format jsonl"] {
        let mut command = sandbox.goalsum(&format!("summarize --model model {arguments}"));
        assert_contains(&command.fails(1), "mostly in German, and this model reads only English");
        assert_eq!(command.output().unwrap().stdout, b"");
    }
    let mut piped = sandbox.goalsum("summarize - --model model");
    let log = piped.stdin(File::open(sandbox.path("a.txt")).unwrap()).fails(1);
    assert_contains(&log, "standard input: it is mostly in German");

    let mut options = Options::default();
    (options.model, options.device) = (Some(sandbox.path("model")), goalsum::Device::Cpu);
    let summarizer = Summarizer::new(&options).unwrap();
    assert_contains(&summarizer.summarize(&text).unwrap_err().to_string(), "mostly in German");
    assert_eq!(summarizer.score_text(&text).unwrap()[0].foreign_language.unwrap().code(), "de");
}

/// Beside the English `model`, an `other` that reads German too, with these fields.
fn with_fallback(fields: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    model::write(&sandbox.path("other"), 1);
    let own = json!({"languages": ["en"]});
    for (folder, fields) in
        [("model", own), ("other", json!({"languages": ["en", "de"]})), ("other", fields)]
    {
        let file = format!("{folder}/model.json");
        let mut manifest: Map<_, _> = serde_json::from_str(&sandbox.read(&file)).unwrap();
        manifest.extend(fields.as_object().unwrap().clone());
        sandbox.write(&file, json!(manifest).to_string());
    }
    sandbox
}

#[test]
fn each_half_of_a_bilingual_file_is_selected_as_its_own_model_would() {
    let (english, german) = (sentences(9, 1).join(" "), GERMAN.join(" "));
    let text = format!("{english}\n\nUnsere Umwelt\n\n{german}");
    for threshold in [model::THRESHOLD, 0.3] {
        let sandbox = with_fallback(json!({"thresholds": vec![threshold; 17]}));
        sandbox.write("de.txt", format!("Unsere Umwelt\n\n{german}"));
        let alone = sandbox.goalsum("summarize de.txt --model other --format jsonl").succeeds();
        let due = [sandbox.score(&english, ""), records(&alone)].concat();
        let routed = sandbox.score(&text, "--fallback-model other");
        assert_eq!(routed.len(), due.len());
        for (index, (found, due)) in routed.iter().zip(&due).enumerate() {
            assert_eq!(
                (found.index, &found.goals, &found.foreign_language),
                (index, &due.goals, &None)
            );
            assert_eq!(found.scores == due.scores, index < 9 || threshold == model::THRESHOLD);
        }
    }

    let (sandbox, mut options) = (with_fallback(json!({})), Options::default());
    (options.model, options.device) = (Some(sandbox.path("model")), goalsum::Device::Cpu);
    options.fallback_model = Some(sandbox.path("other"));
    let scored = Summarizer::new(&options).unwrap().score_text(&text).unwrap();
    let codes: Vec<_> = scored.iter().map(|it| it.language.unwrap().code()).collect();
    assert_eq!(codes, [&["en"; 9][..], &["de"; 4]].concat());
}

#[test]
fn english_never_opens_the_fallback_and_german_says_why_it_cannot() {
    let sandbox = with_fallback(json!({}));
    sandbox.write("other/model.safetensors", "damaged");
    sandbox.write("en.txt", sentences(9, 1).join(" "));
    sandbox.write("de.txt", GERMAN.join(" "));
    let run =
        |file| sandbox.goalsum(&format!("summarize {file} --model model --fallback-model other"));
    let info = sandbox.goalsum("info --model model --fallback-model other").succeeds();
    assert_contains(&info, "fallback     other: en, de\n");
    assert!(!run("en.txt").logs().contains("other"));
    let log = run("de.txt").fails(1);
    assert_contains(&log, "other/model.safetensors is damaged");
    assert_contains(&log, "mostly in German, and the model for it could not be loaded");
}

#[test]
fn a_fallback_that_is_not_cached_is_absent_offline_and_one_of_other_labels_is_refused() {
    let labels: Vec<_> = (1..=17).map(|goal| goal.to_string()).collect();
    let encoder = json!({"repository": "tiny/net", "revision": "main"});
    let members = json!([{"encoder": encoder, "head": "heads.safetensors", "labels": labels}]);
    for (fields, code, cause) in [
        (json!({"members": members}), 1, "mostly in German, and this model reads only English"),
        (json!({"untrained": ["3"]}), 2, "other: it was trained for other labels"),
    ] {
        let sandbox = with_fallback(fields);
        sandbox.write("de.txt", GERMAN.join(" "));
        let mut command = sandbox.goalsum("summarize de.txt --model model --fallback-model other");
        assert_contains(&command.fails(code), cause);
    }
}

#[test]
fn an_untrained_goal_is_never_selected_and_has_no_share() {
    let (sandbox, text) = (with_field("untrained", json!(["3"])), sentences(40, 1).join(" "));
    let has_goal =
        |sandbox: &Sandbox| sandbox.score(&text, "").iter().any(|it| it.goals.contains(&3));
    assert_eq!((has_goal(&english_only()), has_goal(&sandbox)), (true, false));
    let run = |flags: &str| sandbox.goalsum(&format!("summarize input.txt --model model {flags}"));
    assert_contains(&run("--format csv --by report").succeeds(), "\"share_2\",\"share_4\"");
    assert_contains(&run("--goals 3").fails(2), "untrained");
}
