//! `goalsum classify`, whose rows are each a document that `summarize` could have scored.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::json;

use crate::common::model::{self, GOALS, THRESHOLD};
use crate::common::{Outcome, Sandbox, assert_contains, sentences};

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Classified {
    index: usize,
    text: String,
    scores: Vec<f32>,
    goals: Vec<u32>,
    language: Option<String>,
    foreign_language: Option<String>,
}

fn classify(sandbox: &Sandbox, table: impl AsRef<[u8]>, flags: &str) -> Vec<Classified> {
    sandbox.write("table", table);
    let mut command =
        sandbox.goalsum(&format!("classify table --model model --format jsonl {flags}"));
    command.succeeds().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn jsonl(texts: &[impl AsRef<str>]) -> String {
    texts.iter().map(|text| format!("{}\n", json!({"text": text.as_ref()}))).collect()
}

fn cells(table: &str) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_row_has_its_own_sentences_greatest_scores_in_any_order_of_the_table() {
    let (sandbox, mut texts) = (Sandbox::new(), sentences(700, 1));
    (texts[3], texts[4]) = (sentences(30, 2).join(" "), String::new());
    let rows = classify(&sandbox, jsonl(&texts), "");
    assert!(rows.iter().map(|row| (row.index, &row.text)).eq(texts.iter().enumerate()));
    for row in &rows[2..5] {
        let alone = sandbox.score(&row.text, "");
        let greatest = |goal: usize| alone.iter().map(|it| it.scores[goal]).fold(0.0, f32::max);
        assert_eq!(row.scores, Vec::from_iter((0..GOALS).map(greatest)));
        let reached = |goal: &u32| row.scores[*goal as usize - 1] >= THRESHOLD;
        assert_eq!(row.goals, Vec::from_iter((1..=17).filter(reached)));
    }

    let mut order = Vec::from_iter(0..texts.len());
    fastrand::Rng::with_seed(3).shuffle(&mut order);
    let shuffled = Vec::from_iter(order.iter().map(|&at| &texts[at]));
    let again = classify(&sandbox, jsonl(&shuffled), "").into_iter().zip(order);
    again.for_each(|(row, index)| assert_eq!(Classified { index, ..row }, rows[index]));
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let clean = classify(&sandbox, jsonl(&["Côte has wells, and schools.", "We cut\nwaste."]), "");
    let utf16 =
        "\u{feff}text\tid\r\nCôte has wells, and schools.\t1\r\n\"We cut\r\nwaste.\"\t2\r\n";
    let utf16 = Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(classify(&sandbox, utf16, ""), clean);
    for table in [
        "id,text\n1,\"Côte has wells, and schools.\"\n2,\"We cut\nwaste.\"",
        "\u{feff}Survey\r\r;;\rId; TEXT ;\r1;Côte has wells, and schools.;\r;;\r2;\"We cut\rwaste.\"",
        "text\nCôte has wells, and schools.\n\n\"We cut\nwaste.\"\n",
        "\n{\"Text\": \"Côte has wells, and schools.\"}\r\n\r\n{\"id\": 2, \"text\": \"We cut\\nwaste.\"}",
    ] {
        assert_eq!(classify(&sandbox, table, ""), clean, "{table}");
    }
    let answers = "text,Answer\nx,\"Côte has wells, and schools.\"\ny,\"We cut\nwaste.\"";
    assert_eq!(classify(&sandbox, answers, "--column answer"), clean);
}

#[test]
fn csv_keeps_the_tables_own_columns_and_runs_no_formula() {
    let sandbox = Sandbox::new();
    let table = "id;text;goals;=sum\n007;=1+1 water;6;-3,5\n2;;'=x\n3;We cut waste.;@a;-1+1\n";
    let rows = classify(&sandbox, table, "");
    sandbox.goalsum("classify table --model model -o out.csv").succeeds();
    let written = cells(sandbox.read("out.csv").strip_prefix('\u{feff}').unwrap());
    let own = [
        ["id", "text", "goals", "'=sum"],
        ["007", "'=1+1 water", "6", "-3,5"],
        ["2", "", "'=x", ""],
        ["3", "We cut waste.", "'@a", "'-1+1"],
    ];
    assert_eq!(Vec::from_iter(written.iter().map(|row| &row[..4])), own);
    assert_eq!(written[0][4..8], ["goalsum_goals", "language", "statement", "score_1"]);
    for (cells, row) in written[1..].iter().zip(&rows) {
        assert_eq!(cells[4], Vec::from_iter(row.goals.iter().map(u32::to_string)).join(" "));
        assert!(cells[7..].iter().map(|it| it.parse::<f32>().unwrap()).eq(row.scores.clone()));
    }
    assert_eq!(classify(&sandbox, sandbox.read("out.csv"), ""), rows);
    sandbox.write("table", "id,text\n");
    assert_eq!(cells(&sandbox.goalsum("classify table --model model").succeeds()).len(), 1);
}

#[test]
fn csv_of_jsonl_has_a_column_for_every_field_or_says_why_not() {
    let sandbox = Sandbox::new();
    sandbox.write("table", "{\"text\": \"Water.\", \"id\": 1}\n{\"tags\": [2], \"text\": null}\n");
    let run = |table| sandbox.goalsum(&format!("classify {table} --model model --format csv"));
    let written = cells(&run("table").succeeds());
    let own = [["text", "id", "tags"], ["Water.", "1", ""], ["", "", "[2]"]];
    assert_eq!(Vec::from_iter(written.iter().map(|row| &row[..3])), own);
    let log = run("-").stdin(File::open(sandbox.path("table")).unwrap()).fails(1);
    assert_contains(&log, "standard input: line 2: the first row has no \"tags\"");
}

#[test]
fn a_faulty_file_is_refused_before_any_work_and_the_output_stays() {
    let sandbox = Sandbox::new();
    sandbox.write("out.csv", "earlier");
    for (table, cause) in [
        (&b"id,answer\n1,A\n"[..], "no header with a \"text\" column; --column"),
        (b"id,type,answer\n1,text,A\n", "first full row has no \"text\" column; --column"),
        (b"text,Text\nA,B\n", "mean the same"),
        (b"id,text\n1,A\n2,B, and C\n", "line 3: the header has 2 cells and this row 3"),
        (b"id,text\n1,\"A\n2,B\n", "line 2: a quote is left open"),
        (b"text\nCaf\xe9\n", "CSV UTF-8"),
        (b"{\"text\": \"A\"}\n\n{\"text\": \"B", "line 3: this is not a JSON object"),
        (b"{\"text\": \"A\"}\n{\"txt\": \"B\"}", "line 2: there is no \"text\" column"),
        (b"{\"text\": [\"A\"]}", "line 1: \"text\" is not a string"),
        (b"[\n{\"text\": \"A\"}]", "write an object a line"),
    ] {
        sandbox.write("table", table);
        assert_contains(
            &sandbox.goalsum("classify table --model absent -o out.csv").fails(1),
            cause,
        );
    }
    assert_contains(&sandbox.goalsum("classify out.csv -o ./out.csv").fails(2), "overwrite");
    assert_eq!(sandbox.read("out.csv"), "earlier");
}

#[test]
fn a_row_from_a_pipe_is_answered_before_the_next_comes() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.goalsum("classify - --model model --format jsonl");
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    let mut output = BufReader::new(process.stdout.take().unwrap()).lines();
    writeln!(input, "id,text").unwrap();
    for text in sentences(3, 1) {
        writeln!(input, "1,{text}").unwrap();
        assert_contains(&output.next().unwrap().unwrap(), &text);
    }
    drop(input);
    assert!(output.next().is_none() && process.wait().unwrap().success());
}

#[test]
fn each_row_goes_to_the_model_of_its_language_or_is_marked() {
    let sandbox = Sandbox::new();
    model::write(&sandbox.path("other"), 1);
    for (file, languages) in
        [("model/model.json", ["en"].as_slice()), ("other/model.json", &["en", "de"])]
    {
        let mut manifest: serde_json::Value = sandbox.read(file).parse().unwrap();
        manifest["languages"] = json!(languages);
        sandbox.write(file, manifest.to_string());
    }
    let texts =
        ["We built wells for villages.", "Wir haben unsere Emissionen um ein Drittel gesenkt."];
    let alone = classify(&sandbox, jsonl(&texts), "");
    assert_eq!((alone[1].foreign_language.as_deref(), alone[1].goals.len()), (Some("de"), 0));
    let routed = classify(&sandbox, jsonl(&texts), "--fallback-model other");
    let stated = classify(&sandbox, jsonl(&texts), "--fallback-model other --language de");
    assert_eq!((&routed[0], &routed[1]), (&alone[0], &stated[1]));
    assert_eq!((routed[1].language.as_deref(), &routed[1].foreign_language), (Some("de"), &None));
    assert_ne!(stated[0].scores, alone[0].scores);
    assert_contains(
        &sandbox.goalsum("classify table --model model --language de").fails(2),
        "reads en",
    );
}
