//! The files in `cases/`, each of which shows one way to misread a document.

use super::common::{Outcome, Sandbox, records};

/// The units of a case, a line each as "kind: text".
fn units(name: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    let path = format!("{}/tests/pdf/cases/{name}", env!("CARGO_MANIFEST_DIR"));
    let jsonl = sandbox.goalsum("summarize --model model --format jsonl").arg(path).succeeds();
    records(&jsonl).into_iter().map(|it| format!("{}: {}", it.kind, it.text)).collect()
}

/// A test for each file: these units follow one another in it, and no unit has the words after
/// `without`.
macro_rules! cases {
    ($($test:ident: $file:literal => [$($unit:literal),+ $(,)?] $(without $absent:literal)?;)+) => {$(
        #[test]
        fn $test() {
            let (units, expected) = (units($file), [$($unit),+]);
            assert!(units.windows(expected.len()).any(|it| it == expected), "{units:#?}");
            $(assert!(!units.iter().any(|unit| unit.contains($absent)), "{units:#?}");)?
        }
    )+};
}

cases! {
    a_quotation_is_split: "quoted-speech.pdf" => [
        "prose: We will give every village clean drinking water.",
        "prose: We will end our use of coal and halve our emissions.",
    ];
    an_index_discloses_in_prose: "index-narrative.pdf" => [
        "contents: 303-1 Water as a shared resource",
        "prose: We gave clean drinking water to forty villages in the dry north.",
        "prose: Each village now has a pump that it can repair by itself.",
    ];
    rows_near_the_top_stay: "table-rows-lost.pdf" => [
        "table_row: Eastvale plant | Result",
        "table_row: Serious injuries | 3",
        "table_row: Spills into rivers | 1",
    ];
    column_headings_that_recur_stay: "table-header-cells-lost.pdf" => [
        "table_row: Wind farm | Amount (EUR m) | Turbines | Tonnes avoided",
        "table_row: North Ridge | 120 | 44 | 9,100",
    ];
    a_title_stays_where_others_repeat: "page-titles-lost.pdf" => [
        "heading: Equal pay for women",
        "prose: Women now hold almost half of our management posts.",
    ];
    a_sentence_that_pages_share_stays: "repeated-sentence-lost.pdf" => [
        "prose: This site lies in an area of high water stress.",
        "heading: Eastvale plant",
    ];
    a_power_of_ten_keeps_its_exponent: "exponent-lost.pdf" => [
        "prose: Our plants drew 4.1 x 10⁶ litres of water and emitted 2 x 10⁵ tonnes of carbon.",
    ];
    a_key_figure_reads_with_its_unit_and_caption: "key-figure.pdf" => [
        "prose: EUR 4.2 billion lent to wind and solar farms in the countries where we work",
    ];
    a_spanning_label_is_in_its_first_row: "merged-cell.pdf" => [
        "table_row: Nepal | 1 | 9",
        "table_row: Wind | Kenya | 4 | 66",
        "table_row: Spain | 2 | 35",
    ];
    invisible_text_is_left_out: "invisible-text.pdf" => [
        "prose: Half of our electricity now comes from wind farms near the coast.",
    ] without "An old draft";
    ligatures_are_letters: "ti-ligature.pdf" => [
        "prose: We fund education and sanitation in better homes for retired workers.",
    ];
    actual_text_overrules_the_font: "actual-text.pdf" => [
        "prose: We fund education and sanitation in poor districts.",
    ];
    a_drawn_soft_hyphen_is_a_hyphen: "soft-hyphen.pdf" => [
        "prose: Our new boilers burn wood waste and have lowered the emissions of the mill by a third.",
        "prose: We buy low-carbon steel for the frames of our wind turbines.",
    ];
    a_last_syllable_is_no_conjunction: "hyphen-before-and.pdf" => [
        "prose: We planted trees along the river and gave every farmer one thousand seedlings.",
        "prose: We also paid for a new water pump for the island and its school.",
    ];
    spaced_letters_are_words: "letter-spaced.pdf" => ["heading: GENDER EQUALITY AT WORK"];
    accents_join_their_letters: "drawn-accents.pdf" => [
        "prose: Our cocoa farmers in Côte d’Ivoire and our staff in São Paulo and Zürich earn a living wage.",
    ];
    a_drop_cap_may_be_a_word: "drop-cap-word.pdf" => [
        "prose: A new school opened beside our mine in the autumn, and three hundred girls now learn there every day.",
    ];
    symbols_that_read_as_letters_are_bullets: "wingdings-bullets.pdf" => [
        "bullet: Build wells in forty villages",
        "bullet: Train girls in engineering",
        "bullet: Protect the coral reefs near our port",
    ];
    an_amount_ends_no_sentence: "money-abbreviation.txt" => [
        "prose: We invested EUR 3.2 bn. in wind farms and USD 40 mn. in clean water.",
    ];
    a_footnote_mark_hides_no_end: "footnote-after-figure.txt" => [
        "prose: Emissions fell by 12%.3",
        "prose: Women hold half of our posts.",
        "prose: We burned less gas.5",
        "prose: Girls receive scholarships.",
    ];
    an_abbreviation_may_end_a_sentence: "abbreviation-ends-sentence.txt" => [
        "prose: We recycle paper, glass, etc.",
        "prose: Girls receive scholarships from our fund.",
    ];
    a_word_processors_bullets_lead_items: "word-bullets.txt" => [
        "bullet: •\tBuild wells in forty villages",
        "bullet: •\tTrain girls in engineering",
    ];
    a_sentence_runs_over_a_form_feed: "page-break.txt" => [
        "prose: We built a plant that gives clean water to the town.",
    ];
}

#[test]
fn a_shadow_is_read_once() {
    let units = units("shadow.pdf");
    assert_eq!(units[0], "heading: Clean water for villages");
    assert!(units[1].starts_with("prose: Our plants drew"), "{units:#?}");
}
