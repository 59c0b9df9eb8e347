//! Web pages, Word files and scans, from real producers.
//!
//! `same/` has one text. pandoc wrote the text file and the DOCX, LibreOffice made the PDF and the
//! XHTML of that, and Poppler the positioned HTML and the 300 dpi picture of the PDF. `scan.pdf` is
//! that picture, turned by 1.2 degrees as on a scanner's glass.

use std::path::Path;
use std::process::Command;

use crate::common::{Outcome, Record, Sandbox, assert_contains, records};
use crate::texts;

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/summarize/same").join(name))
        .unwrap()
}

/// Under a name that says nothing of its type.
fn summarize(sandbox: &Sandbox, bytes: &[u8]) -> Command {
    sandbox.write("download", bytes);
    sandbox.goalsum("summarize download --model model --format jsonl")
}

fn assert_same(names: &[&str]) {
    let sandbox = &Sandbox::new();
    let expected = records(&summarize(sandbox, &sample("report.txt")).succeeds());
    assert_eq!(expected.len(), 13);
    let read =
        |all: &[Record]| Vec::from_iter(all.iter().map(|it| (it.kind.clone(), it.scores.clone())));
    for name in names {
        let all = records(&summarize(sandbox, &sample(name)).succeeds());
        assert_eq!(texts(&all), texts(&expected), "{name}");
        assert_eq!(read(&all), read(&expected), "{name}");
    }
}

#[test]
fn one_text_gives_the_same_sentences_in_every_format() {
    assert_same(&["report.pdf", "report.xhtml", "package.zip", "positioned.html", "report.docx"]);
}

#[test]
fn a_scan_of_it_gives_them_too() {
    // CI has Tesseract; elsewhere, the next test is all that can be checked.
    if Command::new("tesseract").arg("--version").output().is_ok() {
        assert_same(&["scan.png"]);
        // On the crooked page, Tesseract misses the space in "so a".
        let [crooked, text] = ["scan.pdf", "report.txt"].map(|name| {
            let all = records(&summarize(&Sandbox::new(), &sample(name)).succeeds());
            Vec::from_iter(all.iter().map(|record| record.text.replace(' ', "")))
        });
        assert_eq!(crooked, text);
    }
}

#[test]
fn without_tesseract_a_scan_says_what_to_install() {
    let sandbox = Sandbox::new();
    for name in ["scan.png", "scan.pdf"] {
        let log = summarize(&sandbox, &sample(name)).env("PATH", sandbox.path("model")).fails(1);
        assert_contains(&log, "apt install tesseract-ocr");
    }
}

#[test]
fn a_picture_that_is_too_large_or_is_none_never_reaches_tesseract() {
    let (sandbox, mut huge) = (Sandbox::new(), sample("scan.png"));
    // The width, in the header.
    huge[16..20].copy_from_slice(&30_000_u32.to_be_bytes());
    assert_contains(&summarize(&sandbox, &huge).fails(1), "more than the limit of 80 million");
    // Tesseract would take this for a list of pictures to read.
    sandbox.write("scan.png", sample("scan.png"));
    sandbox.write("list.png", "scan.png\n");
    let log = sandbox.goalsum("summarize list.png --model model").fails(1);
    assert_contains(&log, "no PNG, JPEG or TIFF");
}

#[test]
fn a_folder_stands_for_its_reports_alone() {
    let sandbox = Sandbox::new();
    let page = sample("report.xhtml");
    for (name, bytes) in [
        ("a.DOCX", sample("report.docx")),
        ("~$a.DOCX", b"A lock.".into()),
        ("b.html", page.clone()),
        ("b_files/frame.html", page.clone()),
        ("c.zip", sample("package.zip")),
        ("logo.png", sample("scan.png")),
        ("photos.zip", [&b"PK\x05\x06"[..], &[0; 18]].concat()),
    ] {
        sandbox.write(&format!("in/{name}"), bytes);
    }
    // The second run finds the first one's page.
    for _ in 0..2 {
        sandbox.goalsum("summarize in --model model --format html -o in/all.html").succeeds();
    }
    let mut command = sandbox.goalsum("summarize in --model model --format jsonl -o all.jsonl");
    assert_contains(&command.logs(), "passed over, as no reports: all.html, logo.png, photos.zip");
    let mut names =
        Vec::from_iter(records(&sandbox.read("all.jsonl")).into_iter().map(|it| it.document));
    names.dedup();
    assert_eq!(names, ["in/a.DOCX", "in/b.html", "in/c.zip"]);
}
