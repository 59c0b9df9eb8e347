use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::splitter::FORCED_CUT;
use super::*;

fn texts(text: &str) -> Vec<String> {
    sentences(text).into_iter().map(|sentence| sentence.text).collect()
}

fn in_pieces(splitting: Splitting, text: &str, offset: usize, size: usize) -> Vec<Sentence> {
    let (mut splitter, mut found) = (Splitter::new(splitting, offset), Vec::new());
    let mut rest = &text[offset..];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.ceil_char_boundary(size));
        splitter.push(piece);
        found.extend(std::iter::from_fn(|| splitter.pop().unwrap()));
        rest = after;
    }
    splitter.end();
    found.extend(std::iter::from_fn(|| splitter.pop().unwrap()));
    found
}

#[test]
fn abbreviations_numbers_and_markers_end_no_sentence() {
    for expected in [
        ["Li et al. [2020] found 3.5% less waste.", "See Fig. 4."],
        ["The tag [SEP] is text.", "So is [CLS]."],
        ["Côte d’Ivoire cut CO₂ 🌍.", "Next."],
        ["In the ‘90s we built wells.", "The workers’ pay rose."],
        ["We laid 12\" pipes.", "We used 8\" valves."],
        ["Emissions fell.12", "Water use fell."],
        ["Waste rose.¹", "We are the no.1 Supplier."],
    ] {
        let text = expected.join(" ");
        assert_eq!(texts(&text), expected);
        let slices: Vec<_> = sentences(&text).into_iter().map(|found| &text[found.span]).collect();
        assert_eq!(slices, expected);
    }
}

#[test]
fn wrapped_lines_are_joined_and_blank_lines_divide() {
    for line_end in ["\n", "\r\n", "\r", " \n"] {
        let text = "\u{feff}Climate\n\nWe cut emis-\nsions by half\nin non-\nEU sites.\n";
        let text = text.replace('\n', line_end);
        assert_eq!(texts(&text), ["Climate", "We cut emissions by half in non-EU sites."]);
        let span = sentences(&text)[1].span.clone();
        assert_eq!(span, text.find("We").unwrap()..text.trim_end().len());
    }
}

#[test]
fn a_compound_keeps_its_hyphen_when_it_is_wrapped() {
    let text = "Anti-\ncorruption work gave low-\ner pre-\nand post-harvest losses.";
    assert_eq!(texts(text), ["Anti-corruption work gave lower pre- and post-harvest losses."]);
}

#[test]
fn list_items_are_sentences() {
    let text = "We did this:\n• Built wells\n• Cut waste. It took a year.\n• Paid fairly.\nThen we left. All is well.";
    let expected = [
        "We did this:",
        "• Built wells",
        "• Cut waste.",
        "It took a year.",
        "• Paid fairly.",
        "Then we left.",
        "All is well.",
    ];
    assert_eq!(texts(text), expected);
}

#[test]
fn nested_and_numbered_lists_are_split_into_their_items() {
    for list in [
        "Our work:\n• Water\n    – built wells\n    – cut leaks\n• Energy",
        "Our work:\n1. Water\n   - built wells\n   - cut leaks\n2. Energy\n   * new roofs",
        "Our work\n1. Water\n2. Energy\n\t— new roofs",
        "- Water\n  a) wells\n  b) pipes\n- Energy",
    ] {
        let items: Vec<_> = list.lines().map(str::trim).collect();
        for line_end in ["\n", "\r\n", "\r"] {
            assert_eq!(texts(&list.replace('\n', line_end)), items);
        }
    }
    for items in [
        ["1. Dig wells", "2. Lay pipes"],
        ["1. Dig wells.", "2. Lay pipes."],
        ["• 9. Dig wells", "• 10. Lay pipes"],
        ["a. Dig wells", "b. Lay pipes"],
        ["1. We cut scope 2.", "Scope 3 is next."],
    ] {
        assert_eq!(texts(&items.join(" ")), items);
    }
}

#[test]
fn a_wrapped_line_that_starts_like_an_item_is_none() {
    for text in ["The plant\n– our oldest – was closed.", "It fell to\n-5 degrees, see\np. 12."]
    {
        assert_eq!(texts(text), [text.replace('\n', " ")]);
    }
}

#[test]
fn words_and_abbreviations_are_told_apart() {
    for expected in [
        ["It is payable in May.", "Inventories rose."],
        ["Our StayWell! scheme has approx. 40 sites under Para. 2 of the act.", "Go!"],
        ["Sales incl. VAT but excl. China were approx. EUR 40 mio.", "EBIT rose."],
        ["We mine iron ore.", "Prices fell."],
        ["All were fed.", "A school opened."],
        ["See art. IV and permit no. B12 of 3 Dec. 2020.", "Both apply."],
    ] {
        assert_eq!(texts(&expected.join(" ")), expected);
    }
}

#[test]
fn plain_text_has_kinds() {
    let kinds = ["Our cafe\u{301}", "– built wells", "2. Energy", "We built wells.", "-5 it was"];
    assert_eq!(
        kinds.map(|text| Kind::of(text).name()),
        ["heading", "bullet", "bullet", "prose", "prose"]
    );
}

#[test]
fn markdown_loses_no_prose_to_rules_or_to_a_stray_bracket() {
    let markdown = "Start.\n\n---\nWe built wells.\n\nWe cut waste.\n\n---\n\n\
        <style>p { color: red }</style>\n\n<div>\nUse was <target. It fell.\n</div>\n";
    let texts: Vec<_> = super::markdown::units(markdown).into_iter().map(|it| it.text).collect();
    assert_eq!(
        texts,
        ["Start.", "We built wells.", "We cut waste.", "Use was <target.", "It fell."]
    );
}

#[test]
fn entities_in_a_block_of_html_are_characters_and_never_tags() {
    let units = super::markdown::units("<p>R&amp;D cut CO&#8322;&nbsp;in &lt;b&gt; sites.</p>");
    assert_eq!(units[0].text, "R&D cut CO₂ in <b> sites.");
}

#[test]
fn markdown_loses_its_markup_and_keeps_its_kinds() {
    let markdown = "---\ntitle: Hidden\n---\n\
        #\u{a0}Water *and* us\n\
        1. [Wells](#wells)\n\n\
        We built **40** [wells](https://example.com) &amp;\nlatrines.[^1] ![A well](a.png) All work.\n\n\
        - Pipes. Pumps.\n  - `PVC` <b>pipes</b>\n\n\
        | Use | 2024 |\n|---|---|\n| Rivers. Lakes | 1.5<br>Mt |\n\n\
        <!-- a > b -->\n<p>Under <i>5</i> < 6.</p>\n\n\
        > A quotation.\n\n    Indented prose.\n\n\
        [^1]: By May.\n";
    let expected = [
        (Kind::Heading, "Water and us"),
        (Kind::Contents, "Wells"),
        (Kind::Prose, "We built 40 wells & latrines."),
        (Kind::Prose, "All work."),
        (Kind::Bullet, "Pipes."),
        (Kind::Bullet, "Pumps."),
        (Kind::Bullet, "PVC pipes"),
        (Kind::TableRow, "Use | 2024"),
        (Kind::TableRow, "Rivers. Lakes | 1.5 Mt"),
        (Kind::Prose, "Under 5 < 6."),
        (Kind::Prose, "A quotation."),
        (Kind::Prose, "Indented prose."),
        (Kind::Footnote, "By May."),
    ];
    for line_end in ["\n", "\r\n", "\r"] {
        let units = markdown::units(&markdown.replace('\n', line_end));
        assert_eq!(Vec::from_iter(units.iter().map(|unit| (unit.kind, &*unit.text))), expected);
    }
}

#[test]
fn pages_are_ranges_from_one() {
    let pages: Pages = "2, 4–5,9-".parse().unwrap();
    assert!((0..11).filter(|&page| pages.contains(page)).eq([2, 4, 5, 9, 10]));
    assert_eq!(pages.to_string(), "2,4-5,9-");
    for wrong in ["", "0", "5-4", "-3", "1,,2", "iv", "1-2-3"] {
        assert_eq!(wrong.parse::<Pages>().unwrap_err().kind(), ErrorKind::Usage, "{wrong}");
    }
}

#[test]
fn blank_text_has_no_sentences() {
    assert!(texts("").is_empty() && texts(" \n\t\u{a0}\r\n").is_empty());
}

#[test]
fn a_stray_quotation_mark_reaches_only_so_far() {
    let text =
        format!("We laid a \"long pipe. {}And a short\" one.", "It holds water. ".repeat(400));
    assert_eq!(texts(&text).len(), 402);
}

#[test]
fn text_without_boundaries_is_cut_between_words() {
    let text = format!("Totals...[{}", "123 ".repeat(50_000));
    let found = texts(&text);
    assert!(found.len() >= 4 && found.iter().all(|sentence| sentence.len() <= FORCED_CUT));
    assert!(found[found.len() - 3..].iter().all(|text| text.split(' ').all(|word| word == "123")));
    assert_eq!(texts(&"é".repeat(FORCED_CUT)).len(), 2);
}

#[test]
fn the_splitter_looks_at_each_byte_a_bounded_number_of_times() {
    thread_local!(static SEEN: Cell<usize> = const { Cell::new(0) });
    let counting = |view: &str| {
        SEEN.set(SEEN.get() + view.len());
        boundaries::sentence_ends(view)
    };
    let text = format!("Totals...[{}", "123 ".repeat(5_000));
    let mut splitter = Splitter::new(Splitting::Prose, 0);
    splitter.push(&text);
    while splitter.settle_prose(counting).is_some() {}
    assert!((text.len()..=3 * text.len()).contains(&SEEN.get()), "{}", SEEN.get());
}

#[test]
fn sentences_come_while_text_still_arrives() {
    let mut splitter = Splitter::new(Splitting::Prose, 0);
    splitter.push("A heading\n\n");
    assert_eq!(splitter.pop().unwrap().unwrap().text, "A heading");
    splitter.push(&"It holds water. ".repeat(130));
    assert_eq!(splitter.pop().unwrap().unwrap().text, "It holds water.");
}

#[test]
fn each_line_is_a_sentence_up_to_the_limit() {
    let found = in_pieces(Splitting::Lines, "One. Two.\r\n \n three\rfour", 0, 3);
    let found: Vec<_> = found.iter().map(|sentence| &sentence.text).collect();
    assert_eq!(found, ["One. Two.", "three", "four"]);
    let mut splitter = Splitter::new(Splitting::Lines, 0);
    splitter.push(&"a".repeat(MAX_SENTENCE_BYTES + 1));
    assert_eq!(splitter.pop().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn files_are_decoded_or_refused() {
    let text = |bytes: &[u8]| read(bytes).collect::<Result<String>>().map_err(|e| e.to_string());
    assert_eq!(text(b"\xef\xbb\xbfC\xc3\xb4te").unwrap(), "Côte");
    assert_eq!(text(b"\xff\xfeC\0\xf4\0").unwrap(), "Cô");
    assert!(text(b"C\xf4te").unwrap_err().contains("not UTF-8 near byte 2"));
    assert!(text(b"C\xc3").unwrap_err().contains("not UTF-8"));
    assert!(text(b"C\0o\0").unwrap_err().contains("zero bytes"));
    assert!(text(b"%PDF-1.7\n").unwrap_err().contains("PDF"));
}

fn prose() -> impl Strategy<Value = String> {
    let common = vec!["We ", "cut ", "waste. ", "Dr. ", "CO₂ 🌍", "3.5", "? ", "\n", " "];
    let rare = vec![
        "\"",
        "(",
        ")",
        "”",
        "“",
        "\r",
        "\n• ",
        "\n1. ",
        " 2. ",
        "\n  – ",
        "May. ",
        "...",
        ".¹",
        "-\n",
        "\u{feff}",
        "\n\n\u{c}",
        "\u{c}",
        "水。",
        "．",
        "「",
        "」",
        "（",
        "）",
        "3 Mio. ",
        "é. É",
        "г. ",
        "<",
        ".”3 We",
        "etc. ",
        "‘",
        "«",
        "»",
    ];
    let piece = prop_oneof![
        200 => prop::sample::select(common).prop_map(String::from),
        20 => prop::sample::select(rare).prop_map(String::from),
        1 => (prop::sample::select(vec!["é", " ", "and "]), 0..1500usize)
            .prop_map(|(filler, count)| filler.repeat(count)),
    ];
    prop::collection::vec(piece, 0..1500).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn sentences_cover_the_text_however_it_is_cut(text in prose(), size in 1..3000usize) {
        // Without blank lines too, so that paragraphs outgrow a view.
        for text in [text.replace("\n", "\nx"), text] {
            let whole = sentences(&text);
            prop_assert_eq!(&in_pieces(Splitting::Prose, &text, 0, size), &whole);

            let visible = |text: &str| text.replace(boundaries::is_blank, "");
            let covered: String = whole.iter().map(|found| &text[found.span.clone()]).collect();
            prop_assert_eq!(visible(&covered), visible(&text));

            let anchors = (0..whole.len()).filter(|&at| whole[at].anchor);
            for at in anchors.step_by(5) {
                let again = in_pieces(Splitting::Prose, &text, whole[at].span.start, usize::MAX);
                prop_assert_eq!(&again, &whole[at..]);
            }
        }
    }
}
