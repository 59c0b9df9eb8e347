//! `goalsum dataset`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{Outcome, Sandbox, assert_contains};

const SOURCE: &str = "Our year\n\nWe financed wells for 40 villages. Sales rose by 3%.\n\
    Solar panels cut our emis-\nsions by half. =SUM(A1) is a formula.\n";

fn with_reports(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..count).for_each(|nth| sandbox.write(&format!("reports/r{nth}/source.txt"), SOURCE));
    sandbox
}

fn tables(sandbox: &Sandbox, folder: &str) -> BTreeSet<String> {
    let entries = sandbox.path(folder).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn summaries_become_columns_and_strays_are_listed() {
    let sandbox = with_reports(1);
    sandbox.write("reports/r0/SDG 6.txt", "\u{feff}WE ﬁnanced  wells\r\nfor 40 villages .\r\n");
    sandbox
        .write("reports/r0/r0_7_13.TXT", "solar panels cut our emissions by half.\nWe fly\nless.");
    sandbox.write("reports/r0/r0.pdf", "%PDF-");
    let command = "dataset reports --out corpus --split 100:0:0 --labels 6,7,13,14 --format json";
    let output = sandbox.goalsum(command).output().unwrap();
    assert_eq!(
        sandbox.read("corpus/train/r0.csv"),
        "\u{feff}\"nth\",\"sentence\",6,7,13,14\n\
         1,\"Our year\",0,0,0,0\n\
         2,\"We financed wells for 40 villages.\",1,0,0,0\n\
         3,\"Sales rose by 3%.\",0,0,0,0\n\
         4,\"Solar panels cut our emissions by half.\",0,1,1,0\n\
         5,\"'=SUM(A1) is a formula.\",0,0,0,0\n"
    );
    let statistics: Value = serde_json::from_slice(&output.stdout).unwrap();
    let stray = json!([{"file": "reports/r0/r0_7_13.TXT", "line": 2, "text": "We fly less."}]);
    assert_eq!(statistics["unmatched"], stray);
    assert_eq!(statistics["sentences"], json!({"train": 5, "validation": 0, "test": 0, "all": 5}));
    assert_eq!(statistics["goals"][2]["positives"]["all"], 1);
    assert!(String::from_utf8_lossy(&output.stderr).contains("no positives here: 14"));
}

#[test]
fn the_split_is_by_document_and_follows_the_seed() {
    let sandbox = with_reports(20);
    let [first, again, other] = [("a", 1), ("b", 1), ("c", 2)].map(|(out, seed)| {
        let table =
            sandbox.goalsum(&format!("dataset reports --out {out} --seed {seed}")).succeeds();
        assert!(!table.contains("NaN"), "{table}");
        ["train", "validation", "test"].map(|part| tables(&sandbox, &format!("{out}/{part}")))
    });
    assert_eq!(first.each_ref().map(BTreeSet::len), [14, 3, 3]);
    assert_eq!(BTreeSet::from_iter(first.iter().flatten()).len(), 20);
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn other_queries_name_their_own_files() {
    let sandbox = Sandbox::new();
    sandbox.write("reports/acme/acme.txt", "We checked. All of it.\nWages rose\n");
    sandbox.write("reports/acme/Pay.txt", "Wages rose.");
    sandbox
        .goalsum("dataset reports --out . --split 0:0:100 --labels audits,pay --lines")
        .succeeds();
    let table = sandbox.read("test/acme.csv");
    assert!(table.ends_with("\"pay\"\n1,\"We checked. All of it.\",0,0\n2,\"Wages rose\",0,1\n"));
}

#[test]
fn a_doubtful_folder_is_refused_with_its_cause_and_nothing_is_written() {
    let cases: [(&str, &[u8], &str); 6] = [
        ("r0/18.txt", b"A.", "18.txt: the name is neither"),
        ("r0/7.docx", b"PK", "7.docx: a summary is read only from a .txt file"),
        ("r0/7.txt", b"Caf\xe9.", "7.txt: this is not UTF-8"),
        ("r0/r0.txt", b"A.", "r0: expected one source.txt, and found 2"),
        ("r9/7.txt", b"A.", "r9: expected one source.txt, and found 0"),
        ("r1/source.txt", b" \n", "source.txt: there are no sentences"),
    ];
    for (name, bytes, cause) in cases {
        let sandbox = with_reports(3);
        sandbox.write(&format!("reports/{name}"), bytes);
        let message = sandbox.goalsum("dataset reports --out corpus").fails(1);
        assert_contains(&message, cause);
        assert!(!sandbox.path("corpus").exists());
    }
}

#[test]
fn a_wrong_call_is_refused_with_its_cause() {
    let sandbox = with_reports(2);
    sandbox.write("old/test/r0.csv", "kept");
    for (arguments, code, cause) in [
        ("reports --out new", 1, "need 3 reports, not 2"),
        ("reports/r0 --out new", 1, "a folder for each report"),
        ("reports --out old --split 100:0:0", 1, "there already"),
        ("reports --out new --labels pay,Sentence", 2, "cannot be called \"Sentence\""),
        ("reports --out new --split 80:20", 2, "three percentages"),
    ] {
        let message = sandbox.goalsum(&format!("dataset {arguments}")).fails(code);
        assert_contains(&message, cause);
    }
    assert_eq!(sandbox.read("old/test/r0.csv"), "kept");
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_nothing_behind() {
    let sandbox = with_reports(3);
    sandbox.write("reports/r1/source.txt", SOURCE.repeat(100));
    // A file may have one block, which two of the tables fit in.
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" dataset reports --out new/corpus";
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_goalsum")]).current_dir(sandbox.path(""));
    assert_contains(&limited.fails(1), "r1.csv");
    assert!(!sandbox.path("new").exists());
    sandbox.goalsum("dataset reports --out new/corpus").succeeds();
    assert_eq!(tables(&sandbox, "new/corpus").len(), 3);
}

#[cfg(unix)]
#[test]
fn escape_codes_in_a_label_or_a_folders_name_stay_text() {
    let (sandbox, code) = (Sandbox::new(), "\u{1b}[31m\u{9b}2J");
    for report in ["a", "b", "c"].map(|name| format!("reports/{name}{code}")) {
        sandbox.write(&format!("{report}/source.txt"), SOURCE);
        sandbox.write(&format!("{report}/pay{code}.txt"), "Sales rose by 3%. We fly less.");
    }
    for command in [
        format!("dataset reports --out corpus --labels pay{code},none{code}"),
        format!("dataset reports --out again --labels pay{code} --format json"),
        format!("train corpus --encoder model --steps 1 --out m{code}"),
        format!("tune corpus --model m{code}"),
        format!("evaluate corpus --model m{code} --format json"),
        format!("compare corpus --methods lead --out runs{code}"),
    ] {
        let output = sandbox.goalsum(&command).output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && shown.contains("[31m"), "{command:?}: {shown:?}");
        assert!(!shown.contains(['\u{1b}', '\u{9b}']), "{command:?}: {shown:?}");
    }
}
