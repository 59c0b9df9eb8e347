use proptest::prelude::*;

use super::*;
use crate::details::Statement;
use crate::labels::Labels;

fn scored(rows: &[(&str, f32)]) -> Vec<ScoredSentence> {
    let sentence = |(index, &(text, score)): (usize, &(&str, f32))| {
        ScoredSentence::new(index, text.to_owned().into(), vec![score])
    };
    rows.iter().enumerate().map(sentence).collect()
}

fn rank(sentences: &[ScoredSentence], options: RankOptions) -> RankedReport {
    let labels = Labels::new(vec!["6".into()]).unwrap();
    let mut ranker = Ranker::new(&Selection::new(&labels, &[0.5], &[], &[]).unwrap(), options);
    sentences.iter().for_each(|sentence| _ = ranker.add(sentence));
    ranker.finish(Source::default())
}

fn top(sentences: &[ScoredSentence], top: usize) -> Vec<String> {
    let mut report = rank(sentences, RankOptions { top: Some(top), ..RankOptions::default() });
    report.summaries.remove(0).passages.into_iter().map(|it| it.text).collect()
}

#[test]
fn the_concrete_leads_and_repeats_scraps_and_layout_stay_out() {
    let rows = [
        ("Clean Water", 1.0),
        ("Water is a precious resource for all of the people on our planet.", 0.999),
        ("In 2023 our plants drew 12% less water from rivers than the year before.", 0.98),
        ("Sales rose.", 0.1),
        ("Our plants drew 12% less water from rivers than the year before.", 0.97),
        ("Our projects in Kenya include:", 0.999),
        ("We sold 40% more umbrellas than in any year before.", 0.6),
    ];
    assert_eq!(top(&scored(&rows), 3), [rows[2].0, rows[1].0]);
    assert_eq!(top(&scored(&rows), 10), [rows[2].0, rows[1].0, rows[6].0, rows[5].0]);
    let report = rank(&scored(&rows), RankOptions::default());
    assert_eq!((report.sentences, report.selected, report.summaries[0].share), (6, 5, 5.0 / 6.0));
}

#[test]
fn a_passage_starts_where_its_pronouns_are_explained() {
    let rows = [
        ("Sales rose.", 0.0),
        ("We founded a trust in Kenya.", 0.1),
        ("It works with local councils.", 0.1),
        ("They have dug 40 wells.", 0.9),
        ("Outlook", 0.0),
        ("This will give 9,000 people clean water by 2030.", 0.99),
    ];
    assert_eq!(top(&scored(&rows), 3), [[rows[1].0, rows[2].0, rows[3].0].join(" ")]);
}

#[test]
fn a_figure_is_given_once_however_it_is_worded() {
    let rows = [
        ("Our board set a target for 30% of its seats to go to women.", 0.99),
        ("Under a new diversity policy, women will hold 30% of the seats on the board.", 0.98),
        ("We mentor women who lead our teams.", 0.9),
    ];
    let top = top(&scored(&rows), 3);
    assert_eq!((top.len(), &*top[1]), (2, rows[2].0));
}

#[test]
fn a_long_summary_looks_for_repeats_of_only_its_first_passages() {
    let text = |nth: usize| format!("We built wells in Ka{0}, Lo{0} and Mu{0}.", nth % 300);
    let texts: Vec<String> = (0..600).map(text).collect();
    let rows: Vec<_> = texts.iter().map(|it| (it.as_str(), 0.99)).collect();
    // Each text comes twice. The first 200 lose their twins, and the other 100 keep them.
    assert_eq!(top(&scored(&rows), 1_000_000).len(), 400);
}

#[test]
fn the_auditor_is_not_quoted() {
    let rows = [
        ("We save water.", 0.9),
        ("Independent Assurance Statement", 0.0),
        ("We checked the figure of 40% for water that was recycled at 12 sites.", 0.99),
    ];
    assert_eq!(top(&scored(&rows), 3), [rows[0].0]);
}

#[test]
fn kinds_of_statement_take_turns() {
    let mut sentences = scored(&[
        ("Our mills in Spain have recycled 40% of what they drew from rivers.", 0.99),
        ("Leaks along our city mains fell by 15% after a winter of repairs.", 0.99),
        ("We will give 900 villages a well that works all the year round.", 0.99),
    ]);
    let kinds = [Statement::Result, Statement::Result, Statement::Target];
    for (sentence, kind) in sentences.iter_mut().zip(kinds) {
        sentence.statement = Some(kind);
        sentence.statement_scores = Some(Statement::ALL.map(|it| f32::from(it == kind)));
    }
    assert_eq!(top(&sentences, 2), [&*sentences[1].text, &sentences[2].text]);
}

#[test]
fn a_files_name_stands_in_for_what_its_title_lacks() {
    for (document, title, expected, year) in [
        ("in/acme_esg_2022.pdf", Some("ESG Report 2022"), "acme: ESG Report 2022", Some(2022)),
        ("a.pdf", Some("Acme in society"), "Acme in society", None),
        ("acme2023.txt", None, "acme2023", Some(2023)),
    ] {
        let source =
            Source { document: document.into(), title: title.map(Into::into), ..Source::default() };
        assert_eq!(title::title_and_year(&source), (expected.into(), year));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(19),
        cases: 64,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_selected_sentence_is_in_one_passage_and_any_length_is_a_prefix(
        rows in prop::collection::vec(
            ("(We|This|They|水|\\PC)( (dug|[a-c]{2}|40%|by 2030|\\PC)){0,5}[.:]?", 0.0_f32..=1.0),
            0..40,
        ),
        length in 0_usize..8,
    ) {
        let sentences = scored(&rows.iter().map(|it| (&*it.0, it.1)).collect::<Vec<_>>());
        let whole = rank(&sentences, RankOptions::page(false));
        let quoted: Vec<_> =
            whole.summaries[0].passages.iter().flat_map(|it| it.index..=it.last_index).collect();
        for sentence in &sentences {
            let times = quoted.iter().filter(|&&index| index == sentence.index).count();
            let is_selected = counts(sentence) && sentence.scores[0] >= 0.5;
            prop_assert!(times == 1 || times == 0 && !is_selected);
        }
        let short = rank(&sentences, RankOptions { top: Some(length), ..RankOptions::default() });
        let reports = Reports { documents: vec![whole], failures: Vec::new() };
        prop_assert_eq!(reports.shortened(length).documents, [short]);
    }
}
