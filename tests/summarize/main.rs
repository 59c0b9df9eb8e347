//! `goalsum summarize` and `goalsum info` through the real binary, and the library beside them.

#[path = "../common/mod.rs"]
mod common;

mod classify;
mod documents;
mod files;
mod focus;
mod formats;
mod languages;
mod output;
mod summaries;
mod urls;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use common::model::{GOALS, THRESHOLD};
use common::{Outcome, Record, Sandbox, assert_contains, records, sentences};
use goalsum::{ErrorKind, Options, Summarizer};
use goalsum_core::ranking::{RankedReport, Reports};
use serde_json::Value;

fn texts(records: &[Record]) -> Vec<&str> {
    records.iter().map(|record| record.text.as_str()).collect()
}

/// The first document of `--format json`.
fn report(sandbox: &Sandbox, arguments: &str) -> RankedReport {
    let command = format!("summarize --model model --format json {arguments}");
    let json = sandbox.goalsum(&command).succeeds();
    serde_json::from_str::<Reports>(&json).unwrap().documents.remove(0)
}

/// What the page's script is told.
fn page_data(page: &str) -> Value {
    let rest = page.split_once("application/json\">").unwrap().1;
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn selecting_everything() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut manifest: Value = serde_json::from_str(&sandbox.read("model/model.json")).unwrap();
    manifest["thresholds"] = vec![1e-6; GOALS].into();
    sandbox.write("model/model.json", manifest.to_string());
    sandbox
}

#[test]
fn every_sentence_has_a_record_and_goals_only_narrow_the_selection() {
    let (sandbox, document) = (Sandbox::new(), sentences(80, 1));
    let all = sandbox.score(&document.join(" "), "");
    let some = sandbox.score(&document.join("\n\n"), "--lines --goals 13,7");
    assert_eq!(texts(&all), document);
    for (index, (all, some)) in all.iter().zip(&some).enumerate() {
        assert_eq!((&*all.document, all.index, all.scores.len()), ("input.txt", index, GOALS));
        let reached = |goal: &u32| all.scores[*goal as usize - 1] >= THRESHOLD;
        assert_eq!(all.goals, Vec::from_iter((1..=17).filter(reached)));
        assert_eq!(some.goals, Vec::from_iter([7, 13].into_iter().filter(reached)));
        assert_eq!(some.scores, all.scores);
    }
    assert!(all.iter().any(|record| record.goals.len() > 1), "goals are independent");
}

#[test]
fn the_end_of_a_long_document_is_really_scored() {
    let (sandbox, filler) = (Sandbox::new(), "We cut waste. ".repeat(300));
    let [wells, schools] = ["We built wells for 40 villages.", "We built schools for 40 villages."]
        .map(|last| sandbox.score(&(filler.clone() + last), ""));
    assert_eq!((wells.len(), &*wells[300].text), (301, "We built wells for 40 villages."));
    assert_ne!(wells[300].scores, schools[300].scores);
    assert_eq!(wells[..250], schools[..250]);
}

#[test]
fn long_short_and_odd_sentences_each_get_one_result() {
    let long = "Water and waste ".repeat(667) + "fell.";
    let document = ["End poverty.", &long, "The tag [SEP] is text.", "So is [CLS]."];
    let all = Sandbox::new().score(&document.join(" "), "");
    assert_eq!(texts(&all), document);
    assert!(all.iter().map(|record| record.split).eq([false, true, false, false]));
}

#[test]
fn empty_input_is_an_empty_result() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.txt", "");
    sandbox.write("blank.txt", "\u{feff} \r\n\t\n");
    for format in ["text", "jsonl"] {
        let arguments = format!("summarize empty.txt blank.txt - --model model --format {format}");
        assert_eq!(sandbox.goalsum(&arguments).succeeds(), "");
    }
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let sandbox = Sandbox::new();
    let scores = sandbox.score("=SUM(A1), \"we\" said\n", "--lines").remove(0).scores;
    sandbox.goalsum("summarize input.txt --lines --model model --format csv -o out.csv").succeeds();
    let mut table = csv::Reader::from_path(sandbox.path("out.csv")).unwrap();
    assert_eq!(&table.headers().unwrap()[5], "score_1");
    let row = table.records().next().unwrap().unwrap();
    assert_eq!(&row[2], "'=SUM(A1), \"we\" said");
    assert!(row.iter().skip(5).take(GOALS).map(|cell| cell.parse::<f32>().unwrap()).eq(scores));

    sandbox.write("input.txt", "Costs fell;=1+1");
    let table = sandbox.goalsum("summarize input.txt --model model --format csv").succeeds();
    assert_contains(&table, ",\"Costs fell;=1+1\",");

    sandbox.write("input.txt", sentences(20, 3).join(" \u{1b}[2J\n"));
    let text = sandbox.goalsum("summarize input.txt --lines --model model").succeeds();
    assert!(text.contains("[2J") && !text.contains('\u{1b}'), "{text:?}");
}

#[test]
fn a_pipe_gets_results_before_its_input_ends_and_may_close_early() {
    let (sandbox, text) = (Sandbox::new(), sentences(50, 4).join("\n") + "\n");
    let mut command = sandbox.goalsum("summarize - --lines --model model --format jsonl --log off");
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    input.write_all(text.as_bytes()).unwrap();
    let first = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(records(&first)[0].scores, sandbox.score(&text, "--lines")[0].scores);
    while input.write_all(text.as_bytes()).is_ok() {}
    assert!(process.wait().unwrap().success());
}

#[test]
fn an_unreadable_document_does_not_cost_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.txt", b"Caf\xe9 au lait.");
    let good = sandbox.score("We cut waste.", "");
    let arguments = "summarize bad.txt input.txt --model model --format jsonl -o out.jsonl";
    let log = sandbox.goalsum(arguments).fails(1);
    assert_contains(&log, "bad.txt: this is not UTF-8 near byte 4");
    assert_contains(&log, "1 of 2 documents could not be read");
    assert_eq!(records(&sandbox.read("out.jsonl")), good);
}

#[test]
fn wrong_calls_and_files_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "We cut waste.");
    sandbox.write("a.pdf", "%PDF-1.7\n");
    sandbox.write("line.txt", "a".repeat(2 << 20));
    for (arguments, code, cause) in [
        ("missing.txt", 1, "missing.txt: No such file"),
        ("model", 1, "model: this folder has no PDF, HTML, ESEF, DOCX, Markdown or text file"),
        ("a.pdf", 1, "a.pdf: the PDF is cut off"),
        ("a.pdf --pages 5-2", 2, "pages count from 1"),
        ("a.txt --by report", 2, "add --format csv"),
        (". -o a.txt", 2, "would overwrite this input"),
        ("line.txt --lines", 1, "line.txt: a sentence is longer than the limit of 1048576"),
        ("a.txt -o missing/out.txt", 1, "missing/out.txt: No such file"),
        ("a.txt -o ./a.txt", 2, "would overwrite this input"),
        ("a.txt --goals 18", 2, "no goal 18"),
        ("a.txt --stride 0", 2, "a stride is"),
        ("a.txt --device tpu", 2, "a device is"),
    ] {
        let log = sandbox.goalsum(&format!("summarize {arguments} --model model")).fails(code);
        assert_contains(&log, cause);
    }
    let input = std::fs::File::open(sandbox.path("a.txt")).unwrap();
    let log = sandbox.goalsum("summarize - -o a.txt --model model").stdin(input).fails(2);
    assert_contains(&log, "would overwrite this input");
    assert_eq!(sandbox.read("a.txt"), "We cut waste.");
}

#[test]
fn a_damaged_model_is_one_line_that_names_the_file() {
    let sandbox = Sandbox::new();
    let files = ["model.json", "config.json", "tokenizer.json"];
    for file in files.into_iter().chain(["model.safetensors", "heads.safetensors"]) {
        let name = format!("model/{file}");
        let whole = std::fs::read(sandbox.path(&name)).unwrap();
        sandbox.write(&name, &whole[..whole.len() / 2]);
        for command in ["summarize -", "serve --listen 127.0.0.1:0", "info"] {
            let log = sandbox.goalsum(&format!("{command} --model model")).fails(1);
            assert!(log.contains(file) && log.lines().count() == 1, "{log}");
        }
        sandbox.write(&name, whole);
    }
    assert_contains(&sandbox.goalsum("summarize - --model nowhere").fails(1), "nowhere");
}

#[test]
fn without_a_gpu_auto_takes_the_cpu_and_cuda_is_an_error() {
    let sandbox = Sandbox::new();
    let info = |flags: &str| {
        let mut command = sandbox.goalsum(&format!("info --model model {flags}"));
        command.env("CUDA_VISIBLE_DEVICES", "");
        command
    };
    assert_contains(&info("--device auto").succeeds(), "; no GPU: ");
    assert_eq!(info("--device cuda").fails(1).lines().count(), 1);
    let json = info("--device auto --stride 3 --format json").succeeds();
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&json["device"]["device"], &json["model"]["stride"]), (&"cpu".into(), &3.into()));
    assert_eq!(json["model"]["labels"][12]["title"], "Climate Action");
}

#[test]
fn the_library_gives_what_the_command_prints_on_any_thread() {
    let (sandbox, document) = (Sandbox::new(), sentences(60, 5));
    let (text, mut options) = (document.join(" "), Options::default());
    options.device = goalsum::Device::Cpu;
    options.model = Some(sandbox.path("model"));
    let summarizer = Summarizer::new(&options).unwrap();
    let (split, given) = std::thread::scope(|scope| {
        let split = scope.spawn(|| summarizer.score_text(&text).unwrap());
        let given = summarizer.score_sentences(&document).unwrap();
        (split.join().unwrap(), given)
    });
    let printed = sandbox.score(&text, "");
    assert_eq!((split.len(), given.len()), (60, 60));
    for ((split, given), printed) in split.iter().zip(&given).zip(&printed) {
        assert_eq!((&split.scores, &given.scores), (&printed.scores, &printed.scores));
        assert_eq!(text[split.span.clone().unwrap()], printed.text);
        assert!(summarizer.selected(split).iter().map(|goal| &goal.0).eq(&printed.goals));
    }
    for summary in summarizer.summarize(&text).unwrap() {
        let selected = printed.iter().filter(|record| record.goals.contains(&summary.goal.0));
        assert!(summary.extracts.iter().map(|got| got.index).eq(selected.map(|got| got.index)));
    }
    let too_long = summarizer.score_sentences(["a".repeat(2 << 20)]);
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::Limit);
}
