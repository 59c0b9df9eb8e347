//! The defaults on the data that people have, and runs that learn nothing.

use serde_json::{Value, json};

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::{manifest, score, train};

/// Writes a table whose one label is `has` of each sentence and its place.
fn write(sandbox: &Sandbox, part: &str, texts: &[String], has: impl Fn(usize, &str) -> bool) {
    let row = |(nth, text): (usize, &String)| format!("{text},{}\n", u8::from(has(nth, text)));
    let rows: String = texts.iter().enumerate().map(row).collect();
    sandbox.write(&format!("corpus/{part}/a.csv"), format!("sentence,6\n{rows}"));
}

/// Short sentences, of which one in `period` is about water.
fn about_water(count: usize, period: usize) -> Vec<String> {
    let topics = ["jobs", "food", "schools", "forests", "cities", "health", "energy"];
    let topic = |nth: usize| if nth.is_multiple_of(period) { "water" } else { topics[nth % 7] };
    (0..count)
        .map(|nth| format!("We {} {}.", ["cut", "built", "pay"][nth % 3], topic(nth)))
        .collect()
}

fn f1(sandbox: &Sandbox, model: &str) -> f64 {
    let json =
        sandbox.goalsum(&format!("evaluate corpus --model {model} --format json")).succeeds();
    json.parse::<Value>().unwrap()["macro"]["f1"].as_f64().unwrap()
}

#[test]
fn a_few_hundred_rows_get_enough_steps_and_are_read_alone() {
    let sandbox = Sandbox::new();
    for (part, count) in [("train", 300), ("validation", 20), ("test", 31)] {
        write(&sandbox, part, &about_water(count, 4), |_, text| text.contains("water"));
    }
    let log = sandbox.goalsum("train corpus --encoder model --out small --tune heads").logs();
    assert_contains(&log, "training for 100 steps");
    assert_eq!(manifest(&sandbox, "small")["context"], false);
    assert_eq!(f1(&sandbox, "small"), 1.0);
    let alone = |text| {
        sandbox.write("two.txt", text);
        let jsonl = sandbox.goalsum("summarize two.txt --model small --format jsonl").succeeds();
        crate::common::records(&jsonl).swap_remove(0).scores
    };
    assert_eq!(alone("We cut jobs. We cut water."), alone("We cut jobs."));

    sandbox.goalsum("train corpus --encoder model --out more --from small --steps 1").succeeds();
    assert_eq!(manifest(&sandbox, "more")["context"], false);
    let flags = "--context --epochs 1 --batch-tokens 2048";
    let log = sandbox.goalsum(&format!("train corpus --encoder model --out asked {flags}")).logs();
    assert_contains(&log, "training for 1 steps");
    assert!(manifest(&sandbox, "asked")["context"].is_null());
}

#[test]
fn one_rare_goal_learns_at_a_lower_rate() {
    let sandbox = Sandbox::new();
    for (part, count) in [("train", 400), ("validation", 41), ("test", 61)] {
        write(&sandbox, part, &about_water(count, 20), |_, text| text.contains("water"));
    }
    train(&sandbox, "--out rare --one-vs-rest --goals 6 --validate end");
    assert_eq!(manifest(&sandbox, "rare")["training"]["recipe"]["rate"], 3e-4);
    assert_eq!(f1(&sandbox, "rare"), 1.0);
}

#[test]
fn a_run_that_learned_nothing_fails_unless_it_was_asked_to_be_short() {
    let sandbox = Sandbox::new();
    for (part, seed) in [("train", 1), ("validation", 2)] {
        write(&sandbox, part, &sentences(150, seed), |nth, _| nth % 3 == 0);
    }
    let frozen = "--out frozen --rate 0 --head-rate 0 --validate never";
    for flags in ["--out noise --validate end", "--out noise --validate end", frozen] {
        let log = sandbox.goalsum(&format!("{} --tune heads {flags}", crate::TRAIN)).fails(1);
        assert_contains(&log, "training learned nothing");
    }
    assert_contains(&sandbox.goalsum("summarize - --model noise").fails(2), "untrained");
    assert_contains(&train(&sandbox, "--out short --steps 2"), "no better than chance");
    assert_contains(&train(&sandbox, "--out paused --max-steps 2"), "stopped after step 2");

    write(&sandbox, "train", &sentences(9, 1), |_, _| false);
    let log = sandbox.goalsum(&format!("{} --out none", crate::TRAIN)).fails(1);
    assert_contains(&log, "nothing to learn");
}

#[test]
fn a_member_that_learned_nothing_fails_the_run_and_spares_the_others() {
    let sandbox = Sandbox::new();
    let row = |(nth, text): (usize, &String)| {
        format!("{text},{},{}\n", u8::from(nth / 84 == 0), u8::from(text.contains("water")))
    };
    // Each half has the same sentences, and only the first has the first label.
    let rows: String = about_water(168, 4).iter().enumerate().map(row).collect();
    sandbox.write("a.csv", format!("sentence,early,water\n{rows}"));
    let flags = "--out both --one-vs-rest --tune heads --validate never";
    let log = sandbox.goalsum(&format!("train a.csv --encoder model {flags}")).fails(1);
    assert_contains(&log, "learned nothing of the labels [\"early\"]");
    assert_eq!(manifest(&sandbox, "both")["untrained"], json!(["early"]));
}

#[test]
fn a_label_without_positives_is_untrained_until_a_later_run_has_some() {
    let sandbox = Sandbox::with_corpus(60, 20);
    train(&sandbox, "--out each --one-vs-rest --steps 2");
    assert_eq!(manifest(&sandbox, "each")["untrained"], json!(["moon"]));
    assert_eq!(manifest(&sandbox, "each")["training"]["members"][2]["steps"], 0);

    train(&sandbox, "--out first --steps 2");
    let mut first = manifest(&sandbox, "first");
    assert_eq!((&first["untrained"], &first["languages"]), (&json!(["moon"]), &Value::Null));
    (first["thresholds"], first["languages"]) = (json!([0, 0, 0]), json!(["en"]));
    sandbox.write("first/model.json", first.to_string());
    assert!(score(&sandbox, "first").iter().all(|record| record.goals == [1, 2]));

    sandbox.write("moon.csv", "sentence,water,solar,moon\nWe built.,0,0,1\nWe cut water.,1,0,0\n");
    for command in ["evaluate", "tune"] {
        let json =
            sandbox.goalsum(&format!("{command} moon.csv --model first --format json")).succeeds();
        let moon = &json.parse::<Value>().unwrap()["goals"][2];
        assert_eq!((&moon["untrained"], &moon["true_positives"]), (&json!(true), &json!(0)));
    }
    let onward = "--encoder model --from first --steps 1 --validate never --out";
    for (table, untrained) in [("corpus", json!(["moon"])), ("moon.csv", Value::Null)] {
        sandbox.goalsum(&format!("train {table} {onward} after-{table}")).succeeds();
        let after = manifest(&sandbox, &format!("after-{table}"));
        assert_eq!((&after["untrained"], &after["languages"]), (&untrained, &json!(["en"])));
    }
}
