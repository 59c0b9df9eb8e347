//! What is running text, and what only looks like it.

use super::*;

/// The units of six pages that differ in this way, less the body text that they all have.
fn besides_body(draw: impl Fn(Page, usize) -> Page) -> Vec<String> {
    let page = |at| draw(Page::new().text(50.0, 300.0, FILLER), at);
    shown(&read((0..6).map(page))).into_iter().filter(|unit| unit != FILLER).collect()
}

#[test]
fn navigation_is_dropped_but_titles_and_years_that_rise_with_the_pages_stay() {
    let page = |number: u32| {
        Page::new()
            .grid(&[50.0, 150.0, 250.0], 30.0, 0.0, &["Home|People|Planet"])
            .text(10.0, 400.0, "Menu")
            .sized(150.0, 80.0, 18.0, &format!("Goal {number}"))
            .text(150.0, 200.0, FILLER)
            .grid(
                &[150.0, 300.0, 400.0],
                690.0,
                0.0,
                &[&format!("Target year|{}|5%", 2020 + number)],
            )
            .text(250.0, 770.0, &format!("Page {number} of 4"))
    };
    let units = |number| {
        [
            format!("heading: Goal {number}"),
            FILLER.into(),
            format!("table_row: Target year | 202{number} | 5%"),
        ]
    };
    let expected: Vec<String> = (1..=4).flat_map(units).collect();
    assert_reads((1..=4).map(page), &expected.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn a_repeated_sentence_is_left_out_only_as_small_print_at_the_edge() {
    const SENTENCE: &str = "This site lies in a flood plain.";
    let at = |y, size| besides_body(|page, _| page.sized(50.0, y, size, SENTENCE));
    assert_eq!(at(700.0, 10.0), [SENTENCE; 6]);
    assert_eq!(at(700.0, 9.0), [SENTENCE; 6]);
    assert_eq!(at(770.0, 10.0), vec![format!("label: {SENTENCE}"); 6]);
    assert_eq!(at(770.0, 8.0), [""; 0]);
}

#[test]
fn a_repeated_footnote_stays() {
    let units = besides_body(|page, _| page.sized(50.0, 770.0, 7.0, "* Audited figure"));
    assert_eq!(units, ["footnote: * Audited figure"; 6]);
}

#[test]
fn titles_stay_though_they_count_or_stand_where_others_repeat() {
    let titles = ["Our sites", "Our sites", "Our sites", "Our sites", "Water", "Forests"];
    assert_eq!(
        besides_body(|page, at| page.bold(50.0, 50.0, titles[at])),
        ["heading: Our sites", "heading: Water", "heading: Forests"]
    );
    let numbered = besides_body(|page, at| page.bold(50.0, 70.0, &format!("Principle {}", at + 1)));
    assert_eq!(numbered, Vec::from_iter((1..=6).map(|at| format!("heading: Principle {at}"))));
}

#[test]
fn a_table_at_either_edge_keeps_the_rows_that_repeat() {
    for y in [40.0, 90.0, 730.0] {
        let units = besides_body(|page, at| {
            let rows =
                ["Indicator|Value", "Spills|0", &format!("Fines|{}", at + 1), "Audit|Passed"];
            page.grid(&[50.0, 250.0], y, 16.0, &rows)
        });
        let rows = |at| {
            ["Indicator | Value", "Spills | 0", &format!("Fines | {at}"), "Audit | Passed"]
                .map(|row| format!("table_row: {row}"))
        };
        assert_eq!(units, Vec::from_iter((1..=6).flat_map(rows)), "{y}");
    }
}
