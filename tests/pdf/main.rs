//! PDFs through the real binary, and so through its child process.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod drawing;

use common::{Outcome, Sandbox, assert_contains, records};
use drawing::{Page, file};

/// One sentence, encrypted in three ways with an empty password.
const OPEN: [&[u8]; 3] = [
    include_bytes!("open-rc4.pdf"),
    include_bytes!("open-aes128.pdf"),
    include_bytes!("open-aes256.pdf"),
];
/// The same with the password "wells".
const LOCKED: &[u8] = include_bytes!("password.pdf");

fn texts(jsonl: &str) -> Vec<String> {
    records(jsonl).into_iter().map(|record| record.text).collect()
}

fn read(pdf: &[u8]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("report.pdf", pdf);
    texts(&sandbox.goalsum("summarize report.pdf --model model --format jsonl").succeeds())
}

#[test]
fn the_left_column_is_read_whole_and_then_the_right() {
    let rows = [
        "We brought clean water to|We opened two schools and",
        "forty villages. The wells|trained their teachers. All",
        "run on solar power.|pupils now get a meal.",
    ];
    assert_eq!(
        read(&file([Page::new().grid(&[50.0, 320.0], 200.0, 13.0, &rows)])),
        [
            "We brought clean water to forty villages.",
            "The wells run on solar power.",
            "We opened two schools and trained their teachers.",
            "All pupils now get a meal.",
        ]
    );
}

#[test]
fn a_pdf_encrypted_with_an_empty_password_just_opens() {
    for pdf in OPEN {
        assert_eq!(read(pdf), ["We built wells for 40 villages."]);
    }
}

#[test]
fn each_faulty_file_is_named_with_its_cause_and_the_good_one_is_scored() {
    let good = file([Page::new().text(50.0, 200.0, "We ﬁnance wells."), Page::new().scan()]);
    let faults: [(&str, &[u8], &str); 5] = [
        ("half.pdf", &good[..good.len() / 2], "cut off"),
        ("scan.pdf", &file([Page::new().scan()]), "no text layer"),
        ("locked.pdf", LOCKED, "needs a password"),
        ("noise.pdf", b"%PDF-1.7\nnothing here\nstartxref\n9\n%%EOF", "damaged"),
        ("page.pdf", b"<html>Not found</html>", "not a PDF"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("good.pdf", &good);
    faults.iter().for_each(|(name, bytes, _)| sandbox.write(name, bytes));
    let names = faults.map(|(name, ..)| name).join(" ");
    let call = format!("summarize {names} good.pdf --model model --format jsonl");
    let output = sandbox.goalsum(&call).output().unwrap();

    assert_eq!(output.status.code(), Some(1));
    assert_eq!(texts(&String::from_utf8(output.stdout).unwrap()), ["We finance wells."]);
    let log = String::from_utf8(output.stderr).unwrap();
    let about = |name: &str| log.lines().find(|line| line.contains(name)).unwrap_or(&log);
    faults.iter().for_each(|(name, _, cause)| assert_contains(about(name), cause));
    assert_contains(about("good.pdf"), "no text layer on page 2");
}

#[test]
fn what_is_left_out_is_listed_on_request() {
    let page = |number: u32| {
        let page = Page::new().sized(50.0, 30.0, 8.0, "Annual report");
        page.text(50.0, 200.0, "We dug wells.").text(290.0, 780.0, &number.to_string())
    };
    let sandbox = Sandbox::new();
    let last = page(9).invisible().text(50.0, 300.0, "An old draft");
    sandbox.write("report.pdf", file([page(7), page(8), last]));
    let call = "summarize report.pdf --model model --pages 3";
    assert!(!sandbox.goalsum(call).logs().contains("Annual report"));
    let log = sandbox.goalsum(call).arg("--left-out").logs();
    assert_eq!(
        Vec::from_iter(log.lines().filter(|line| line.starts_with("report.pdf: page"))),
        [
            "report.pdf: page 3: invisible: An old draft",
            "report.pdf: page 3: running text: Annual report",
            "report.pdf: page 3: page number: 9",
        ]
    );
}
