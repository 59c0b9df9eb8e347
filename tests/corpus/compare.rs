//! `goalsum compare`.

use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{Outcome, Sandbox, TOPICS, assert_contains, sentences};

const TINY: &str = "--encoder model --epochs 1";
const FLAGS: &str = "-- --max-tokens 48 --batch-tokens 128";

/// Also two test documents.
fn sandbox(train: usize) -> Sandbox {
    let sandbox = Sandbox::with_corpus(train, 40);
    for (name, seed) in [("a", 3), ("b", 4)] {
        let row = |text: &String| {
            let [water, solar] = TOPICS.map(|word| u8::from(text.contains(word)));
            format!("{text},{water},{solar},0\n")
        };
        let rows: String = sentences(20, seed).iter().map(row).collect();
        let table = format!("sentence,water,solar,moon\n{rows}");
        sandbox.write(&format!("corpus/test/{name}.csv"), table);
    }
    sandbox
}

fn compare(sandbox: &Sandbox, flags: &str) -> Value {
    let arguments = format!("compare corpus --out runs --format json {flags}");
    serde_json::from_str(&sandbox.goalsum(&arguments).succeeds()).unwrap()
}

fn runs(sandbox: &Sandbox) -> usize {
    sandbox.path("runs").read_dir().map_or(0, Iterator::count)
}

fn folder(sandbox: &Sandbox, method: &Value) -> PathBuf {
    sandbox.path(method["folders"][0].as_str().unwrap())
}

#[test]
fn the_baselines_give_a_worked_examples_figures_and_leave_the_corpus_alone() {
    let sandbox = Sandbox::new();
    let table = |rows: &[&str]| format!("sentence,6,13\n{}\n", rows.join("\n"));
    let (water, climate, other) = ("Clean water.,1,0", "Climate change.,0,1", "=Sales rose.,0,0");
    let late = [&[water; 2][..], &[other; 6], &[climate; 5]].concat();
    sandbox.write("corpus/validation/a.csv", table(&late));
    sandbox.write("corpus/test/b.csv", table(&late));
    sandbox.write("corpus/test/c.csv", table(&[other, water]));
    let run = |flags: &str| {
        let mut command = sandbox.goalsum(&format!("compare corpus --methods mmr,LEAD {flags}"));
        command.env("XDG_CACHE_HOME", sandbox.path("cache")).succeeds()
    };

    let figures: Value = serde_json::from_str(&run("--format json")).unwrap();
    assert_eq!(figures.as_object().unwrap().keys().collect::<Vec<_>>(), ["lead", "mmr"]);
    let each =
        |method: &str, field: &str| [0, 1].map(|at| figures[method]["goals"][at][field].clone());
    assert_eq!(each("lead", "goal"), [6, 13]);
    assert_eq!(each("lead", "length"), [2, 13]);
    assert_eq!(each("lead", "f1"), [6.0 / 7.0, 10.0 / 20.0]);
    assert_eq!(figures["lead"]["micro_f1"], 16.0 / 27.0);
    assert_eq!(figures["lead"]["macro_f1"], (6.0 / 7.0 + 0.5) / 2.0);
    assert_eq!(
        (each("mmr", "lambda"), each("mmr", "length")),
        ([1.0; 2].map(Value::from), [5; 2].map(Value::from))
    );
    assert_eq!(each("mmr", "f1"), [6.0 / 10.0, 10.0 / 12.0]);
    // The interval's ends are the two documents alone, each drawn twice.
    assert_eq!(figures["mmr"]["micro_f1_interval"], json!([2.0 / 5.0, 14.0 / 17.0]));
    assert_eq!(figures["lead"]["gap_to_best"], 16.0 / 27.0 - 16.0 / 22.0);
    assert_eq!(figures["lead"]["gap_to_best_interval"], json!([14.0 / 22.0 - 14.0 / 17.0, 0.0]));

    let predictions = folder(&sandbox, &figures["lead"]).join("predictions.csv");
    assert!(predictions.starts_with(sandbox.path("cache")));
    let predictions = std::fs::read_to_string(predictions).unwrap();
    assert!(predictions.starts_with('\u{feff}'), "or Excel would garble its accents");
    assert_contains(&predictions, "\"b\",3,\"'=Sales rose.\",0,1\n");
    assert_eq!(sandbox.path("corpus").read_dir().unwrap().count(), 2);

    let tables = run("--goals 13").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&tables, "goal lead L mmr λ mmr L 13 Climate Action 13 1.0 5 Table 6.3");
    assert_contains(&tables, "13 Climate Action 0.500 0.833 Total (micro) 0.500 0.833");
    assert_contains(&tables, "Total 0.333 0.867");
}

#[test]
fn every_method_runs_and_agrees_with_evaluate_on_the_model_that_it_keeps() {
    let sandbox = sandbox(40);
    let figures = compare(&sandbox, &format!("{TINY} {FLAGS}"));
    for name in ["sentence-bert", "query-bert", "transformer", "simple", "span"] {
        let (method, model) = (&figures[name], folder(&sandbox, &figures[name]).join("model"));
        let mut evaluate = sandbox.goalsum("evaluate corpus --format json --model");
        let report: Value = serde_json::from_str(&evaluate.arg(model).succeeds()).unwrap();
        assert_eq!(method["micro_f1"], report["micro"]["f1"], "{name}");
        assert_eq!(method["accuracy"], report["micro"]["accuracy"], "{name}");
        assert_eq!(method["goals"][1]["f1"], report["goals"][1]["f1"], "{name}");
        assert!(method["tokens_trained"].as_u64() > Some(0), "{name}");
    }
    let tables = sandbox.goalsum(&format!("compare corpus --out runs {TINY} {FLAGS}")).succeeds();
    (1..=6).for_each(|number| assert_contains(&tables, &format!("Table 6.{number}")));
    assert_eq!(runs(&sandbox), 7);
}

#[test]
fn a_run_is_reused_until_its_corpus_or_recipe_changes() {
    let sandbox = sandbox(20);
    let with =
        |flags: &str, more: &str| compare(&sandbox, &format!("{TINY} {flags} {FLAGS} {more}"));
    let first = with("--methods simple", "");
    // Its times would differ if it had run again.
    let second = with("--methods simple,lead", "--rank 16");
    assert_eq!((&first["simple"]["seconds"], runs(&sandbox)), (&second["simple"]["seconds"], 2));

    let seeds = &with("--methods simple --seeds 2", "")["simple"];
    let [a, b] = [0, 1].map(|nth| seeds["seeds"][nth]["micro_f1"].as_f64().unwrap());
    assert_eq!(first["simple"]["micro_f1"], a);
    assert_eq!((seeds["micro_f1"].as_f64(), runs(&sandbox)), (Some((a + b) / 2.0), 3));

    with("--methods simple,simple-ovr --goals 2", "");
    let both = with("--methods simple,simple-ovr --goals 2,1", "");
    assert_eq!((&both["simple-ovr"]["goals"][1]["title"], runs(&sandbox)), (&json!("solar"), 5));
    assert_eq!(both["simple"]["goals"][1], first["simple"]["goals"][1]);

    with("--methods simple,lead", "--rank 4");
    assert_eq!(runs(&sandbox), 6);
    for (table, total) in [("train/a", 7), ("validation/a", 9), ("test/b", 11)] {
        let path = format!("corpus/{table}.csv");
        sandbox.write(&path, sandbox.read(&path).replacen(",0\n", ",1\n", 1));
        with("--methods simple,lead", "");
        assert_eq!(runs(&sandbox), total, "{table}");
    }
    crate::common::model::write(&sandbox.path("model"), 1);
    with("--methods simple,lead", "");
    assert_eq!(runs(&sandbox), 12);
}

#[test]
fn a_killed_comparison_ends_as_an_unbroken_one() {
    let sandbox = sandbox(150);
    let flags = format!("--methods lead,simple {TINY} {FLAGS}");
    let unbroken = compare(&sandbox, &flags);
    let (lead, simple) =
        (folder(&sandbox, &unbroken["lead"]), folder(&sandbox, &unbroken["simple"]));
    let predictions = std::fs::read(simple.join("predictions.csv")).unwrap();
    std::fs::remove_dir_all(sandbox.path("runs")).unwrap();

    let mut command = sandbox.goalsum(&format!("compare corpus --out runs {flags}"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let log = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
    assert!(log.map(Result::unwrap).any(|line| line.contains("training for")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(lead.join("run.json").exists());
    assert_eq!(compare(&sandbox, &flags)["simple"]["goals"], unbroken["simple"]["goals"]);
    assert_eq!(std::fs::read(simple.join("predictions.csv")).unwrap(), predictions);
}

#[test]
fn the_thesis_recipe_says_what_it_will_take_and_trains_an_encoder_for_each_goal() {
    let sandbox = sandbox(20);
    let call =
        format!("compare corpus --out runs --recipe thesis --methods simple --goals 1,2 {TINY}");
    let estimate = sandbox.goalsum(&format!("{call} --dry-run")).succeeds();
    assert_contains(&estimate, "disk");
    assert_eq!(runs(&sandbox), 0);

    let log = sandbox.goalsum(&call).logs();
    assert!(log.find("disk").unwrap() < log.find("working in").unwrap(), "{log}");
    assert_eq!(runs(&sandbox), 2);
}

#[test]
fn a_mistake_is_named_before_anything_runs() {
    let sandbox = sandbox(20);
    for (arguments, code, cause) in [
        ("corpus/train", 1, "corpus/train has no validation/"),
        ("nowhere", 1, "nowhere: "),
        ("corpus --goals 4", 2, "no goal 4"),
        ("corpus --epochs 0", 2, "--epochs"),
        ("corpus -- --seed=3", 2, "give --seeds"),
        ("corpus -- --speed 3", 2, "--speed"),
    ] {
        let log =
            sandbox.goalsum(&format!("compare --out runs --encoder model {arguments}")).fails(code);
        assert_contains(&log, cause);
    }
    assert_eq!(runs(&sandbox), 0);

    let kept =
        folder(&sandbox, &compare(&sandbox, "--methods lead")["lead"]).join("predictions.csv");
    let table = std::fs::read_to_string(&kept).unwrap();
    let mut rows: Vec<_> = table.lines().collect();
    rows.swap(1, 2);
    std::fs::write(kept, rows.join("\n")).unwrap();
    let log = sandbox.goalsum("compare corpus --out runs --methods lead").fails(1);
    assert_contains(&log, "predictions.csv has been changed");
}
