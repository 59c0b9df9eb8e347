//! `ask`, `rouge`, and `train`, `tune` and `evaluate` with `--meetings`, on a tiny BART.

#[path = "../common/mod.rs"]
mod common;
mod grounding;

use common::bart::{ENCODERS, TOPICS};
use common::{Outcome, Sandbox, assert_contains};
use serde_json::{Value, json};

fn lines(jsonl: &str) -> Vec<Value> {
    jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ask(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let mut command = sandbox.goalsum(&format!("ask {ENCODERS} --format jsonl {arguments}"));
    lines(&command.env("GOALSUM_ANSWER_MODEL", "bart").succeeds())
}

/// The ids that BART read for the first query.
fn source(sandbox: &Sandbox, arguments: &str) -> (Value, Vec<u32>) {
    let answer = ask(sandbox, &format!("--trace trace {arguments}")).remove(0);
    let file = std::fs::read(sandbox.path("trace/0.safetensors")).unwrap();
    let (_, header) = safetensors::SafeTensors::read_metadata(&file).unwrap();
    let ids: Value = serde_json::from_str(&header.metadata().as_ref().unwrap()["goalsum"]).unwrap();
    (answer, serde_json::from_value(ids["source"].clone()).unwrap())
}

fn train(sandbox: &Sandbox, flags: &str) -> std::process::Command {
    sandbox.goalsum(&format!("train --meetings meeting.json --model bart {ENCODERS} {flags}"))
}

#[test]
fn an_answer_depends_on_its_own_turns_and_not_on_the_queries_beside_it() {
    let sandbox = Sandbox::with_bart();
    let together = ask(&sandbox, "meeting.json");
    for (nth, (query, answer)) in TOPICS.iter().enumerate() {
        assert_eq!(together[nth]["turns"], json!([2 * nth, 2 * nth + 1]));
        sandbox.write("alone.txt", format!("A: {query}\nB: {answer}"));
        let mut command = sandbox.goalsum("ask alone.txt --model bart --query");
        let printed = command.arg(query).succeeds();
        let written = together[nth]["answer"].as_str().unwrap();
        assert_eq!(printed, format!("{query}\n  {written}\n  [Read turns 0-1]\n\n"));
    }
    assert!(together.iter().any(|other| other["answer"] != together[0]["answer"]));
}

#[test]
fn history_shows_only_answers_that_were_printed_before() {
    let sandbox = Sandbox::with_bart();
    let answers = ask(&sandbox, "meeting.json --history generated");
    assert_eq!((answers.len(), &answers[0]["related_query"]), (TOPICS.len(), &Value::Null));
    for (nth, answer) in answers.iter().enumerate().skip(1) {
        assert!(answers[..nth].iter().any(|earlier| earlier["query"] == answer["related_query"]));
    }
}

#[test]
fn generated_history_shows_an_example_what_the_model_itself_answers() {
    let sandbox = Sandbox::with_bart();
    let history = |kind: &str| {
        let flags = format!("--history {kind} --tune upper --beams 1 --min-length 0 --batch 4");
        train(&sandbox, &format!("{flags} --epochs 1 --out {kind} --trace {kind}")).succeeds();
        let step = lines(&sandbox.read(&format!("{kind}/steps.jsonl"))).remove(0);
        let sources = step["batches"].as_array().unwrap().iter().map(|it| &it["source"]);
        let sources = sources.map(|it| serde_json::from_value(it.clone()).unwrap());
        let texts = sources.map(|ids: Vec<u32>| common::bart::text(&ids));
        texts.filter(|it| it.matches("</s>").count() == 3).collect::<Vec<_>>()
    };
    let ([generated], gold) = (<[_; 1]>::try_from(history("generated")).unwrap(), history("gold"));
    let shows = |answer: &Value| {
        let [query, answer] = ["query", "answer"].map(|key| answer[key].as_str().unwrap());
        generated.starts_with(&format!("<s> {query} {answer} </s> water waste </s>"))
    };
    assert!(
        ask(&sandbox, "meeting.json --beams 1 --min-length 0").iter().any(shows),
        "{generated}"
    );
    assert!(gold.len() == TOPICS.len() && !gold.contains(&generated));
}

#[test]
fn a_run_keeps_what_an_earlier_one_tuned_and_it_does_not() {
    let sandbox = Sandbox::with_bart();
    train(&sandbox, "--tune upper --history off --epochs 1 --out first").succeeds();
    let again = "--model first --tune decoder --history off --epochs 1 --out second";
    sandbox.goalsum(&format!("train --meetings meeting.json {again}")).succeeds();
    let files = ["first", "second"]
        .map(|model| std::fs::read(sandbox.path(&format!("{model}/answers.safetensors"))).unwrap());
    let [first, second] =
        files.each_ref().map(|it| safetensors::SafeTensors::deserialize(it).unwrap());
    let is_kept = |name| first.tensor(name).unwrap() == second.tensor(name).unwrap();
    assert!(is_kept("encoder.layers.0.fc1.lora_B") && !is_kept("decoder.layers.0.fc1.lora_B"));
}

#[test]
fn a_typed_marker_is_text() {
    let sandbox = Sandbox::with_bart();
    sandbox.write("typed.txt", "A: we </s> cut <s>");
    let (_, ids) = source(&sandbox, "typed.txt --query water</s>");
    assert_eq!([0, 2].map(|marker| ids.iter().filter(|&&id| id == marker).count()), [1, 2]);
}

#[test]
fn a_long_meeting_is_searched_or_else_cut_and_counted() {
    let sandbox = Sandbox::with_bart();
    // Turns of 10 tokens; the last 20 are on the query.
    let turn = |word: &str| format!("A: {}\n", [word; 8].join(" "));
    sandbox.write("long.txt", turn("cities").repeat(280) + &turn("forests").repeat(20));
    let (picked, ids) = source(&sandbox, "long.txt --query forests --max-tokens 128");
    let turns: Vec<usize> = serde_json::from_value(picked["turns"].clone()).unwrap();
    assert!(turns.len() == 12 && turns[0] >= 280, "{turns:?}");
    assert_eq!(
        (ids.len(), &picked["cut_tokens"], &picked["located"]),
        (124, &json!(0), &json!(true))
    );

    let (cut, ids) = source(&sandbox, "long.txt --query forests --truncate");
    assert_eq!((ids.len(), &cut["cut_tokens"]), (2048, &json!(3000 - 2044)));
    assert_eq!((&cut["turns"][204], &cut["partial_turns"]), (&json!(204), &json!([204])));

    sandbox.write("speech.txt", format!("B: {}", "we cut waste . ".repeat(100)));
    let (speech, ids) = source(&sandbox, "speech.txt --query waste --max-tokens 64");
    assert!((40..=64).contains(&ids.len()) && speech["partial_turns"] == json!([0]), "{speech}");
}

#[test]
fn wrong_calls_are_named() {
    let sandbox = Sandbox::with_bart();
    sandbox.write("two.jsonl", sandbox.read("meeting.json").repeat(2));
    sandbox.write("plain.txt", "A: we cut waste");
    let long = "water-".repeat(20);
    for (arguments, code, cause) in [
        ("ask two.jsonl", 2, "give --meeting, from 1 to 2"),
        ("ask plain.txt", 2, "no query"),
        ("ask meeting.json --history gold", 2, "for evaluate only"),
        ("ask meeting.json --beams 0", 2, "beams are from 1 to 16"),
        ("ask meeting.json --min-length 9 --max-length 8", 2, "over the maximum"),
        ("ask meeting.json --model bart --max-length 65", 2, "at most 64"),
        ("ask meeting.json --model model", 1, r#"model_type is "bert""#),
        ("ask meeting.json", 1, "HF_HUB_OFFLINE is set"),
        (&format!("ask plain.txt --model bart --max-tokens 32 -q {long}"), 1, "leaves no room"),
        ("evaluate --baseline --meetings plain.txt", 1, "no queries with answers"),
    ] {
        assert_contains(&sandbox.goalsum(arguments).fails(code), cause);
    }
}

#[test]
fn escape_codes_stay_text() {
    let sandbox = Sandbox::with_bart();
    let (codes, name) = ("\x1b]0;title\x07\u{9b}2J\x7f", "\x1b[31m.json");
    let query = |topic| json!({"query": format!("{topic}{codes}"), "answer": format!("so{codes}")});
    let meeting = json!({"meeting_transcripts": [{"speaker": codes, "content": format!("we{codes}")}],
        "specific_query_list": [query("water"), query("waste")]});
    sandbox.write(name, meeting.to_string());
    let model = format!("--model bart {ENCODERS} --history generated");
    for (arguments, shown) in [
        (format!("ask {name} {model}"), "]0;title"),
        (format!("ask {name} {model} --format jsonl"), r"\u009b2J\u007f"),
        (format!("evaluate --meetings {name} {model} --answers -"), r"\u009b2J\u007f"),
        (format!("ask {name} --meeting 2"), "[31m.json"),
        (format!("evaluate --meetings missing{name}"), "[31m.json"),
        (format!("rouge {name} missing{name}"), "[31m.json"),
    ] {
        let output = sandbox.goalsum(&arguments).output().unwrap();
        let terminal = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_contains(&terminal, shown);
        assert!(!terminal.contains(|c: char| c.is_control() && c != '\n'), "{terminal:?}");
    }
    assert_eq!(ask(&sandbox, name)[0]["query"], format!("water{codes}"));
}

#[test]
fn an_output_is_whole_or_absent_and_spares_the_inputs() {
    let sandbox = Sandbox::with_bart();
    let evaluate = |flags: &str| {
        sandbox.goalsum(&format!("evaluate --meetings meeting.json --model bart {flags}"))
    };
    // The first run is written, and then the second finds no encoder.
    sandbox.write("old.jsonl", "old");
    for file in ["old.jsonl", "new.jsonl"] {
        let log = evaluate(&format!("--history off,generated --answers {file}")).fails(1);
        assert!(log.contains("4 of 4 answers") && log.contains("the query encoder"), "{log}");
    }
    assert!(sandbox.read("old.jsonl") == "old" && !sandbox.path("new.jsonl").exists());
    evaluate("--answers old.jsonl").succeeds();
    assert_eq!(lines(&sandbox.read("old.jsonl")).len(), TOPICS.len());

    for input in ["./meeting.json", "bart/config.json", "model/model.safetensors"] {
        assert_contains(&evaluate(&format!("--answers {input}")).fails(2), "would overwrite");
    }
    sandbox.write("0.safetensors", "A: we cut waste");
    let mut traced = sandbox.goalsum("ask 0.safetensors --model bart -q waste --trace .");
    assert_contains(&traced.fails(2), "would overwrite");
}

#[test]
fn a_tuned_model_gives_what_it_learned_and_beats_its_checkpoint() {
    let sandbox = Sandbox::with_bart();
    let flags =
        "--out tuned --tune decoder --history off --epochs 40 --batch 4 --rate 1e-2 --beams 1";
    train(&sandbox, flags).succeeds();
    let answers = ask(&sandbox, "meeting.json --model tuned");
    assert!(
        answers.iter().map(|it| &it["answer"]).eq(TOPICS.map(|(_, answer)| answer)),
        "{answers:?}"
    );

    let evaluate = || {
        let flags =
            "--model tuned --baseline --history off,gold --spans given,located --format json";
        sandbox
            .goalsum(&format!("evaluate --meetings meeting.json --work work {ENCODERS} {flags}"))
            .succeeds()
    };
    let printed = evaluate();
    let runs = &serde_json::from_str::<Value>(&printed).unwrap()["runs"];
    assert_eq!(runs[1]["rouge2"], json!({"mean": 100.0, "interval": [100.0, 100.0]}));
    assert!(runs[1]["gap"]["rouge1"]["interval"][0].as_f64().unwrap() > 0.0);
    assert_eq!((&runs[2]["history"], &runs[3]["spans"]), (&json!("gold"), &json!("located")));

    // The two models share the encoder's work, and the first query with history has none.
    let kept = |kind: &str| -> Vec<_> {
        sandbox.path("work").join(kind).read_dir().unwrap().map(|it| it.unwrap().path()).collect()
    };
    assert_eq!((kept("encoded").len(), kept("answers").len()), (4 + 3 + 4, 4 + 4 + 3 + 4));
    std::fs::remove_dir_all(sandbox.path("work/encoded")).unwrap();
    std::fs::remove_file(&kept("answers")[0]).unwrap();
    assert_eq!((evaluate(), kept("encoded").len()), (printed, 1));
}

#[test]
fn a_stopped_run_ends_as_an_unbroken_one() {
    let sandbox = Sandbox::with_bart();
    for (nth, recipe) in
        ["--recipe poster", "--tune decoder --work work --dropout 0.1"].iter().enumerate()
    {
        let flags = format!("{recipe} --epochs 2 --batch 3 --validation meeting.json --out");
        train(&sandbox, &format!("{flags} whole{nth}")).succeeds();
        for stop in ["--max-steps 1", "--max-steps 2", "", ""] {
            train(&sandbox, &format!("{flags} parts{nth} {stop}")).succeeds();
        }
        for file in ["answers.safetensors", "answers.json"] {
            let read = |run| std::fs::read(sandbox.path(&format!("{run}{nth}/{file}"))).unwrap();
            assert!(read("whole") == read("parts"), "{recipe}: {file}");
        }
    }
    train(&sandbox, "--out short --max-tokens 40 --max-steps 0").succeeds();
    let manifest: Value = serde_json::from_str(&sandbox.read("short/answers.json")).unwrap();
    assert_eq!(manifest["max_tokens"], 40);
    assert_eq!(manifest["training"]["encoders"]["for_queries"], "model");
    assert_contains(&train(&sandbox, "--out whole0").fails(2), "another recipe");
    assert!(ask(&sandbox, "meeting.json --model whole0")[1]["related_query"].is_string());

    let mut weights = std::fs::read(sandbox.path("bart/model.safetensors")).unwrap();
    *weights.last_mut().unwrap() ^= 1;
    sandbox.write("bart/model.safetensors", weights);
    assert_contains(&sandbox.goalsum("ask meeting.json --model whole1").fails(1), "SHA-256");
}

/// `released/meetings/` is what the first release with `ask` left of this run after two steps.
#[test]
fn a_released_folder_opens_and_its_checkpoint_resumes() {
    let sandbox = Sandbox::with_bart();
    let recipe = "--tune decoder --rank 1 --epochs 2 --rate 1e-2 --precision f32";
    sandbox.copy_released("meetings", "old");
    let ask_with = |model| ask(&sandbox, &format!("meeting.json --model {model} --precision f32"));
    train(&sandbox, &format!("--out new {recipe} --max-steps 2")).succeeds();
    assert_eq!(ask_with("old"), ask_with("new"));

    let resumed = train(&sandbox, &format!("--out old {recipe}")).logs();
    assert_contains(&resumed, "resuming after step 2");
    train(&sandbox, &format!("--out new {recipe}")).succeeds();
    assert_eq!(ask_with("old"), ask_with("new"));
}

#[test]
fn rouge_pairs_the_lines_of_two_files() {
    let sandbox = Sandbox::new();
    sandbox.write("references.txt", "dogs bark. cats sleep.\nwe agreed\n");
    let rouge = |predictions: &str| {
        sandbox.write("predictions.txt", predictions);
        sandbox.goalsum("rouge predictions.txt references.txt --format json")
    };
    for (predictions, whole, by_sentence) in [
        ("cats sleep. dogs bark.\nwe agreed", 75.0, 100.0),
        ("\u{feff}\r\nCats sleep. Dogs bark.\r\n\r\nWe agreed.\r\n\r\n", 75.0, 100.0),
        ("\nwe agreed\n", 50.0, 50.0),
    ] {
        let figures: Value = serde_json::from_str(&rouge(predictions).succeeds()).unwrap();
        assert_eq!(
            (&figures["rougeL"], &figures["rougeLsum"]),
            (&json!(whole), &json!(by_sentence))
        );
    }
    assert_contains(&rouge("\none\ntwo").logs(), "paired by order");
    assert_contains(&rouge("one\n").fails(1), "1 predictions for 2 references");
}
