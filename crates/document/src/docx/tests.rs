use std::io::Write;

use goalsum_base::{ErrorKind, Result};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Document, FileType, Job, Pages};

pub fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut zip = rawzip::ZipArchiveWriter::new(&mut bytes);
    for (name, contents) in parts {
        let (mut entry, config) = zip.new_file(*name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(contents.as_bytes()).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    zip.finish().unwrap();
    bytes
}

fn unpack(bytes: Vec<u8>) -> Result<Document> {
    FileType::Archive.extract(bytes, Job::new(&Pages::default()))
}

pub fn docx(body: &str) -> Vec<u8> {
    let links = |links: &[(&str, &str)]| {
        let link =
            |(role, to): &(&str, &str)| format!("<Relationship Type='x/{role}' Target='{to}'/>");
        format!("<Relationships>{}</Relationships>", links.iter().map(link).collect::<String>())
    };
    let styles = "<w:styles>
        <w:style w:styleId='berschrift1'><w:name w:val='heading 1'/></w:style>
        <w:style w:styleId='Chapter'><w:basedOn w:val='berschrift1'/></w:style>
        <w:style w:styleId='Points'><w:pPr><w:numPr><w:numId w:val='3'/></w:numPr></w:pPr></w:style>
        <w:style w:styleId='Loop'><w:basedOn w:val='Loop'/></w:style>
        <w:style w:styleId='V1'><w:name w:val='toc 1'/></w:style></w:styles>";
    let main = [("styles", "styles.xml"), ("footnotes", "/word/notes.xml"), ("header", "top.xml")];
    zipped(&[
        (
            "_rels/.rels",
            &links(&[("officeDocument", "word/main.xml"), ("core-properties", "core.xml")]),
        ),
        ("core.xml", "<cp:coreProperties><dc:title>Impact 2023</dc:title></cp:coreProperties>"),
        ("word/_rels/main.xml.rels", &links(&main)),
        ("word/main.xml", &format!("<w:document><w:body>{body}</w:body></w:document>")),
        ("word/styles.xml", styles),
        ("word/notes.xml", &format!("<w:footnotes>{}</w:footnotes>", paragraph("", "By weight."))),
        ("word/top.xml", &format!("<w:hdr>{}</w:hdr>", paragraph("", "Acme"))),
    ])
}

fn run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn paragraph(style: &str, text: &str) -> String {
    format!("<w:p><w:pPr><w:pStyle w:val='{style}'/></w:pPr>{}</w:p>", run("", text))
}

fn kinds(document: &Document) -> Vec<String> {
    document.units.iter().map(|unit| format!("{}: {}", unit.kind.name(), unit.text)).collect()
}

#[test]
fn styles_tables_and_notes_give_the_kinds_of_a_pdfs() {
    let row =
        |cells: [&str; 2]| cells.map(|it| format!("<w:tc>{}</w:tc>", paragraph("", it))).concat();
    let raised = "<w:vertAlign w:val='superscript'/>";
    let body = [
        paragraph("V1", "Water 3"),
        paragraph("Chapter", "Water &amp; air"),
        format!(
            "<w:p>{}{}{}</w:p>",
            run("", "We saved 4 x 10"),
            run(raised, "6"),
            run("", " litres.")
        ),
        paragraph("Points", "Kenya came first."),
        format!("<w:p>{}</w:p>", run("<w:b/>", "Energy")),
        paragraph("Loop", "It fell."),
        format!("<w:tbl><w:tr><w:trPr><w:tblHeader/></w:trPr>{}</w:tr>", row(["Site", "Wells"])),
        format!("<w:tr>{}</w:tr></w:tbl>", row(["Kenya", "40"])),
    ];
    let document = unpack(docx(&body.concat())).unwrap();
    let expected = [
        "contents: Water 3",
        "heading: Water & air",
        "prose: We saved 4 x 10⁶ litres.",
        "bullet: Kenya came first.",
        "heading: Energy",
        "prose: It fell.",
        "table_row: Site | Wells",
        "table_row: Kenya | 40",
        "footnote: By weight.",
    ];
    assert_eq!(kinds(&document), expected);
    assert_eq!(document.units[7].headed.as_deref(), Some("Site: Kenya; Wells: 40"));
    assert_eq!((document.title.as_deref(), document.year), (Some("Impact 2023"), Some(2023)));
    assert_eq!(document.left_out[0].to_string(), "running text: Acme");
}

#[test]
fn changes_are_accepted_and_a_text_box_is_read_once() {
    let boxed = format!("<w:txbxContent>{}</w:txbxContent>", paragraph("", "A box has this."));
    let body = [
        "<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>",
        &run("", "We cut waste by "),
        "<w:del><w:r><w:delText>90%</w:delText></w:r></w:del></w:p><w:p><w:ins>",
        &run("", "9%"),
        "</w:ins><w:r><w:instrText>PAGEREF x</w:instrText></w:r>",
        &format!("<w:moveFrom>{}</w:moveFrom>", run("", " in Peru")),
        &run("<w:vanish/>", " (check this)"),
        &format!("<w:r><mc:Choice>{boxed}</mc:Choice><mc:Fallback>{boxed}</mc:Fallback></w:r>"),
        &run("", " last year."),
        "</w:p>",
    ];
    let document = unpack(docx(&body.concat())).unwrap();
    let expected = ["prose: We cut waste by 9% last year.", "prose: A box has this."];
    assert_eq!(kinds(&document)[..2], expected);
    assert_eq!(document.left_out[0].to_string(), "invisible: (check this)");
}

#[test]
fn the_symbol_font_gives_its_signs() {
    let sign = |code: &str| format!("<w:r><w:sym w:font='Symbol' w:char='{code}'/></w:r>");
    let body = [
        sign("F02D"),
        run("", "5% left 50 "),
        sign("F06D"),
        run("", "g at "),
        run("<w:rFonts w:ascii='Symbol'/>", "\u{f0a3}4\u{f0b0}"),
        run("", " in May."),
    ];
    let document = unpack(docx(&format!("<w:p>{}</w:p>", body.concat()))).unwrap();
    assert_eq!(document.units[0].text, "−5% left 50 μg at ≤4° in May.");
}

#[test]
fn a_package_gives_its_report_with_its_stylesheet_and_not_its_viewer() {
    let page =
        |text| format!("<link rel=stylesheet href='../a.css'><p>{text}<p class=no>Not this.");
    let package = zipped(&[
        ("acme/META-INF/taxonomyPackage.xml", "<a>A taxonomy.</a>"),
        ("acme/a.css", ".no {display: none}"),
        ("acme/readme.html", "<p>Read me."),
        ("acme/reports/ixbrlviewer.html", &page("It fell.")),
        ("acme\\Reports\\part10.xhtml", &page("It rose.")),
        ("acme/reports/part9.xhtml", &page("It fell.")),
        ("__MACOSX/acme/reports/._part9.xhtml", "\0"),
    ]);
    assert_eq!(kinds(&unpack(package).unwrap()), ["prose: It fell.", "prose: It rose."]);
}

#[test]
fn a_package_needs_text_in_only_one_of_its_files() {
    let cover = ("reports/cover.xhtml", "<img src=a.png>");
    let document = unpack(zipped(&[cover, ("reports/main.xhtml", "<p>It fell.")])).unwrap();
    assert_eq!(kinds(&document), ["prose: It fell."]);
    assert_eq!(document.warnings[0], "reports/cover.xhtml shows no text");
    assert!(unpack(zipped(&[cover])).unwrap_err().to_string().contains("shows no text"));
}

#[test]
fn other_archives_and_damaged_ones_are_refused_with_the_cause() {
    let whole = docx(&paragraph("", "It fell."));
    for (bytes, cause) in [
        (zipped(&[("_rels/.rels", "<a/>"), ("xl/workbook.xml", "<a/>")]), "a spreadsheet"),
        (
            zipped(&[("mimetype", ""), ("META-INF/container.xml", ""), ("a.xhtml", "Hi.")]),
            "an e-book",
        ),
        (zipped(&[("a.pdf", "%PDF-")]), "no XHTML report"),
        (whole[..whole.len() / 2].into(), "cut off"),
        (docx("<w:p><w:r><w:t>&own;</w:t></w:r></w:p>"), "&own; is no character"),
        (docx("<w:p>"), "damaged"),
    ] {
        let error = unpack(bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_part_that_would_unpack_past_the_limit_is_refused_unread() {
    let mut bytes = zipped(&[("a.xhtml", "<p>It fell.")]);
    // The unpacked size, as the central directory states it.
    let at = memchr::memmem::find(&bytes, b"PK\x01\x02").unwrap() + 24;
    bytes[at..at + 4].copy_from_slice(&400_000_001_u32.to_le_bytes());
    let error = unpack(bytes.clone()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    bytes[at..at + 4].copy_from_slice(&4_u32.to_le_bytes());
    assert!(unpack(bytes).unwrap_err().to_string().contains("cannot be unpacked"));
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..Config::default()
    })]

    /// Word starts a new run wherever an author paused, or a spelling check did.
    #[test]
    fn runs_may_be_cut_anywhere(cuts in prop::collection::vec((1..9_usize, 0..4_u8), 60)) {
        let sentences = ["We cut CO2 by 4.5% in Côte d’Ivoire.", "Dr. Lee expects more."];
        let (text, mut runs) = (sentences.join(" "), String::new());
        let mut letters = text.chars();
        for (length, way) in cuts {
            let piece: String = letters.by_ref().take(length).collect();
            runs += &match way {
                0 => run("<w:b/>", &piece),
                1 => format!("<w:proofErr/><w:ins>{}</w:ins>", run("", &piece)),
                2 => format!("<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>", run("", &piece)),
                _ => format!("<w:del>{}</w:del>{}", run("", "old"), run("", &piece)),
            };
        }
        let document = unpack(docx(&format!("<w:p>{runs}</w:p>"))).unwrap();
        prop_assert_eq!(Vec::from_iter(document.units[..2].iter().map(|it| &*it.text)), sentences);
    }
}
