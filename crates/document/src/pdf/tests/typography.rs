//! Type that is raised, large, ornamented or hidden.

use super::*;
use crate::Reason;

#[test]
fn the_documents_own_spelling_decides_on_hyphens() {
    let text = "Our climate-related aims cut emis-\nsions. We ﬁnance other climate-\nrelated work, both pre-\nand post-harvest, since COVID-\n19 ﬂared.";
    assert_reads(
        [Page::new().text(50.0, 200.0, text)],
        &[
            "Our climate-related aims cut emissions.",
            "We finance other climate-related work, both pre- and post-harvest, since COVID-19 flared.",
        ],
    );
}

#[test]
fn ornamented_type_reads_as_plain_words() {
    let page = Page::new()
        .with(|content| content.set_char_spacing(4.0))
        .text(50.0, 150.0, "OUR PLANET")
        .with(|content| content.set_char_spacing(0.0))
        .sized(50.0, 213.0, 30.0, "W")
        .text(70.0, 200.0, "ater is scarce where\nwe work, so we store")
        .text(50.0, 226.0, "rain in tanks of 90 m")
        .sized(176.0, 222.0, 6.0, "3")
        .text(180.0, 226.0, ".")
        .text(50.0, 300.0, "This has a shadow.")
        .text(50.6, 300.6, "This has a shadow.")
        .sized(50.0, 400.0, 24.0, "38%")
        .text(50.0, 416.0, "less water was drawn");
    assert_reads(
        [page],
        &[
            "heading: OUR PLANET",
            "Water is scarce where we work, so we store rain in tanks of 90 m³.",
            "This has a shadow.",
            "38% less water was drawn",
        ],
    );
}

#[test]
fn only_what_a_reader_sees_is_read() {
    let page = Page::new()
        .text(50.0, 200.0, "This is on the page.")
        .text(700.0, 200.0, "This is beside it.")
        .turned(100.0, 500.0, 45.0, "DRAFT COPY")
        .turned(500.0, 600.0, 90.0, "This runs up")
        .turned(513.0, 600.0, 90.0, "the side.")
        .invisible()
        .text(50.0, 300.0, "This is hidden.");
    let recognised = Page::new().scan().invisible().text(50.0, 300.0, "This was scanned.");
    assert_reads(
        [page, recognised],
        &["This is on the page.", "This runs up the side.", "This was scanned."],
    );
}

#[test]
fn raised_figures_are_exponents_or_else_footnote_marks() {
    for (before, raised, after, expected) in [
        ("We drew 4.1 x 10", "6", " litres.", "We drew 4.1 x 10⁶ litres."),
        ("We used 5 kg ha", "-1", " of it.", "We used 5 kg ha⁻¹ of it."),
        ("We own 3 km", "2", " of land.", "We own 3 km² of land."),
        ("We cut Ca", "2+", " ions.", "We cut Ca²⁺ ions."),
        ("It opened in 2020", "2", " at last.", "It opened in 2020 at last."),
        ("We are in the top 10", "3", " of banks.", "We are in the top 10 of banks."),
    ] {
        for size in [6.0, 10.0] {
            let x = 50.0 + 6.0 * before.len() as f32;
            let page = Page::new().text(50.0, 200.0, before).sized(x, 196.0, size, raised);
            let page = page.text(x + 0.6 * size * raised.len() as f32, 200.0, after);
            if size < 10.0 || raised.len() == 1 {
                assert_reads([page], &[expected]);
            }
        }
    }
}

#[test]
fn a_cell_of_ten_has_a_footnote_if_the_page_has_that_note() {
    let page = || {
        let page = Page::new().grid(&[50.0, 200.0], 200.0, 13.0, &["Rail|8", "Road|10"]);
        page.sized(212.0, 209.0, 6.0, "5").text(50.0, 300.0, FILLER)
    };
    assert_eq!(shown(&read([page()]))[1], "table_row: Road | 10⁵");
    let noted = page().sized(50.0, 600.0, 7.0, "5 By a new method.");
    assert_eq!(shown(&read([noted]))[1], "table_row: Road | 10");
}

#[test]
fn a_key_figure_reads_with_what_stands_around_it() {
    for (before, figure, after, caption, expected) in [
        ("$", "25", "M", "raised for schools", "$25M raised for schools"),
        ("over", "900", "", "wells were dug", "over 900 wells were dug"),
        ("", "12", "million people", "got water", "12 million people got water"),
        ("", "45%", "", "Women in senior posts", "45% Women in senior posts"),
        ("", "43%", "", "Ontario", "label: 43% Ontario"),
    ] {
        let x = 52.0 + 6.0 * before.len() as f32;
        let page = Page::new().text(50.0, 150.0, FILLER).text(50.0, 300.0, before);
        let page = page.sized(x, 300.0, 30.0, figure);
        let page = page.text(x + 2.0 + 18.0 * figure.len() as f32, 300.0, after);
        assert_reads([page.text(50.0, 318.0, caption)], &[FILLER, expected]);
    }
}

#[test]
fn text_is_hidden_only_where_paint_surely_hides_it() {
    const WORDS: &str = "We burn coal.";
    let page = || Page::new().text(50.0, 200.0, FILLER);
    let write = |page: Page, gray| page.with(|it| it.set_fill_gray(gray)).text(50.0, 400.0, WORDS);
    let wedge = |page: Page, x| {
        page.with(|it| it.move_to(0.0, 500.0).line_to(x, 500.0).line_to(0.0, 250.0).fill_nonzero())
    };
    let frame =
        |page: Page| page.with(|it| it.set_line_width(4.0).rect(9.0, 9.0, 580.0, 780.0).stroke());
    for hidden in [
        write(page(), 1.0),
        write(frame(page()), 1.0),
        write(page().shade(40.0, 380.0, 200.0, 40.0), 0.8),
        write(wedge(page(), 500.0), 0.0),
        write(page(), 0.0).shade(40.0, 380.0, 200.0, 40.0),
        page().sized(50.0, 400.0, 0.3, WORDS),
    ] {
        let document = read([hidden]);
        assert_eq!(shown(&document), [FILLER]);
        let left_out = Vec::from_iter(document.left_out.iter().map(|it| (it.reason, &*it.text)));
        assert_eq!(left_out, [(Reason::Invisible, WORDS)]);
    }
    for visible in [
        write(page().shade(40.0, 380.0, 200.0, 40.0), 1.0),
        write(page().scan(), 1.0),
        write(wedge(page(), 150.0), 0.0),
        write(page(), 0.0).shade(40.0, 380.0, 40.0, 40.0),
    ] {
        assert_reads([visible], &[FILLER, WORDS]);
    }
}

#[test]
fn letters_that_are_struck_twice_are_read_once() {
    let strike = |page: Page, (at, part): (usize, &str)| {
        let x = 50.0 + 12.0 * at as f32;
        page.text(x, 200.0, part).text(x + 0.3, 200.0, part)
    };
    let page = ["We", " f", "il", "l ", "we", "ll", "s."]
        .into_iter()
        .enumerate()
        .fold(Page::new(), strike);
    assert_reads([page], &["We fill wells."]);
}
