//! `--top` and `--query`.

use crate::common::{Outcome, Record, Sandbox, assert_contains, sentences};
use crate::{page_data, report};

fn selected(records: &[Record], goal: u32) -> Vec<usize> {
    records.iter().filter(|it| it.goals.contains(&goal)).map(|it| it.index).collect()
}

#[test]
fn top_keeps_each_goals_best_once_and_changes_no_score() {
    let sandbox = Sandbox::new();
    let text = [sentences(30, 1), sentences(30, 1)].concat().join(" ");
    let (all, top) = (sandbox.score(&text, ""), sandbox.score(&text, "--top 3"));
    assert!(all.iter().map(|it| &it.scores).eq(top.iter().map(|it| &it.scores)));
    for summary in report(&sandbox, "input.txt").summaries {
        let (before, after) = (selected(&all, summary.goal.0), selected(&top, summary.goal.0));
        let mut ranked: Vec<_> = summary.passages.iter().map(|it| it.last_index).collect();
        ranked.sort();
        assert_eq!(after, ranked);
        assert!(after.len() <= 3 && after.iter().all(|at| before.contains(at)));
        assert!(after.iter().all(|at| !after.contains(&(at + 30))), "{after:?} repeats itself");
    }
    assert!((1..=17).any(|goal| selected(&all, goal).len() > 6 && selected(&top, goal).len() == 3));

    let two = "We cut waste. We built wells.";
    assert_eq!(sandbox.score(two, "--top 10"), sandbox.score(two, ""));
}

#[test]
fn a_query_finds_its_own_words_in_every_format() {
    let (sandbox, mut document) = (Sandbox::new(), sentences(70, 2));
    let queries = ["Women <b> pay </s> schools.", "Solar energy for schools."];
    (document[5], document[40], document[60]) =
        (queries[0].into(), queries[1].into(), queries[1].into());
    sandbox.write("input.txt", document.join("\n"));
    let run = |flags: &str| {
        let mut command = sandbox.goalsum(&format!("summarize input.txt --lines {flags}"));
        command.args(queries.iter().flat_map(|query| ["--query", query])).succeeds()
    };

    let records = crate::common::records(&run("--model model --format jsonl"));
    assert!(records.iter().map(|it| it.index).eq(0..70));
    assert!(records[5].scores[0] > 0.999 && records[5].scores[1] < 0.99, "{:?}", records[5]);
    let solar = selected(&records, 2);
    assert!(solar.len() == 10 && solar.contains(&40) && !solar.contains(&60), "{solar:?}");

    let some = |format: &str| run(&format!("--encoder model --format {format}"));
    assert_contains(&some("text"), "\n  1.00  Solar energy for schools.\n");
    assert_contains(&some("csv"), "\"input.txt\",40,\"Solar energy for schools.\",");
    let page = some("html");
    assert!(!page.contains("Women <b>"));
    let summary = &page_data(&page)["reports"][0]["summaries"][0];
    assert_eq!(summary["title"], queries[0]);
    assert!(summary["passages"].as_array().unwrap().iter().any(|it| it["index"] == 5));
}

#[test]
fn counts_and_shares_do_not_depend_on_how_many_sentences_are_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("input.txt", sentences(60, 3).join(" "));
    let run = |flags: String| {
        sandbox.goalsum(&format!("summarize input.txt --model model {flags}")).succeeds()
    };
    let figures = |flags: &str| {
        let data = page_data(&run(format!("{flags} --format html")));
        let summaries = data["reports"][0]["summaries"].as_array().unwrap().iter();
        let hits: Vec<_> = summaries.map(|it| it["detail"]["hits"].as_array().cloned()).collect();
        assert!(hits.iter().all(Option::is_some));
        let text = run(format!("{flags} --passages 0"));
        (text, run(format!("{flags} --format csv --by report")), hits)
    };
    assert_eq!(figures("--top 1"), figures(""));
    let matches = sandbox.score(&sandbox.read("input.txt"), "--query water");
    let matches = matches.iter().filter(|it| it.scores[0] >= 0.3).count();
    assert!(matches > 10);
    assert_contains(&figures("--query water").0, &format!("water ({matches} sentences"));
}

#[test]
fn a_wrong_focus_is_named_and_an_empty_document_has_no_answers() {
    let sandbox = Sandbox::new();
    for (flags, cause) in [
        ("--top 0", "--top"),
        ("--query ?", "a query needs a word"),
        ("--query pay --query pay", "\"pay\" appears twice"),
        ("--query pay --goals 5", "cannot be used with"),
    ] {
        assert_contains(
            &sandbox.goalsum(&format!("summarize - --model model {flags}")).fails(2),
            cause,
        );
    }
    assert_eq!(sandbox.score("", "--query pay"), []);
}
