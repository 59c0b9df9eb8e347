//! `--top` and `--query`.

use serde_json::Value;

use crate::common::{Outcome, Record, Sandbox, assert_contains, sentences};

fn selected(records: &[Record], goal: u32) -> Vec<usize> {
    records.iter().filter(|it| it.goals.contains(&goal)).map(|it| it.index).collect()
}

#[test]
fn top_keeps_each_goals_best_once_and_changes_no_score() {
    let sandbox = Sandbox::new();
    let text = [sentences(30, 1), sentences(30, 1)].concat().join(" ");
    let (all, top) = (sandbox.score(&text, ""), sandbox.score(&text, "--top 3"));
    assert!(all.iter().map(|it| &it.scores).eq(top.iter().map(|it| &it.scores)));
    for goal in 1..=17 {
        let (before, after) = (selected(&all, goal), selected(&top, goal));
        let score = |at: &usize| all[*at].scores[goal as usize - 1];
        let best = |indices: &[usize]| indices.iter().map(score).reduce(f32::max);
        assert!(after.len() <= 3 && after.iter().all(|at| before.contains(at)));
        assert_eq!(best(&after), best(&before));
        assert!(after.iter().all(|at| !after.contains(&(at + 30))), "{after:?} repeats itself");
    }
    assert!((1..=17).any(|goal| selected(&all, goal).len() > 6 && selected(&top, goal).len() == 3));

    let two = "We cut waste. We built wells.";
    assert_eq!(sandbox.score(two, "--top 10"), sandbox.score(two, ""));
}

#[test]
fn a_query_finds_its_own_words_in_every_format() {
    let (sandbox, mut document) = (Sandbox::new(), sentences(70, 2));
    let queries = ["women <b> pay </s>", "solar energy"];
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

    let one = |format: &str| run(&format!("--encoder model --top 1 --format {format}"));
    assert_contains(&one("text"), "%)\n  1.00  solar energy\n");
    assert_contains(&one("csv"), "\"input.txt\",40,\"solar energy\",2,");
    let page = one("html");
    assert!(!page.contains("women <b>"));
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    let hits = data["reports"][0]["hits"][0].as_array().unwrap().iter();
    let at_usual_step: Vec<_> = hits
        .filter(|hit| hit[2].as_u64() >= Some(4) && hit[3] == false)
        .map(|hit| &hit[0])
        .collect();
    assert_eq!((&data["goals"][0]["title"], at_usual_step), (&queries[0].into(), vec![&5.into()]));
}

#[test]
fn counts_and_shares_do_not_depend_on_how_many_sentences_are_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("input.txt", sentences(60, 3).join(" "));
    let run = |flags: String| {
        sandbox.goalsum(&format!("summarize input.txt --model model {flags}")).succeeds()
    };
    let figures = |flags: &str| {
        let page = run(format!("{flags} --format html"));
        let data = page.split_once("application/json\">").unwrap().1;
        let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
        let hits = data["reports"][0]["hits"].as_array().unwrap().iter();
        let steps = hits.flat_map(|goal| goal.as_array().unwrap()).map(|hit| hit[2].clone());
        let text = run(format!("{flags} --passages 0"));
        (text, run(format!("{flags} --format csv --by report")), steps.collect::<Vec<_>>())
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
