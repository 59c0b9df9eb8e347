//! What a summary holds and what its share counts, and a sentence's statement and targets.

use serde_json::Value;

use crate::common::model::add_details;
use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::{report, selecting_everything};

const NOTES: &str = "\
# Clean Water and Sanitation

We founded a water trust in Kenya last spring. It has dug wells for 40 villages.

We support SDGs 3, 6 and 13.

| Site | Wells | Litres |
|---|---|---|
| Kisumu | 12 | 4,000 |
";

fn lines(jsonl: &str) -> Vec<Value> {
    jsonl.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn layout_is_scored_and_only_statements_are_counted_and_quoted() {
    let sandbox = selecting_everything();
    sandbox.write("acme-2023.md", NOTES);
    let all = sandbox.goalsum("summarize acme-2023.md --model model --format jsonl").succeeds();
    let all = lines(&all);
    assert!(all.iter().all(|it| it["goals"].as_array().unwrap().len() == 17));
    let counted: Vec<_> = all.iter().map(|it| it["counted"] == true).collect();
    assert_eq!(counted, [false, true, true, false, false, true]);

    let ranked = report(&sandbox, "acme-2023.md --goals 6 --passages all");
    assert_eq!((ranked.sentences, ranked.summaries[0].count, ranked.year), (3, 3, Some(2023)));
    let mut passages: Vec<_> = ranked.summaries[0].passages.iter().map(|it| &it.text).collect();
    passages.sort();
    let whole = "We founded a water trust in Kenya last spring. It has dug wells for 40 villages.";
    assert_eq!(passages, ["Site: Kisumu; Wells: 12; Litres: 4,000", whole]);
}

#[test]
fn a_document_of_headings_says_why_it_has_no_summary() {
    let sandbox = selecting_everything();
    sandbox.write("a.md", "# Climate Action\n\n## Our water\n");
    assert_contains(&sandbox.goalsum("summarize a.md --model model").logs(), "no sentence to");
}

#[test]
fn statements_and_targets_are_the_same_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(40, 1).join(" "));
    let run = |flags: &str| sandbox.goalsum(&format!("summarize a.txt --model model {flags}"));
    assert_contains(&run("--targets").fails(2), "trained with targets");
    assert_eq!(lines(&run("--format jsonl").succeeds())[0].get("statement"), Some(&Value::Null));

    add_details(&sandbox.path("model"));
    assert_eq!(lines(&run("--format jsonl").succeeds())[0].get("targets"), None);
    let all = lines(&run("--format jsonl --targets").succeeds());
    let table = run("--format csv --targets").succeeds();
    let mut table = csv::Reader::from_reader(table.as_bytes());
    for (record, row) in all.iter().zip(table.deserialize()) {
        let row: std::collections::HashMap<String, String> = row.unwrap();
        let goals: Vec<u32> = serde_json::from_value(record["goals"].clone()).unwrap();
        let codes: Vec<String> = serde_json::from_value(record["targets"].clone()).unwrap();
        let is_own = |code: &String| goals.iter().any(|it| code.starts_with(&format!("{it}.")));
        assert!(codes.len() <= 2 && codes.is_empty() == goals.is_empty(), "{record}");
        assert!(codes.iter().all(is_own), "{record}");
        assert_eq!(row["targets"], format!("[{}]", codes.join(", ")));
        assert_eq!(row["statement"], record["statement"].as_str().unwrap_or_default());
    }
    assert!(all.iter().any(|it| it["statement"].is_string()));

    let text = run("--targets").succeeds();
    for summary in report(&sandbox, "a.txt --targets").summaries {
        for passage in summary.passages {
            assert_eq!(passage.targets[0].goal(), summary.goal);
            assert_eq!(serde_json::json!(passage.statement), all[passage.index]["statement"]);
            assert_contains(&text, &format!("{} [{}]\n", passage.text, passage.targets[0]));
        }
    }
}
