//! `goalsum train`, through the real binary.

#[path = "../common/mod.rs"]
mod common;
mod defaults;
mod details;
mod released;

use std::process::Stdio;

use common::{Outcome, Sandbox, TOPICS, assert_contains, records, sentences};

const TRAIN: &str = "train corpus --encoder model --max-tokens 32 --batch-tokens 128";

fn train(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.goalsum(&format!("{TRAIN} {flags}")).logs()
}

fn files(sandbox: &Sandbox, folder: &str) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = sandbox.path(folder).read_dir().unwrap().map(Result::unwrap);
    let read = |entry: std::fs::DirEntry| (entry.file_name(), std::fs::read(entry.path()).unwrap());
    let mut files: Vec<_> = entries.map(read).collect();
    files.sort();
    files
}

fn manifest(sandbox: &Sandbox, model: &str) -> serde_json::Value {
    sandbox.read(&format!("{model}/model.json")).parse().unwrap()
}

fn score(sandbox: &Sandbox, model: &str) -> Vec<common::Record> {
    sandbox.write("new.txt", sentences(50, 3).join("\n"));
    records(
        &sandbox.goalsum(&format!("summarize new.txt --model {model} --format jsonl")).succeeds(),
    )
}

#[test]
fn a_tuned_model_finds_its_labels_in_new_text_and_exports_unchanged() {
    let sandbox = Sandbox::with_corpus(1500, 60);
    for (out, flags) in [("adapters", "--rate 5e-3"), ("full", "--rate 2e-3 --schedule noam")] {
        let log = train(&sandbox, &format!("--out {out} --tune {out} --head-rate 0.03 {flags}"));
        assert_contains(&log, "no training sentence has the label \"moon\"");
        assert!(!log.contains("NaN"), "{log}");
        let scored = score(&sandbox, out);
        let wrong = scored.iter().filter(|record| {
            let due = (1..).zip(TOPICS).filter(|(_, word)| record.text.contains(word));
            !due.map(|(goal, _)| goal).eq(record.goals.iter().copied())
        });
        let wrong: Vec<_> = wrong.collect();
        assert!(wrong.len() <= 2, "{log}\n{wrong:?}");

        sandbox.goalsum(&format!("export --model {out} --out plain-{out}")).succeeds();
        assert_eq!(score(&sandbox, &format!("plain-{out}")), scored);
    }
}

#[test]
fn a_stopped_or_killed_run_ends_as_an_unbroken_one() {
    let sandbox = Sandbox::with_corpus(120, 60);
    sandbox.write("more.csv", "text,goals\nClean water. More water.,water\nWe cut pay.,\n");
    let recipe =
        "--epochs 3 --dropout 0.1 --accumulate 2 --passages more.csv:50% --checkpoint-every 0";
    train(&sandbox, &format!("--out unbroken {recipe}"));
    let unbroken = files(&sandbox, "unbroken");
    assert_eq!(unbroken.len(), 3);

    for steps in [3, 9] {
        train(&sandbox, &format!("--out stopped {recipe} --max-steps {steps} --threads 1"));
    }
    assert_contains(&train(&sandbox, &format!("--out stopped {recipe}")), "resuming after step 9");
    assert!(files(&sandbox, "stopped") == unbroken);

    let mut command = sandbox.goalsum(&format!("{TRAIN} --out killed {recipe}"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.path("killed/model.json").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    train(&sandbox, &format!("--out killed {recipe}"));
    assert!(files(&sandbox, "killed") == unbroken);
}

#[test]
fn a_diverging_run_stops_and_keeps_its_checkpoint() {
    let sandbox = Sandbox::with_corpus(120, 60);
    let flags = "--out wild --tune full --rate 1e30 --weight-decay 0 --checkpoint-every 0";
    let command = format!("{TRAIN} {flags}");
    let log = sandbox.goalsum(&command).fails(1);
    assert_contains(&log, "diverged at step 2");
    let before = files(&sandbox, "wild");
    assert_contains(&sandbox.goalsum(&command).fails(1), "resuming after step 1");
    assert!(files(&sandbox, "wild") == before);
}

#[test]
fn another_model_is_never_overwritten() {
    let sandbox = Sandbox::with_corpus(20, 60);
    train(&sandbox, "--out heads --tune heads --epochs 3");
    let before = files(&sandbox, "heads");
    assert_eq!(before.len(), 2);
    assert_contains(
        &train(&sandbox, "--out heads --tune heads --epochs 3"),
        "finished model already",
    );
    for flags in ["--out heads --tune heads --epochs 3 --seed 1", "--out model"] {
        assert_contains(&sandbox.goalsum(&format!("{TRAIN} {flags}")).fails(2), "another recipe");
    }
    assert_contains(&sandbox.goalsum("export --model model --out heads").fails(2), "--force");
    let table = sandbox.read("corpus/train/a.csv");
    sandbox.write("corpus/train/a.csv", table.replacen(",0,0\n", ",1,0\n", 1));
    let log = sandbox.goalsum(&format!("{TRAIN} --out heads --tune heads --epochs 3")).fails(2);
    assert_contains(&log, "differs in the data");
    assert!(files(&sandbox, "heads") == before);
}

#[test]
fn weights_without_a_manifest_are_never_overwritten() {
    let sandbox = Sandbox::with_corpus(20, 20);
    sandbox.write("mine/heads.safetensors", "precious");
    sandbox.write("each/goal-1/adapter.safetensors", "precious");
    std::fs::remove_file(sandbox.path("model/model.json")).unwrap();
    for out in ["mine", "model", "each --one-vs-rest"] {
        let log = sandbox.goalsum(&format!("{TRAIN} --out {out}")).fails(2);
        assert_contains(&log, "holds weights that are not this run's");
    }
    assert_eq!(files(&sandbox, "mine"), [("heads.safetensors".into(), b"precious".into())]);
    assert_eq!(sandbox.read("each/goal-1/adapter.safetensors"), "precious");
}

#[test]
fn an_adapter_refuses_another_encoder() {
    let sandbox = Sandbox::with_corpus(20, 60);
    train(&sandbox, "--out tuned --epochs 1");
    common::model::write(&sandbox.path("other"), 1);
    let log = sandbox.goalsum("info --model tuned --encoder other").fails(1);
    assert_contains(&log, "does not have the SHA-256");
}

#[test]
fn an_export_warns_when_its_own_encoder_is_passed_over() {
    let sandbox = Sandbox::with_corpus(20, 60);
    train(&sandbox, "--out tuned --epochs 1");
    sandbox.goalsum("export --model tuned --out plain").succeeds();
    let log = |encoder| sandbox.goalsum(&format!("info --model plain --encoder {encoder}")).logs();
    assert_contains(&log("model"), "plain holds its own encoder, and model has other weights");
    assert!(!log("plain").contains("own encoder"));
}

#[test]
fn a_run_starts_from_an_earlier_model_only_if_nothing_of_it_is_lost() {
    let sandbox = Sandbox::with_corpus(60, 20);
    train(&sandbox, "--out first --rank 4 --epochs 3");
    train(&sandbox, "--out second --from first --epochs 1 --rate 0 --head-rate 0");
    assert_eq!(score(&sandbox, "second"), score(&sandbox, "first"));
    for (flags, cause) in [("first --tune heads", "tuned more"), ("model", "other labels")] {
        let log = sandbox.goalsum(&format!("{TRAIN} --out third --from {flags}")).fails(2);
        assert_contains(&log, cause);
    }
}
