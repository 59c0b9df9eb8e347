//! Tables, contents pages and indexes.

use super::*;

#[test]
fn a_row_keeps_its_label_and_figures_beside_a_column_of_prose() {
    let prose = "Our use of water fell in each\nof the last two years, while\nour use of power rose with the\nopening of two new plants.";
    let page = Page::new()
        .text(370.0, 200.0, prose)
        .grid(
            &[50.0, 220.0, 290.0],
            200.0,
            13.0,
            &["Measure|2022|2023", "Water drawn from|1,204|980"],
        )
        .text(50.0, 226.0, "rivers")
        .grid(&[50.0, 220.0, 290.0], 239.0, 13.0, &["Power ...........|31.5%|n/a"]);
    assert_reads(
        [page],
        &[
            "table_row: Measure | 2022 | 2023",
            "table_row: Water drawn from rivers | 1,204 | 980",
            "table_row: Power… | 31.5% | n/a",
            &prose.replace('\n', " "),
        ],
    );
}

#[test]
fn tables_of_words_are_read_across_with_rules_shading_or_neither() {
    let rows =
        ["Topic|Aim", "Clean\nWater|Reuse half of\nwhat we draw", "Waste|Send none to\nlandfill"];
    let tops = [188.0, 224.0, 260.0, 296.0];
    let ruled = tops.iter().fold(Page::new(), |page, &y| page.rule(45.0, 400.0, y));
    // Each line of the shaded row is shaded again.
    let shaded = Page::new().rule(45.0, 400.0, 188.0).rule(45.0, 400.0, 296.0);
    let shaded = shaded.shade(45.0, 224.0, 355.0, 36.0).shade(45.0, 226.0, 355.0, 13.0);
    for page in [ruled, shaded, Page::new()] {
        assert_reads(
            [page.grid(&[50.0, 200.0], 200.0, 36.0, &rows)],
            &[
                "table_row: Topic | Aim",
                "table_row: Clean Water | Reuse half of what we draw",
                "table_row: Waste | Send none to landfill",
            ],
        );
    }
}

#[test]
fn contents_and_indexes_are_told_from_tables_of_data() {
    let table = |rows: &[&str]| Page::new().grid(&[50.0, 150.0, 400.0], 200.0, 20.0, rows);
    let kinds = |page: Page| {
        let mut kinds: Vec<Kind> = read([page]).units.iter().map(|unit| unit.kind).collect();
        kinds.dedup();
        kinds
    };
    for listing in [
        table(&["Letter||2", "Water||5", "Energy||6", "People||14", "Outlook||21"]),
        table(&["Water||9", "Energy||4", "People||7"]).sized(50.0, 160.0, 18.0, "Contents"),
        table(&["Water ..........||9", "Energy .........||4"]),
        table(&["303-3|Water withdrawal|12", "305-1|Direct emissions|9", "2-7|Employees|30"]),
        Page::new().text(50.0, 200.0, "air, 4\ncoal, 2, 9\noil, 7-8\nrain, 12\nwind, 3"),
    ] {
        assert_eq!(kinds(listing), [Kind::Contents]);
    }
    for data in [
        table(&["Austria||40", "Brazil||12", "Chile||31", "Denmark||8", "Egypt||9"]),
        table(&["303-3|Water|1,200", "305-1|Emissions|9.5", "2-7|Women|30%"]),
    ] {
        assert_eq!(kinds(data), [Kind::TableRow]);
    }
}

#[test]
fn a_row_reads_with_its_column_headings() {
    let rows = ["Measure|2022|2023", "Water|1,204|980", "Waste||31"];
    let units = read([Page::new().grid(&[50.0, 220.0, 290.0], 200.0, 13.0, &rows)]).units;
    assert_eq!(
        Vec::from_iter(units.iter().map(|unit| unit.headed.as_deref())),
        [None, Some("Measure: Water; 2022: 1,204; 2023: 980"), Some("Measure: Waste; 2023: 31")]
    );
}

/// Rows between rules, 40 points deep.
fn ruled(columns: &[f32], rows: &[&str]) -> Page {
    let rule = |page: Page, row| page.rule(45.0, 580.0, 188.0 + 40.0 * row as f32);
    (0..=rows.len()).fold(Page::new(), rule).grid(columns, 200.0, 40.0, rows)
}

#[test]
fn an_index_keeps_what_it_discloses_apart_from_where_it_points() {
    let rows = [
        "303-3|Water withdrawal|We drew a tenth less from rivers.",
        "305-1|Direct emissions|See page 12",
        "405-1|Diversity of staff|Women hold half of all senior posts",
    ];
    assert_reads(
        [ruled(&[50.0, 120.0, 280.0], &rows)],
        &[
            "contents: 303-3 | Water withdrawal",
            "We drew a tenth less from rivers.",
            "contents: 305-1 | Direct emissions | See page 12",
            "contents: 405-1 | Diversity of staff",
            "Women hold half of all senior posts",
        ],
    );
}

#[test]
fn a_cell_goes_on_in_its_own_column_on_the_next_page() {
    let cell = "Water|We test all of our wells each month. We publish\nthe results online and send them to all of the";
    let first = ruled(&[50.0, 200.0], &["Waste|Sorted", cell]);
    let second =
        ruled(&[50.0, 200.0], &["|villages that drink from them.", "Air|Clean", "Soil|Sound"]);
    let units = shown(&read([first, second]));
    let whole =
        "We publish the results online and send them to all of the villages that drink from them.";
    assert!(units.iter().any(|unit| unit == whole), "{units:#?}");
}

#[test]
fn an_index_ends_at_the_next_title() {
    let page = |title| {
        ruled(&[50.0, 200.0], &["Water|Report", "Waste|Website"]).sized(50.0, 150.0, 18.0, title)
    };
    let units = read([page("TCFD index"), page("Our sources")]).units;
    let kinds = Vec::from_iter(units.iter().map(|unit| unit.kind.name()));
    assert_eq!(kinds, ["contents", "contents", "contents", "heading", "table_row", "table_row"]);
}

#[test]
fn cells_that_nearly_touch_are_parted_by_a_rule() {
    let page = ruled(&[50.0, 86.5], &["Water|Reuse", "Waste|Sort"]);
    let page = page.with(|it| it.move_to(83.0, 612.0).line_to(83.0, 532.0).stroke());
    assert_reads([page], &["table_row: Water | Reuse", "table_row: Waste | Sort"]);
}
