//! What the model cannot read: other languages, and goals that it had no example of.

use std::fs::File;

use goalsum::{Options, Summarizer};
use serde_json::{Value, json};

use crate::common::booklet::booklet;
use crate::common::{Outcome, Sandbox, assert_contains, sentences};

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
