//! Layouts, drawn with our own text, and what is read from them.

#[path = "../../../../../tests/pdf/drawing.rs"]
mod drawing;
mod margins;
mod objects;
mod properties;
mod tables;
mod typography;

use goalsum_base::ErrorKind;

use super::file::{check, extract};
use crate::{Document, Job, Kind, Pages, Unit};
use drawing::{Page, file};

const FILLER: &str = "This line of plain text sets the size of the body type.";

fn read(pages: impl IntoIterator<Item = Page>) -> Document {
    extract(file(pages), Job::new(&Pages::default())).unwrap()
}

/// The units, as "kind: text" or for prose the text alone.
fn shown(document: &Document) -> Vec<String> {
    let show = |unit: &Unit| match unit.kind {
        Kind::Prose => unit.text.clone(),
        kind => format!("{}: {}", kind.name(), unit.text),
    };
    document.units.iter().map(show).collect()
}

#[track_caller]
fn assert_reads(pages: impl IntoIterator<Item = Page>, expected: &[&str]) {
    assert_eq!(shown(&read(pages)), expected);
}

fn places(document: &Document) -> Vec<(u32, Option<&str>)> {
    let pages = document.units.iter().map(|unit| unit.page.as_ref().unwrap());
    pages.map(|page| (page.number, page.printed.as_deref())).collect()
}

#[test]
fn columns_are_read_down_in_whatever_order_they_are_drawn() {
    let left = "We dug wells in four of the\ndriest districts. Each of\nthem now serves more than";
    let right = "two hundred homes. We also\nbuilt a school and trained\nall of its new teachers.";
    let rows: Vec<String> =
        left.lines().zip(right.lines()).map(|(a, b)| format!("{a}|{b}")).collect();
    let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
    let titled = || Page::new().sized(50.0, 170.0, 18.0, "Water and schools");
    for page in [
        titled().text(50.0, 200.0, left).text(224.0, 200.0, right),
        titled().text(224.0, 200.0, right).text(50.0, 200.0, left),
        titled().grid(&[50.0, 224.0], 200.0, 13.0, &rows),
    ] {
        assert_reads(
            [page],
            &[
                "heading: Water and schools",
                "We dug wells in four of the driest districts.",
                "Each of them now serves more than two hundred homes.",
                "We also built a school and trained all of its new teachers.",
            ],
        );
    }
}

#[test]
fn short_sentences_side_by_side_are_columns_and_no_table() {
    let rows =
        ["Wells were dug.|Schools opened.", "Pipes were laid.|Pupils came.", "Taps run.|All read."];
    for pitch in [13.0, 20.0, 30.0] {
        assert_reads(
            [Page::new().grid(&[50.0, 320.0], 200.0, pitch, &rows)],
            &[
                "Wells were dug.",
                "Pipes were laid.",
                "Taps run.",
                "Schools opened.",
                "Pupils came.",
                "All read.",
            ],
        );
    }
}

#[test]
fn a_heading_across_the_page_ends_the_columns_above_it() {
    let page = Page::new()
        .text(50.0, 200.0, "First comes the left.")
        .text(320.0, 200.0, "Second comes the right.")
        .sized(50.0, 260.0, 16.0, "Energy")
        .text(50.0, 290.0, "Third is below.")
        .text(320.0, 290.0, "Fourth is last.");
    assert_reads(
        [page],
        &[
            "First comes the left.",
            "Second comes the right.",
            "heading: Energy",
            "Third is below.",
            "Fourth is last.",
        ],
    );
}

#[test]
fn a_landscape_page_of_two_sections_is_no_spread() {
    let page = Page::of_width(900.0)
        .text(50.0, 200.0, "The first section starts here and goes")
        .text(500.0, 200.0, "on at the top of the other column.")
        .sized(50.0, 224.0, 14.0, "Energy")
        .grid(&[50.0, 500.0], 245.0, 0.0, &["This is left.|This is right."]);
    assert_reads(
        [page],
        &[
            "The first section starts here and goes on at the top of the other column.",
            "heading: Energy",
            "This is left.",
            "This is right.",
        ],
    );
}

#[test]
fn a_column_goes_on_below_a_table_when_its_neighbour_has_ended() {
    let page = Page::new()
        .grid(&[50.0, 220.0], 200.0, 13.0, &["Sites|12", "Water drawn\nfrom rivers|980"])
        .text(50.0, 280.0, "This follows the table.")
        .text(350.0, 200.0, "This comes last.");
    assert_reads(
        [page],
        &[
            "table_row: Sites | 12",
            "table_row: Water drawn from rivers | 980",
            "This follows the table.",
            "This comes last.",
        ],
    );
}

#[test]
fn spaces_widened_by_justifying_part_nothing() {
    let page = Page::new()
        .text(50.0, 200.0, "All of our plants now report")
        .with(|content| content.set_word_spacing(15.0))
        .text(50.0, 213.0, "their water withdrawals")
        .with(|content| content.set_word_spacing(0.0))
        .text(50.0, 226.0, "each month.");
    assert_reads([page], &["All of our plants now report their water withdrawals each month."]);
}

#[test]
fn a_sentence_runs_on_past_a_footnote_the_margins_and_a_caption() {
    let framed = |number: u32| {
        let page = Page::new().sized(50.0, 40.0, 8.0, "Annual report of a company");
        page.sized(290.0, 770.0, 8.0, &number.to_string())
    };
    let first = framed(7)
        .text(50.0, 600.0, "Our roofs carry panels.")
        .sized(188.0, 596.0, 6.0, "1")
        .text(198.0, 600.0, "They made more")
        .text(50.0, 613.0, "power last year than we used at home in")
        .sized(50.0, 700.0, 7.0, "1 Leased roofs are left out.");
    let second = framed(8).sized(50.0, 200.0, 8.0, "A roof in the north.").text(
        50.0,
        240.0,
        "Austria. The rest was sold to the grid.",
    );
    let document = read([first, second]);
    let units: Vec<_> = document.units.iter().map(|unit| (unit.kind, &*unit.text)).collect();
    assert_eq!(
        units,
        [
            (Kind::Prose, "Our roofs carry panels."),
            (Kind::Prose, "They made more power last year than we used at home in Austria."),
            (Kind::Prose, "The rest was sold to the grid."),
            (Kind::Footnote, "1 Leased roofs are left out."),
            (Kind::Prose, "A roof in the north."),
        ]
    );
    let (first, second) = ((1, Some("7")), (2, Some("8")));
    assert_eq!(places(&document), [first, first, second, first, second]);
}

#[test]
fn a_title_without_a_full_stop_does_not_run_on() {
    let first = Page::new().text(50.0, 600.0, "Share of the sites with a plan for their water");
    let second = Page::new().text(50.0, 200.0, "We plan to cover all of them within two years.");
    assert_eq!(read([first, second]).units.len(), 2);
}

#[test]
fn a_spread_is_read_page_by_page_and_has_both_numbers() {
    let spread = |left: u32| {
        Page::of_width(1200.0)
            .text(650.0, 200.0, "Right top.")
            .text(50.0, 200.0, "Left top.")
            .text(650.0, 500.0, "Right foot.")
            .text(50.0, 500.0, "Left foot.")
            .text(50.0, 770.0, &left.to_string())
            .text(1140.0, 770.0, &(left + 1).to_string())
    };
    let document = read([spread(2), spread(4)]);
    let texts: Vec<_> = document.units.iter().map(|unit| &*unit.text).collect();
    assert_eq!(texts, ["Left top.", "Left foot.", "Right top.", "Right foot."].repeat(2));
    assert_eq!(places(&document)[4], (2, Some("4–5")));
}

#[test]
fn headings_and_list_items_stand_apart_from_the_prose() {
    let page = Page::new()
        .bold(50.0, 200.0, "What we did")
        .text(50.0, 213.0, "Three things were done at all of our sites:")
        .grid(
            &[50.0, 65.0],
            226.0,
            26.0,
            &["•|meters were put on each\nof the pumps", "2.|Leaks were mended"],
        )
        .shade(52.0, 260.0, 4.0, 4.0)
        .text(65.0, 265.0, "Rain is stored");
    assert_reads(
        [page],
        &[
            "heading: What we did",
            "Three things were done at all of our sites:",
            "bullet: meters were put on each of the pumps",
            "bullet: Leaks were mended",
            "bullet: Rain is stored",
        ],
    );
}

#[test]
fn a_range_of_pages_has_whole_sentences_and_only_its_own_warnings() {
    let bytes = file([
        Page::new().scan(),
        Page::new().text(50.0, 600.0, "One ends here. Two starts on this page and"),
        Page::new().text(50.0, 200.0, "ends on the next. Three is there."),
    ]);
    let read = |pages: &str| extract(bytes.clone(), Job::new(&pages.parse().unwrap()));
    let texts =
        |pages| read(pages).unwrap().units.into_iter().map(|unit| unit.text).collect::<Vec<_>>();
    assert_eq!(texts("2"), ["One ends here.", "Two starts on this page and ends on the next."]);
    assert_eq!(texts("3-"), ["Three is there."]);
    assert!(read("2-3").unwrap().warnings.is_empty());
    assert_eq!(read("4-9").unwrap_err().to_string(), "no page 4-9 in the PDF: its last page is 3");
}

#[test]
fn pages_without_text_or_in_another_language_are_listed() {
    let german = "Wir haben im vergangenen Jahr deutlich weniger Wasser verbraucht,\nweil unsere Werke das Regenwasser sammeln und wieder verwenden.\nAuch der Verbrauch von Strom ist an allen Standorten gesunken.";
    let headed = || Page::new().text(50.0, 40.0, "Annual report");
    let document = read([
        headed().text(50.0, 200.0, FILLER),
        Page::new().scan(),
        headed().scan(),
        headed().text(50.0, 200.0, german),
        Page::new(),
    ]);
    assert_eq!(document.warnings, ["no text layer on pages 2-3, 5, and no print for OCR to read",]);
}

#[test]
fn a_file_cut_anywhere_is_refused_but_bytes_after_its_end_are_not() {
    let whole = file([Page::new().text(50.0, 200.0, FILLER)]);
    for length in (8..whole.len() - 30).step_by(37) {
        let error = check(&whole[..length]).unwrap_err();
        assert!(error.to_string().contains("cut off"), "{length}: {error}");
    }
    let cut_update = [&whole[..], b"\n9 0 obj\n<< /Type"].concat();
    assert!(check(&cut_update).is_err());
    let padded = [&whole[..], &[0; 5000]].concat();
    assert_eq!(extract(padded, Job::new(&Pages::default())).unwrap().units.len(), 1);
}

#[test]
fn too_many_bytes_or_pages_are_refused_before_any_page_is_read() {
    assert_eq!(check(&vec![0; super::MAX_BYTES + 1]).unwrap_err().kind(), ErrorKind::Limit);
    let long = file((0..=super::MAX_PAGES).map(|_| Page::new()));
    let (pages, heartbeat) = (&Pages::default(), &|| panic!("a page was read"));
    let error = extract(long, Job { pages, cores: 1, heartbeat }).unwrap_err();
    assert_eq!(error.to_string(), "the PDF has 5001 pages, more than the limit of 5000");
}
