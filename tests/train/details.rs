//! Kinds of statement and targets, teachers, fewer layers, and tables of independent texts.

use serde_json::Value;

use crate::common::{Outcome, Sandbox, TOPICS, assert_contains, sentences};
use crate::{TRAIN, manifest, train};

const RATES: &str = "--rate 5e-3 --head-rate 0.03";

/// Water is goal 6, whose target is 6.3 beside solar and 6.1 without. Solar makes a result.
fn write_report(sandbox: &Sandbox, name: &str, (count, seed): (usize, u64), annotated: bool) {
    let row = |text: &String| {
        let [water, solar] = TOPICS.map(|word| text.contains(word));
        let target = [["", ""], ["6.1", "6.3"]][usize::from(water)][usize::from(solar)];
        let kind = if solar { "result" } else { "none" };
        let (kind, target) = if annotated { (kind, target) } else { ("", "") };
        format!("{text},{},{kind},{target}\n", u8::from(water))
    };
    let rows: String = sentences(count, seed).iter().map(row).collect();
    sandbox.write(name, format!("sentence,6,statement,targets\n{rows}"));
}

fn figures(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.goalsum(&format!("evaluate {arguments} --format json")).succeeds().parse().unwrap()
}

#[test]
fn details_are_learned_from_labels_and_by_a_smaller_student_from_a_teacher() {
    let sandbox = Sandbox::new();
    write_report(&sandbox, "corpus/train/a.csv", (1000, 1), true);
    write_report(&sandbox, "corpus/validation/a.csv", (100, 2), true);
    let flags = format!("--statements --targets --short-windows 0.5 --validate end {RATES}");
    train(&sandbox, &format!("--out teacher {flags}"));

    write_report(&sandbox, "corpus/train/a.csv", (1000, 3), false);
    let log = sandbox.goalsum(&format!("{TRAIN} --out student {flags}")).fails(1);
    assert_contains(&log, "--statements needs a table with a column \"statement\"");
    let student = format!("--out student --teacher teacher --layers 1 {flags}");
    train(&sandbox, &student);
    assert_contains(&train(&sandbox, &student), "finished model already");
    assert_contains(&sandbox.goalsum("info --model student").succeeds(), "1 layers");

    sandbox.goalsum("export --model student --out plain").succeeds();
    let judged = |model| figures(&sandbox, &format!("corpus/validation --model {model}"));
    let [teacher, student, plain] = ["teacher", "student", "plain"].map(judged);
    for figures in [&teacher, &student] {
        for figure in ["/micro/f1", "/statements/f1/result", "/targets/right"] {
            assert!(figures.pointer(figure).unwrap().as_f64().unwrap() > 0.9, "{figures}");
        }
    }
    assert_eq!(plain, student);

    let frozen = "--from student --rate 0 --head-rate 0 --steps 1";
    assert_contains(
        &train(&sandbox, &format!("--out less --teacher teacher --targets {frozen}")),
        "dropped",
    );
    let less = judged("less");
    assert_eq!((&less["targets"], &less["statements"]), (&student["targets"], &Value::Null));
}

#[test]
fn a_table_of_texts_gives_the_same_model_and_figures_in_any_order() {
    let sandbox = Sandbox::new();
    let row = |text: &String| {
        let labels = Vec::from_iter(TOPICS.into_iter().filter(|word| text.contains(word)));
        format!("{text},{}\n", labels.join(";"))
    };
    let mut rows = Vec::from_iter(sentences(400, 1).iter().map(row));
    sandbox.write("shuffled.csv", format!("text,label\n{}", rows.concat()));
    rows.sort_by_key(|row| row.rsplit(',').next().map(String::from));
    sandbox.write("sorted.csv", format!("text,label\n{}", rows.concat()));

    let [shuffled, sorted] = ["shuffled", "sorted"].map(|name| {
        let command = format!("train {name}.csv --out {name} --encoder model --max-tokens 32");
        let log = sandbox.goalsum(&format!("{command} --batch-tokens 128 {RATES}")).logs();
        assert_contains(&log, "and validating on");
        let arguments = format!("{name}.csv --model {name} --scores {name}-scores.csv");
        let figures = figures(&sandbox, &arguments);
        (manifest(&sandbox, name), figures, sandbox.read(&format!("{name}-scores.csv")))
    });
    assert_eq!(shuffled, sorted);
    let (_, figures, scores) = sorted;
    assert!(figures["macro"]["f1"].as_f64().unwrap() > 0.9, "{figures}");
    assert_eq!((&figures["count"], scores.lines().count()), (&400.into(), 401));
}
