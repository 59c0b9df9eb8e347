//! What a file holds besides plain pages: damaged content, annotations, labels and other files.

use super::*;

/// A file of one page, with these entries in its catalog and its page. `objects` count from 4.
fn written(catalog: &str, page: &str, objects: &[Vec<u8>]) -> Document {
    let fonts = "/F << /Type /Font /Subtype /Type1 /BaseFont /Courier >> \
        /J << /Type /Font /Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /UniJIS-UCS2-H \
        /DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3 /DW 1000 \
        /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> \
        /FontDescriptor << /FontName /HeiseiMin-W3 /Flags 6 >> >>] >>";
    let own = [
        format!("<< /Type /Catalog /Pages 2 0 R {catalog} >>"),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {page} \
             /Resources << /Font << {fonts} >> >> >>"
        ),
    ];
    let (mut bytes, mut table) = (b"%PDF-1.7\n".to_vec(), String::new());
    for (number, object) in (1..).zip(own.map(String::into_bytes).iter().chain(objects)) {
        table += &format!("{:010} 00000 n \n", bytes.len());
        bytes.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let (size, start) = (objects.len() + 4, bytes.len());
    let end = format!(
        "xref\n0 {size}\n0000000000 65535 f \n{table}\
         trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF"
    );
    extract([bytes, end.into_bytes()].concat(), Job::new(&Pages::default())).unwrap()
}

fn stream(data: impl AsRef<[u8]>) -> Vec<u8> {
    let data = data.as_ref();
    [format!("<< /Length {} >>\nstream\n", data.len()).as_bytes(), data, b"\nendstream"].concat()
}

fn line(y: u32, text: &str) -> Vec<u8> {
    stream(format!("BT /F 10 Tf 50 {y} Td ({text}) Tj ET"))
}

#[test]
fn content_goes_on_after_a_null_or_dangling_entry() {
    let parts = [line(600, "We dug wells."), line(500, "We cut waste.")];
    let null = written("", "/Contents [4 0 R null 5 0 R]", &parts);
    let dangling = written("", "/Contents [4 0 R 99 0 R 5 0 R]", &parts);
    assert_eq!([shown(&null), shown(&dangling)], [["We dug wells.", "We cut waste."]; 2]);
    assert!(null.warnings.is_empty());
    assert_eq!(dangling.warnings, ["text may be missing from page 1: a part is damaged"]);
}

#[test]
fn filled_fields_and_typed_comments_are_read_unless_they_are_hidden() {
    let annotations = "/Contents 4 0 R /Annots [\
        << /Subtype /Widget /FT /Tx /V (We cut waste.) /Rect [50 500 300 520] >> \
        << /Subtype /FreeText /Contents (We pay fairly.) /Rect [50 400 300 420] >> \
        << /Subtype /FreeText /F 2 /Contents (This is hidden.) /Rect [50 300 300 320] >> \
        << /Subtype /Widget /FT /Tx /Ff 8192 /V (A password.) /Rect [50 200 300 220] >>]";
    let document = written("", annotations, &[line(600, "We dug wells.")]);
    assert_eq!(shown(&document), ["We dug wells.", "We cut waste.", "We pay fairly."]);
}

#[test]
fn text_that_is_a_stencil_is_read() {
    let stencil = "q BT /F 10 Tf 7 Tr 50 500 Td (We cut waste.) Tj ET 1 0 0 rg 0 0 600 800 re f Q";
    let parts = [line(600, "We dug wells."), stream(stencil)];
    let document = written("", "/Contents [4 0 R 5 0 R]", &parts);
    assert_eq!(shown(&document), ["We dug wells.", "We cut waste."]);
}

#[test]
fn a_portfolios_files_follow_its_cover() {
    let catalog = "/Collection << >> /Names << /EmbeddedFiles << /Names [\
        (a) << /F (a.pdf) /EF << /F 5 0 R >> >> (b) << /F (b.xlsx) /EF << /F 6 0 R >> >>] >> >>";
    let member = file([Page::new().text(50.0, 200.0, "We dug wells.")]);
    let parts = [line(600, "Open this portfolio."), stream(member), stream("PK")];
    let document = written(catalog, "/Contents 4 0 R", &parts);
    assert_eq!(shown(&document), ["Open this portfolio.", "We dug wells."]);
    assert_eq!(places(&document), [(1, None), (2, None)]);
    assert!(document.warnings[0].starts_with("b.xlsx in the portfolio is not read"));
}

#[test]
fn a_page_label_keeps_its_dash() {
    for prefix in ["(A\\205)", "<FEFF00412013>"] {
        let labels = format!("/PageLabels << /Nums [0 << /S /D /P {prefix} >>] >>");
        let document = written(&labels, "/Contents 4 0 R", &[line(600, "We dug wells.")]);
        assert_eq!(places(&document), [(1, Some("A–1"))]);
    }
}

#[test]
fn japanese_runs_on_over_lines_and_columns() {
    let sentences = [
        "当社は温室効果ガスの排出量を半分に減らすことを目標としています。",
        "昨年は再生可能エネルギーの導入を進め、国内の全工場で使用する電力を切り替えました。",
        "また、女性管理職の比率を高めるための研修を毎年すべての事業所で実施しています。",
    ];
    let characters: Vec<u16> = sentences.concat().encode_utf16().collect();
    let draw = |(at, line): (usize, &[u16])| {
        let codes: String = line.iter().map(|code| format!("{code:04x}")).collect();
        format!("BT /J 10 Tf {} {} Td <{codes}> Tj ET\n", 50 + at / 3 * 250, 600 - at % 3 * 18)
    };
    let content: String = characters.chunks(20).enumerate().map(draw).collect();
    assert_eq!(shown(&written("", "/Contents 4 0 R", &[stream(content)])), sentences);
}

#[test]
fn a_cover_gives_the_title_and_the_year() {
    let cover = Page::new().sized(50.0, 200.0, 30.0, "Water report 2023").text(50.0, 600.0, FILLER);
    let document = read([cover]);
    assert_eq!((document.title.as_deref(), document.year), (Some("Water report 2023"), Some(2023)));
}
