//! What `summarize` writes for people and spreadsheets. A browser tests the page's script.

use crate::common::booklet::{booklet, pages};
use crate::common::{Outcome, Record, Sandbox, assert_contains, records, sentences};
use crate::{page_data, report, selecting_everything};

/// The goal with the most sentences, and those.
fn busiest(all: &[Record]) -> (u32, Vec<&Record>) {
    let of = |goal| (goal, Vec::from_iter(all.iter().filter(|it| it.goals.contains(&goal))));
    (1..=17).map(of).max_by_key(|(_, selected)| selected.len()).unwrap()
}

#[test]
fn the_text_gives_a_goals_share_and_its_ranked_passages() {
    let sandbox = Sandbox::new();
    let all = sandbox.score(&sentences(50, 2).join(" "), "");
    let (goal, selected) = busiest(&all);
    let line = |it: &Record| format!("  {:.2}  {}", it.scores[goal as usize - 1], it.text);
    let run = |flags: &str| {
        sandbox.goalsum(&format!("summarize input.txt --model model --goals {goal} {flags}"))
    };

    let (whole, count) = (run("--passages all").succeeds(), selected.len());
    let lines: Vec<_> = whole.lines().collect();
    assert_eq!(lines[0], format!("input.txt: {count} of 50 sentences selected"));
    assert!(lines[2].starts_with(&format!("Goal {goal}: ")), "{whole}");
    assert!(lines[2].ends_with(&format!(" ({count} sentences, {}.0%)", 2 * count)), "{whole}");
    assert_eq!(lines[3..], Vec::from_iter(selected.into_iter().map(line)));

    let ranked = report(&sandbox, &format!("input.txt --goals {goal}")).summaries.remove(0);
    let short = run("").succeeds();
    let lines: Vec<_> = short.lines().collect();
    assert_eq!(lines[3..6], Vec::from_iter(ranked.passages.iter().map(|it| line(&all[it.index]))));
    assert_eq!(lines[6].trim(), format!("and {} more passages", count - 3));
    assert_contains(&run("").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").succeeds(), "\x1b[");
}

#[test]
fn a_long_passage_is_shortened_and_says_so() {
    let sandbox = selecting_everything();
    sandbox.write("input.txt", "We cut waste and built wells, ".repeat(20) + "for villages.");
    let text =
        |flags| sandbox.goalsum(&format!("summarize input.txt --model model {flags}")).succeeds();
    let longest = |text: String| text.lines().max_by_key(|line| line.len()).unwrap().to_owned();
    let (short, whole) = (longest(text("")), longest(text("--passages all")));
    assert!(short.len() < 440 && short.contains('…'), "{short}");
    assert!(whole.len() > 600 && !whole.contains('…'), "{whole}");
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
    let places = |row: usize| rows[row].iter().skip(22).take(3).collect::<Vec<_>>();
    assert_eq!(places(0), ["kind", "page", "printed_page"]);
    assert_eq!([places(1), places(19)], [["prose", "", ""], ["prose", "3", "13"]]);

    sandbox.write("out/page.html", "");
    run("in --format html -o out/page.html");
    let data = page_data(&sandbox.read("out/page.html"));
    assert_eq!(data["links"][0], "./../in/a%20%231.pdf");
    let report = &data["reports"][0];
    assert_eq!((&report["pages"], &report["detail"]["printed"]["2"]), (&3.into(), &"12".into()));
}

#[test]
fn only_a_pdfs_pages_are_links() {
    let sandbox = Sandbox::new();
    sandbox.write("a.html", crate::documents::sample("positioned.html"));
    let data =
        page_data(&sandbox.goalsum("summarize a.html --model model --format html").succeeds());
    assert!(data["reports"][0]["pages"].as_u64().unwrap() > 0);
    assert!(data["links"][0].is_null());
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
    let (goal, selected) = busiest(&all);
    let count = selected.len();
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
    let text = sentences(20, 3).concat().replace('.', " </script><script>alert(1)</script><!--\n");
    sandbox.write("<img src=x>.txt", text);
    let mut command = sandbox.goalsum("summarize --lines --model model --format html");
    let page = command.arg("<img src=x>.txt").succeeds();
    assert_contains(&page, "&lt;script&gt;alert(1)");
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert!(!page.contains("<img") && !page.contains("<!--"));
}
