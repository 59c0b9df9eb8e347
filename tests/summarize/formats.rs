//! What `summarize` writes for people and spreadsheets. A browser tests the page's script.

use serde_json::Value;

use crate::common::booklet::{booklet, pages};
use crate::common::{Outcome, Record, Sandbox, assert_contains, records, sentences};

/// The goal with the most passages, and those.
fn most_passages(all: &[Record]) -> (u32, Vec<&[Record]>) {
    let of = |goal: u32| {
        let runs = all.split(|record| !record.goals.contains(&goal));
        (goal, runs.filter(|run| !run.is_empty()).collect::<Vec<_>>())
    };
    (1..=17).map(of).max_by_key(|(_, passages)| passages.len()).unwrap()
}

fn selecting_everything() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut manifest: Value = serde_json::from_str(&sandbox.read("model/model.json")).unwrap();
    manifest["thresholds"] = vec![1e-6; 17].into();
    sandbox.write("model/model.json", manifest.to_string());
    sandbox
}

#[test]
fn the_text_gives_a_goals_share_and_its_neighbouring_sentences_as_passages() {
    let sandbox = Sandbox::new();
    let all = sandbox.score(&sentences(50, 2).join(" "), "");
    let (goal, mut passages) = most_passages(&all);
    assert!(passages.len() > 4 && passages.iter().any(|passage| passage.len() > 1));
    let best = |passage: &[Record]| {
        passage.iter().map(|got| got.scores[goal as usize - 1]).fold(0.0, f32::max)
    };
    let line = |passage: &&[Record]| {
        format!("  {:.2}  {}", best(passage), crate::texts(passage).join(" "))
    };
    let run = |flags: &str| {
        sandbox.goalsum(&format!("summarize input.txt --model model --goals {goal} {flags}"))
    };

    let (whole, count) = (run("--passages all").succeeds(), passages.concat().len());
    let lines: Vec<_> = whole.lines().collect();
    assert_eq!(lines[0], format!("input.txt: {count} of 50 sentences selected"));
    assert!(lines[2].starts_with(&format!("Goal {goal}: ")), "{whole}");
    assert!(lines[2].ends_with(&format!(" ({count} sentences, {}.0%)", 2 * count)), "{whole}");
    assert_eq!(lines[3..], Vec::from_iter(passages.iter().map(line)));

    passages.sort_by(|one, other| best(other).total_cmp(&best(one)));
    let short = run("").succeeds();
    let lines: Vec<_> = short.lines().collect();
    assert_eq!(lines[3..6], Vec::from_iter(passages[..3].iter().map(line)));
    assert_eq!(lines[6].trim(), format!("and {} more passages", passages.len() - 3));
    assert_contains(&run("").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").succeeds(), "\x1b[");
}

#[test]
fn a_long_passage_is_shortened_and_says_so() {
    let sandbox = selecting_everything();
    sandbox.write("input.txt", "We cut waste and built wells. ".repeat(100));
    let text =
        |flags| sandbox.goalsum(&format!("summarize input.txt --model model {flags}")).succeeds();
    let longest = |text: String| text.lines().max_by_key(|line| line.len()).unwrap().to_owned();
    let (short, whole) = (longest(text("")), longest(text("--passages all")));
    assert!(short.len() < 420 && short.contains('…'), "{short}");
    assert!(whole.len() > 420 && !whole.contains('…'), "{whole}");
}

fn table(text: &str) -> Vec<csv::StringRecord> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_records().map(Result::unwrap).collect()
}

#[test]
fn every_format_gives_a_pdfs_pages() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a #1.pdf", booklet(&pages(), 0));
    sandbox.write("a.txt", "We cut waste.");
    let run = |flags: &str| sandbox.goalsum(&format!("summarize --model model {flags}")).succeeds();
    assert_contains(&run("in --pages 2"), ". (p. 2, printed 12)\n");

    let rows = table(&run("a.txt in --format csv"));
    let places = |row: usize| rows[row].iter().skip(22).collect::<Vec<_>>();
    assert_eq!(places(0), ["kind", "page", "printed_page"]);
    assert_eq!([places(1), places(19)], [["prose", "", ""], ["prose", "3", "13"]]);

    sandbox.write("out/page.html", "");
    run("in --format html -o out/page.html");
    let page = sandbox.read("out/page.html");
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let report = &serde_json::from_str::<Value>(data).unwrap()["reports"][0];
    assert_eq!(report["link"], "./../in/a%20%231.pdf");
    assert_eq!((&report["pages"], &report["printed"]["2"]), (&3.into(), &"12".into()));
}

#[test]
fn a_table_by_report_counts_what_is_selected() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(40, 1).join(" "));
    sandbox.write("=b.txt", "");
    let run = |flags: &str| {
        sandbox.goalsum(&format!("summarize a.txt =b.txt --model model {flags}")).succeeds()
    };
    let all = records(&run("--format jsonl"));
    let (goal, passages) = most_passages(&all);
    let count = passages.concat().len();
    let flags = format!("--format csv --by report --goals {goal}");
    let expected = format!(
        "document,pages,sentences,selected,count_{goal},share_{goal},foreign,error\n\
         a.txt,,40,{count},{count},{:.4},0,\n'=b.txt,,0,0,0,0.0000,0,\n",
        count as f64 / 40.0
    );
    assert_eq!(table(&run(&flags)), table(&expected));

    for flags in [&*flags, "--format csv"] {
        assert!(run(flags).starts_with("\"document\","));
        assert_eq!(run(&format!("{flags} --bom")), format!("\u{feff}{}", run(flags)));
    }
}

#[test]
fn no_documents_text_or_name_becomes_markup() {
    let sandbox = selecting_everything();
    let text = sentences(20, 3).join(" </script><script>alert(1)</script><!--\n");
    sandbox.write("<img src=x>.txt", text);
    let mut command = sandbox.goalsum("summarize --lines --model model --format html");
    let page = command.arg("<img src=x>.txt").succeeds();
    assert_contains(&page, "&lt;script&gt;alert(1)");
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert!(!page.contains("<img") && !page.contains("<!--"));
}
