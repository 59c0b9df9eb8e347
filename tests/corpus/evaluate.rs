//! `goalsum evaluate` and `goalsum tune`, against `summarize`'s scores.

use serde_json::Value;

use crate::common::model::{GOALS, THRESHOLD};
use crate::common::{Outcome, Sandbox, assert_contains, sentences};

/// Writes a table whose cell for each sentence and column is `target`.
fn write_table(
    sandbox: &Sandbox,
    name: &str,
    sentences: &[String],
    target: impl Fn(usize, usize) -> bool,
) {
    let header: String = (1..=GOALS).map(|goal| format!(",{goal}")).collect();
    let row = |(nth, sentence)| {
        let cells: String =
            (0..GOALS).map(|at| if target(nth, at) { ",1" } else { ",0" }).collect();
        format!("{sentence}{cells}\n")
    };
    let rows: String = sentences.iter().enumerate().map(row).collect();
    sandbox.write(name, format!("sentence{header}\n{rows}"));
}

fn figures(sandbox: &Sandbox, arguments: &str) -> Value {
    let json = sandbox.goalsum(&format!("{arguments} --model model --format json")).succeeds();
    serde_json::from_str(&json).unwrap()
}

fn manifest(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("model/model.json")).unwrap()
}

#[test]
fn the_figures_count_what_summarize_selects() {
    let sandbox = Sandbox::new();
    let target = |nth: usize, column: usize| (nth + column).is_multiple_of(3);
    // By goal, then by whether it was selected, then by whether it should have been.
    let mut counts = [[[0; 2]; 2]; GOALS];
    let mut with_false_selection = 0;
    for seed in [1, 2] {
        let mut document = sentences(150, seed);
        document[7] = "water and waste ".repeat(100);
        write_table(&sandbox, &format!("corpus/test/{seed}.csv"), &document, target);
        for record in sandbox.score(&document.join("\n"), "--lines --stride 3") {
            let outcome = |at| (record.scores[at] >= THRESHOLD, target(record.index, at));
            for (at, (selected, target)) in (0..GOALS).map(outcome).enumerate() {
                counts[at][usize::from(selected)][usize::from(target)] += 1;
            }
            with_false_selection += usize::from((0..GOALS).any(|at| outcome(at) == (true, false)));
        }
    }
    sandbox.write("corpus/train/other.csv", "not read");

    let report = figures(&sandbox, "evaluate corpus --stride 3");
    for (column, [[rejected, missed], [false_alarms, found]]) in counts.into_iter().enumerate() {
        let names = ["true_negatives", "false_negatives", "false_positives", "true_positives"];
        let reported = names.map(|name| report["goals"][column][name].as_i64().unwrap());
        assert_eq!(reported, [rejected, missed, false_alarms, found]);
    }
    let all = |selected: usize, target: usize| {
        counts.iter().map(|goal| goal[selected][target] as f64).sum::<f64>()
    };
    let f1 = 2.0 * all(1, 1) / (2.0 * all(1, 1) + all(1, 0) + all(0, 1));
    assert_eq!((&report["count"], &report["micro"]["f1"]), (&300.into(), &f1.into()));
    assert_eq!(report["false_selection_rate"], all(1, 0) / (all(1, 0) + all(0, 0)));
    assert_eq!(report["any_false_selection_rate"], with_false_selection as f64 / 300.0);

    let table = sandbox.goalsum("evaluate corpus/test --stride 3 --model model").succeeds();
    let micro = table.lines().find(|line| line.starts_with("micro")).unwrap();
    assert!(micro.contains(&format!("{f1:.3}")) && table.contains("Climate Action"), "{table}");
}

#[test]
fn a_passage_has_a_goal_when_any_of_its_sentences_does() {
    let sandbox = Sandbox::new();
    let text = sentences(8, 3).join(" ");
    let records = sandbox.score(&text, "");
    let selecting = |goal: &u32| records.iter().filter(|r| r.goals.contains(goal)).count();
    let partly = (1..=17).find(|goal| selecting(goal) == 1).unwrap();
    let never = (1..=17).find(|goal| selecting(goal) == 0).unwrap();
    let rows = [(partly, "3,1"), (partly, "2,0"), (partly, "0,3"), (partly, "2,2"), (never, "0,1")];
    let rows: String = rows.map(|(goal, votes)| format!("{text},{goal},{votes}\n")).concat();
    sandbox.write("passages.csv", format!("text,sdg,labels_positive,labels_negative\n{rows}"));

    let report = figures(&sandbox, "evaluate --passages passages.csv");
    assert_eq!(report["count"], 4, "the tied passage is left out");
    assert_eq!(report["micro"]["accuracy"], 3.0 / 4.0);
    assert_eq!(report["macro"]["accuracy"], (2.0 / 3.0 + 1.0) / 2.0);
    assert_eq!(report["false_selection_rate"], 1.0 / 2.0);
}

#[test]
fn tuning_finds_the_settings_that_made_the_labels_and_saves_them() {
    let sandbox = Sandbox::new();
    let (document, original) = (sentences(200, 4), manifest(&sandbox));
    let records = sandbox.score(&document.join("\n"), "--lines --stride 2");
    let cut = |column: usize| {
        let mean = records.iter().map(|record| record.scores[column]).sum::<f32>() / 200.0;
        (100.0 * mean).round().min(70.0) / 100.0
    };
    let target = |nth: usize, column| records[nth].scores[column] >= cut(column);
    write_table(&sandbox, "corpus/validation/a.csv", &document, target);
    let mut centered = original.clone();
    centered["alignments"] = vec!["center"; GOALS].into();
    sandbox.write("model/model.json", centered.to_string());

    let tune = "tune corpus --search per-goal --stride 2";
    assert_eq!(figures(&sandbox, &format!("{tune} --dry-run"))["micro"]["f1"], 1.0);
    assert_eq!(manifest(&sandbox), centered);
    let only_centered = figures(&sandbox, &format!("{tune} --dry-run --alignments center"));
    assert!(only_centered["micro"]["f1"].as_f64().unwrap() < 1.0);

    let tuned = figures(&sandbox, tune);
    assert_eq!(figures(&sandbox, "evaluate corpus/validation"), tuned);
    let saved = manifest(&sandbox);
    for column in (0..GOALS).filter(|&column| cut(column) < 0.7) {
        assert_eq!(saved["alignments"][column], original["alignments"][column]);
        assert_eq!(saved["thresholds"][column].as_f64().unwrap() as f32, cut(column));
    }
}

#[test]
fn a_goal_without_positives_is_reported_and_gives_numbers() {
    let sandbox = Sandbox::new();
    write_table(&sandbox, "a.csv", &sentences(20, 5), |nth, column| nth < 9 && column < 16);
    for command in ["evaluate", "tune"] {
        let output = sandbox.goalsum(&format!("{command} a.csv --model model")).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("no positives here: 17"));
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("NaN")
        );
    }
}

#[test]
fn unusable_labels_are_refused_and_the_model_is_left_alone() {
    let sandbox = Sandbox::new();
    let before = manifest(&sandbox);
    write_table(&sandbox, "zeros.csv", &sentences(3, 6), |_, _| false);
    sandbox.write("narrow.csv", "sentence,1\nWe cut waste.,1\n");
    sandbox.write("own.csv", "sentence,audits\nWe checked.,1\n");
    sandbox.write("empty.csv", "text,sdg,label\n");
    for (arguments, code, cause) in [
        ("tune zeros.csv --model model", 1, "no sentence has a goal"),
        ("tune zeros.csv", 2, "the built-in model cannot be changed"),
        ("tune narrow.csv --model model", 1, "narrow.csv: the label \"2\" has no column"),
        ("evaluate own.csv --model model", 1, "own.csv: no column is one of the model's labels"),
        ("evaluate missing --model model", 1, "missing: No such file"),
        ("evaluate --passages empty.csv --model model", 1, "no passage is judged"),
        ("evaluate zeros.csv --passages empty.csv", 2, "cannot be used with"),
    ] {
        let message = sandbox.goalsum(arguments).fails(code);
        assert_contains(&message, cause);
    }
    assert_eq!(manifest(&sandbox), before);
}

#[test]
fn ordinary_tables_are_read() {
    let sandbox = Sandbox::new();
    sandbox.write("some.csv", include_str!("cases/some-goals.csv"));
    sandbox.write("titled.csv", include_str!("cases/goal-titles-in-header.csv"));
    sandbox.write("listed.csv", include_str!("cases/python-list.csv"));
    sandbox.write("ragged.csv", "sentence,6,7,13\nWe built wells.,x\nWe cut.,,x,x\nWe pay.\n");
    for (table, count, rows, goals) in [
        ("some.csv", 2, 3, &[6, 7, 13][..]),
        ("titled.csv", 4, GOALS, &[5, 6, 7, 13]),
        ("--passages listed.csv", 2, GOALS, &[6, 7, 13]),
        ("ragged.csv", 3, 3, &[6, 7, 13]),
    ] {
        let figures = figures(&sandbox, &format!("evaluate {table}"));
        let all = figures["goals"].as_array().unwrap();
        let has_one = |row: &&Value| row["true_positives"] == 1 || row["false_negatives"] == 1;
        assert!(all.iter().filter(has_one).map(|row| &row["goal"]).eq(goals), "{table}: {figures}");
        assert_eq!((&figures["count"], all.len()), (&count.into(), rows), "{table}");
    }
}
