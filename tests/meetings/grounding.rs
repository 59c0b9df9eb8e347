//! Refusals, evidence and the checks of what BART wrote.

use serde_json::{Value, json};

use crate::ask;
use crate::common::bart::{ENCODERS, TOPICS};
use crate::common::model::write_reader;
use crate::common::{Outcome, Sandbox, assert_contains};

#[test]
fn an_answer_comes_with_its_turn_and_a_query_that_nobody_raised_is_refused() {
    let sandbox = Sandbox::with_grounded_bart(true);
    let answers = ask(&sandbox, "meeting.json --model tuned");
    // The first answer has a word of its query's turn, which is then evidence too.
    assert_eq!(answers[0]["evidence"][0], json!({"turn": 0, "speaker": "A", "text": TOPICS[0].0}));
    for (nth, ((_, said), answer)) in TOPICS.iter().zip(&answers).enumerate().skip(1) {
        assert_eq!((&answer["answer"], &answer["answered"]), (&json!(said), &json!(true)));
        let evidence = json!([{"turn": 2 * nth + 1, "speaker": "B", "text": said}]);
        assert_eq!((&answer["evidence"], &answer["quoted"]), (&evidence, &json!(false)));
    }
    for refusal in &answers[TOPICS.len()..] {
        assert_eq!((&refusal["answered"], &refusal["evidence"]), (&json!(false), &json!([])));
    }

    let silence = json!({"meeting_transcripts": [{"speaker": "A", "content": ""}, {"speaker": "B", "content": "water"}],
        "specific_query_list": [{"query": "water", "relevant_text_span": [[0, 0]]}]});
    sandbox.write("silence.json", silence.to_string());
    assert_eq!(ask(&sandbox, "silence.json --model tuned")[0]["answered"], false);

    let printed = sandbox.goalsum(&format!("ask meeting.json --model tuned {ENCODERS}")).succeeds();
    assert_contains(&printed, "  oceans and food\n    Turn 7, B: “oceans and food”\n");
    assert_contains(&printed, "forests climate\n  The meeting does not say.\n\n");
    for plain in ask(&sandbox, "meeting.json --model tuned --plain") {
        assert_eq!((&plain["answered"], &plain["evidence"]), (&json!(true), &json!([])));
    }
}

#[test]
fn what_the_turns_do_not_entail_gives_way_to_their_own_words() {
    let sandbox = Sandbox::with_grounded_bart(false);
    let answer = ask(&sandbox, "meeting.json --model tuned").remove(0);
    assert_eq!(answer["answer"], "A: “water wells” B: “we built wells for villages”");
    assert_eq!((&answer["quoted"], &answer["dropped_sentences"]), (&json!(true), &json!(1)));
    let sought = ask(&sandbox, "meeting.json --model tuned --spans located").remove(1);
    assert_contains(sought["answer"].as_str().unwrap(), "B: “cut emissions by half”");
    let evaluate =
        format!("evaluate --meetings meeting.json --model tuned {ENCODERS} --format json");
    let figures: Value = serde_json::from_str(&sandbox.goalsum(&evaluate).succeeds()).unwrap();
    let (run, checks) = (&figures["runs"][0], &figures["runs"][0]["checks"]);
    assert!(run["rouge1"]["mean"].as_f64() < Some(90.0) && checks["unchecked"]["rouge1"] == 100.0);
    let counts = ["quoted", "refused", "unanswered_queries", "unanswered_refused"];
    assert_eq!(counts.map(|it| checks[it].as_u64().unwrap()), [4, 0, 2, 2]);
}

#[test]
fn a_readers_checkpoint_is_counted_from_its_own_folder() {
    let sandbox = Sandbox::with_grounded_bart(true);
    let mut manifest: Value = serde_json::from_str(&sandbox.read("tuned/reader.json")).unwrap();
    manifest["checkpoint"]["folder"] = json!("../squad");
    sandbox.write("tuned/reader.json", manifest.to_string());
    let answers = ask(&sandbox, "meeting.json --model tuned --spans located");
    assert_eq!(answers[TOPICS.len()]["answered"], false);
}

#[test]
fn tuning_needs_a_folder_and_both_kinds_of_query_and_keeps_the_models_reader() {
    let sandbox = Sandbox::with_grounded_bart(true);
    let before = sandbox.read("tuned/answers.json");
    sandbox.write("answered.json", sandbox.read("meeting.json").replace("unanswered", "other"));
    let flags = format!("{ENCODERS} --reader reader --reranker judge --entailment");
    for (arguments, code, cause) in [
        (format!("meeting.json --model bart {flags} judge"), 2, "a tuned model's folder"),
        (format!("answered.json --model tuned {flags} judge"), 1, "and unanswered queries"),
        (format!("meeting.json --model tuned {flags} model"), 1, "with a classifier"),
    ] {
        assert_contains(
            &sandbox.goalsum(&format!("tune --meetings {arguments}")).fails(code),
            cause,
        );
    }
    assert_eq!(sandbox.read("tuned/answers.json"), before);

    let again =
        format!("meeting.json --model tuned {ENCODERS} --reranker judge --entailment judge");
    sandbox.goalsum(&format!("tune --meetings {again}")).succeeds();
    assert_eq!(sandbox.read("tuned/reader.json"), sandbox.read("reader/reader.json"));
}

#[test]
fn a_reader_needs_words_that_were_said_and_barts_vocabulary() {
    let sandbox = Sandbox::with_grounded_bart(true);
    let meeting = sandbox.read("meeting.json");
    sandbox.write("answered.json", meeting.replace("unanswered", "other"));
    sandbox.write("unsaid.json", meeting.replace(r#"words":"oceans"#, r#"words":"seas"#));
    write_reader(&sandbox.path("foreign"), 500);
    for (arguments, cause) in [
        ("answered.json --from squad", "and unanswered ones"),
        ("unsaid.json --from squad", r#"meeting 1: no turn in the spans of "water waste""#),
        ("meeting.json --from foreign", "no RoBERTa with BART's vocabulary"),
        ("meeting.json --from model", "qa_outputs.weight"),
    ] {
        let command = format!("train-reader {arguments} --model bart --out other");
        assert_contains(&sandbox.goalsum(&command).fails(1), cause);
    }
}
