//! The incremental planner and merger against the rules, written out the slow way.

use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const MAX_TOKENS: usize = 48;

fn plain_plan(lengths: &[usize], stride: Stride) -> Vec<Range<usize>> {
    let mut windows = Vec::new();
    let mut start = 0;
    while windows.last().map_or(0, |last: &Range<usize>| last.end) < lengths.len() {
        let fits = |end: &usize| lengths[start..*end].iter().sum::<usize>() <= MAX_TOKENS;
        let end = (start + 1..=lengths.len()).rfind(fits).unwrap();
        windows.push(start..end);
        let step = match stride {
            Stride::Sentences(count) => count as usize,
            Stride::Percent(share) => ((end - start) * share as usize / 100).max(1),
        };
        start = end.min(start + step);
    }
    windows
}

/// Scores that tell which window, sentence and column they came from.
fn score(window: usize, sentence: usize, column: usize) -> f32 {
    ((window * 1000 + sentence) * 10 + column) as f32
}

fn window_scores(nth: usize, sentences: Range<usize>) -> Vec<f32> {
    sentences.flat_map(|at| (0..3).map(move |column| score(nth, at, column))).collect()
}

fn document_scores(windows: &[Range<usize>]) -> Vec<f32> {
    windows.iter().cloned().enumerate().flat_map(|(nth, at)| window_scores(nth, at)).collect()
}

/// Under `Alignment::ALL`: center, top, bottom.
fn plain_merge(windows: &[Range<usize>], sentences: usize) -> Vec<f32> {
    let pick = |at: usize, column: usize| {
        let holders = windows.iter().enumerate().filter(|(_, window)| window.contains(&at));
        let best = holders.min_by_key(|(nth, window)| {
            let (i, s, e) = (at as i64, window.start as i64, window.end as i64);
            ([(2 * i - (s + e - 1)).abs(), i - s, e - 1 - i][column], *nth)
        });
        score(best.unwrap().0, at, column)
    };
    (0..sentences).flat_map(|at| (0..3).map(move |column| pick(at, column))).collect()
}

fn strides() -> impl Strategy<Value = Stride> {
    prop_oneof![(1..30u32).prop_map(Stride::Sentences), (1..=100u32).prop_map(Stride::Percent)]
}

fn chunked_lengths() -> impl Strategy<Value = Vec<Vec<usize>>> {
    let length = prop_oneof![4 => 2..10usize, 1 => 2..=MAX_TOKENS];
    prop::collection::vec(prop::collection::vec(length, 0..12), 0..16)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whole_documents_follow_the_rules(chunks in chunked_lengths(), stride in strides()) {
        let lengths = chunks.concat();
        let windows = plan(&lengths, MAX_TOKENS, stride);
        prop_assert_eq!(&windows, &plain_plan(&lengths, stride));
        let merged = merge(&windows, &document_scores(&windows), &Alignment::ALL);
        prop_assert_eq!(merged, plain_merge(&windows, lengths.len()));
    }

    #[test]
    fn every_score_that_is_kept_was_wanted(
        chunks in chunked_lengths(),
        stride in strides(),
        alignments in prop::array::uniform3(prop::sample::select(&Alignment::ALL[..])),
    ) {
        let windows = plan(&chunks.concat(), MAX_TOKENS, stride);
        let (merger, none) = (Merger::new(&alignments), 0..0);
        let merged = merge(&windows, &document_scores(&windows), &alignments);
        for (at, &score) in merged.iter().enumerate() {
            let nth = score as usize / 10_000;
            let near = [nth.wrapping_sub(1), nth, nth + 1].map(|nth| windows.get(nth).unwrap_or(&none));
            prop_assert!(merger.wanted(near).contains(&(at / 3 - near[1].start)));
        }
    }

    #[test]
    fn a_stream_gives_each_sentence_once_in_order_and_holds_one_window(
        chunks in chunked_lengths(),
        stride in strides(),
    ) {
        let mut planner = Planner::new(MAX_TOKENS, stride);
        let mut merger = Merger::new(&Alignment::ALL);
        let (mut windows, mut merged) = (Vec::new(), Vec::new());
        for chunk in chunks.iter().map(Some).chain([None]) {
            match chunk {
                Some(lengths) => lengths.iter().for_each(|&tokens| planner.push(tokens)),
                None => planner.end(),
            }
            while let Some(window) = planner.pop() {
                let scores = window_scores(windows.len(), window.sentences.clone());
                merged.extend(merger.push(&window, &scores));
                windows.push(window.sentences);
            }
            // Everything before the next window's start has come out.
            prop_assert_eq!(merged.len(), planner.open().start * 3);
            prop_assert!(planner.open().len().max(merger.held()) <= MAX_TOKENS / 2);
        }
        let lengths = chunks.concat();
        prop_assert_eq!(&windows, &plain_plan(&lengths, stride));
        prop_assert_eq!(merged, plain_merge(&windows, lengths.len()));
    }
}

/// Figure 4.3 of the thesis, which counts sentences from 1.
#[test]
fn the_thesis_figure_takes_the_middle_of_each_window() {
    let windows = plan(&[34; 25], 512, Stride::Sentences(5));
    assert_eq!(windows, [0..15, 5..20, 10..25]);
    let merged = merge(&windows, &document_scores(&windows), &Alignment::ALL);
    let sources = |column: usize| -> Vec<usize> {
        merged.iter().skip(column).step_by(3).map(|&score| score as usize / 10_000).collect()
    };
    let runs = |lengths: [usize; 3]| [0, 1, 2].map(|nth| vec![nth; lengths[nth]]).concat();
    assert_eq!(sources(0), runs([10, 5, 10]));
    assert_eq!(sources(1), runs([5, 5, 15]));
    assert_eq!(sources(2), runs([15, 5, 5]));
}

#[test]
fn only_the_middle_of_a_window_between_two_others_is_wanted() {
    let wanted = |alignments: &[Alignment], after| {
        Merger::new(alignments).wanted([&(0..15), &(5..20), &after])
    };
    assert_eq!(wanted(&[Alignment::Center], 10..25), 5..10);
    assert_eq!(wanted(&[Alignment::Center], 0..0), 5..15);
    assert_eq!(wanted(&[Alignment::Center, Alignment::Top], 10..25), 0..10);
}

#[test]
fn a_cut_sentence_gets_the_maximum_of_its_parts() {
    let parts = [0.1, 0.2, 0.9, 0.3, 0.4, 0.8, 0.5, 0.6];
    assert_eq!(join_parts(&parts, &[1, 2, 1], 2), [0.1, 0.2, 0.9, 0.8, 0.5, 0.6]);
}

#[test]
fn a_score_at_its_threshold_is_selected_whatever_the_others_are() {
    assert_eq!(select(&[0.5, 0.49, 0.99], &[0.5; 3]).collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn strides_are_read_as_they_are_written() {
    for (text, json) in [("5", "5"), ("50%", "\"50%\"")] {
        let stride: Stride = text.parse().unwrap();
        assert_eq!(stride.to_string(), text);
        assert_eq!(serde_json::to_string(&stride).unwrap(), json);
        assert_eq!(serde_json::from_str::<Stride>(json).unwrap(), stride);
    }
    for wrong in ["0", "0%", "101%", "-1", "5%%", "%", "2.5", ""] {
        assert!(wrong.parse::<Stride>().is_err(), "{wrong}");
    }
    assert!(serde_json::from_str::<Stride>("0").is_err());
}
