//! What `summarize` reads: types of file, ways of saving them, folders, and faults.

use std::fs::File;

use crate::common::booklet::{FIRST_PRINTED, booklet, pages};
use crate::common::{Outcome, Record, Sandbox, assert_contains, records};
use crate::texts;

fn jsonl(sandbox: &Sandbox, arguments: &str) -> Vec<Record> {
    let arguments = format!("summarize {arguments} --model model --format jsonl");
    records(&sandbox.goalsum(&arguments).succeeds())
}

#[test]
fn a_pdfs_sentences_know_their_pages_whatever_it_is_called() {
    let sandbox = Sandbox::new();
    sandbox.write("a.pdf", booklet(&pages(), 0));
    sandbox.write("download", booklet(&pages(), 0));
    let all = jsonl(&sandbox, "a.pdf");
    assert_eq!(texts(&all), pages().concat());
    for record in &all {
        let page = record.index as u32 / 6;
        assert_eq!((&*record.kind, record.page), ("prose", Some(page + 1)));
        assert_eq!(record.printed_page, Some((FIRST_PRINTED + page).to_string()));
    }
    let as_text = sandbox.score(&pages().concat().join(" "), "");
    assert!(all.iter().map(|got| &got.scores).eq(as_text.iter().map(|got| &got.scores)));

    assert_eq!(texts(&jsonl(&sandbox, "download")), pages().concat());
    let mut piped = sandbox.goalsum("summarize - --pages 2- --model model --format jsonl");
    let piped = records(&piped.stdin(File::open(sandbox.path("a.pdf")).unwrap()).succeeds());
    assert_eq!(texts(&piped), pages()[1..].concat());
    assert_eq!(piped[0].page, Some(2));
}

#[test]
fn text_and_markdown_read_the_same_however_they_were_saved() {
    let sandbox = Sandbox::new();
    let expected = ["Water", "We built wells in Côte d’Ivoire.", "All work."];
    let text = "Water\n\nWe built wells in\nCôte d’Ivoire. All work.\n";
    let markdown = "# Water\nWe built *wells* in\nCôte d’Ivoire. All work.\n";
    for (ending, clean) in [("txt", text), ("MD", markdown)] {
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect()
        };
        let saved = [
            clean.into(),
            clean.trim_end().into(),
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            clean.replace('\n', " \t\n").into(),
            format!("\n\n{clean}\n\n").into(),
            format!("\u{feff}{clean}").into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for (nth, bytes) in saved.iter().enumerate() {
            sandbox.write(&format!("saved/{nth}.{ending}"), bytes as &Vec<u8>);
        }
    }
    let all = jsonl(&sandbox, "saved");
    assert_eq!(texts(&all), expected.repeat(18));
    let kinds: Vec<_> = all.iter().map(|record| &*record.kind).collect();
    assert_eq!(kinds, ["heading", "prose", "prose"].repeat(18));
    assert_eq!(jsonl(&sandbox, "saved/0.MD --lines")[0].text, "# Water");
}

#[test]
fn each_bad_file_of_a_folder_is_named_and_the_others_finish() {
    let (sandbox, pdf) = (Sandbox::new(), booklet(&pages(), 0));
    sandbox.write("in/cut.pdf", &pdf[..pdf.len() / 2]);
    sandbox.write("in/deep/good.PDF", booklet(&[pages().remove(0), vec![]], 0));
    sandbox.write("in/fake.pdf", "<html>Not found</html>");
    sandbox.write("in/late.txt", ["We cut waste. ".repeat(3000).as_bytes(), b"\xff"].concat());
    sandbox.write("in/notes.md", "<!-- A note. -->\n\nWe cut **waste**.");
    sandbox.write("in/scan.pdf", booklet(&[vec![]], 0));
    sandbox.write("in/slides.pptx", "PK");
    sandbox.write("in/.hidden.txt", "Not this.");
    File::create(sandbox.path("in/huge.pdf")).unwrap().set_len(200_000_001).unwrap();

    let arguments = "summarize gone.txt in --model model --format jsonl -o out.jsonl";
    let log = sandbox.goalsum(arguments).fails(1);
    for (file, cause) in [
        ("gone.txt: ", "No such file"),
        ("in/cut.pdf: ", "cut off"),
        ("in/fake.pdf: ", "not a PDF"),
        ("in/huge.pdf: ", "limit of 200 MB"),
        ("in/late.txt: ", "not UTF-8"),
        ("in/scan.pdf: ", "no text layer"),
        ("in/deep/good.PDF: ", "no text layer on page 2"),
        ("slides.pptx", "passed over"),
        ("error: ", "6 of 8 documents could not be read"),
    ] {
        assert!(log.lines().any(|line| line.contains(file) && line.contains(cause)), "{log}");
    }
    let mut names: Vec<_> =
        records(&sandbox.read("out.jsonl")).into_iter().map(|record| record.document).collect();
    names.dedup();
    assert_eq!(names, ["in/deep/good.PDF", "in/notes.md"]);
}

#[test]
fn a_type_that_is_not_read_is_refused_by_its_name_or_by_its_start() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = "\u{feff}{\"We".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8], &str); 11] = [
        ("list", b"[\"We cut waste.\"]", "a JSON file"),
        ("a.ODT", b"PK\x03\x04\0", "an OpenDocument"),
        ("download", b"\xd0\xcf\x11\xe0\0", "an Office file of the old format"),
        ("a.docx", b"<!-- saved from url --><html>", "not a DOCX or zip file but a web page"),
        ("a.txt", b"{\\rtf1 We cut waste.}", "an RTF file"),
        ("a.jsonl", b"We cut waste.", "a JSON file"),
        ("records", b"\xef\xbb\xbf[\n  {\n    \"text\": \"We cut waste.\"}]", "a JSON file"),
        ("a.csv", b"text\nWe cut waste.", "a spreadsheet or table"),
        ("photo", b"GIF89a", "a picture"),
        ("wide", &utf16, "a JSON file"),
        ("filing", b"<?xml version='1.0'?>", "an XML file"),
    ];
    for (name, bytes, cause) in files {
        sandbox.write(name, bytes);
        let log = sandbox.goalsum(&format!("summarize {name} --model model")).fails(1);
        assert_contains(&log, &format!("{name}: this is {cause}"));
    }
    for text in ["[1] We cut waste.", "{We} cut waste.", "II. We cut waste.", "PK", "<", " \n"] {
        assert_eq!(sandbox.score(text, "--lines").len(), text.trim().lines().count(), "{text}");
    }
}

#[test]
fn a_table_of_reports_counts_the_pages_read_and_says_why_a_report_has_no_figures() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.pdf", booklet(&pages(), 0));
    sandbox.write("in/b\u{1b}[2J.pdf", "%PDF-1.7\n");
    let arguments = "summarize in --model model --format csv --by report --pages 2,90- -o a.csv";
    assert!(!sandbox.goalsum(arguments).fails(1).contains('\u{1b}'));
    let table = sandbox.read("a.csv");
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let last = rows[0].len() - 1;
    assert_eq!([&rows[0][1], &rows[0][2], &rows[0][last]], ["1", "6", ""]);
    assert!(rows[1].iter().take(last).skip(1).all(str::is_empty));
    assert_contains(&rows[1][last], "cut off");
}

#[test]
fn a_table_of_contents_is_scored_and_never_selected() {
    let (sandbox, lines) = (Sandbox::new(), pages().concat());
    let list = |item: fn(&String) -> String| lines.iter().map(item).collect::<String>();
    sandbox.write("list.md", list(|line| format!("- {line}\n")));
    sandbox.write("contents.md", list(|line| format!("- [{line}](#part)\n")));
    let [list, contents] = ["list.md", "contents.md"].map(|name| jsonl(&sandbox, name));
    assert!(list.iter().any(|record| !record.goals.is_empty()));
    assert!(list.iter().map(|got| &got.scores).eq(contents.iter().map(|got| &got.scores)));
    assert!(contents.iter().all(|record| record.kind == "contents" && record.goals.is_empty()));
    assert_eq!(sandbox.goalsum("summarize contents.md --model model").succeeds(), "");
}
