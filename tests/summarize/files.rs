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
    sandbox.write("in/notes.md", "We cut **waste**.");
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
fn the_output_is_replaced_only_by_a_result() {
    let (sandbox, earlier) = (Sandbox::new(), "An earlier result. ".repeat(100));
    sandbox.write("bad.txt", ["We cut waste. ".repeat(3000).as_bytes(), b"\xff"].concat());
    sandbox.write("bad.pdf", "%PDF-1.7\n");
    sandbox.write("out", &earlier);
    let run = |arguments: &str| sandbox.goalsum(&format!("summarize --model model {arguments}"));
    for format in ["text", "jsonl", "csv", "html"] {
        run(&format!("bad.txt bad.pdf --format {format} -o out")).fails(1);
        assert_eq!(sandbox.read("out"), earlier);
    }
    assert_contains(&run("bad.pdf -o new").fails(1), "bad.pdf: ");
    assert!(!sandbox.path("new").exists());
    run("- -o out").succeeds();
    assert_eq!(sandbox.read("out"), "");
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
