use std::sync::atomic::{AtomicUsize, Ordering};

use goalsum_document as document;
use proptest::prelude::*;
use tokio_stream::StreamExt;

use super::testing::{MAX_TOKENS, parts, pipeline};
use super::*;
use crate::engine::testing::score;
use crate::window::{join_parts, merge, plan};

/// The whole-document forms of `window`, with no stream, queue or thread.
fn expected(sentences: &[String], stride: Stride, alignments: &[Alignment]) -> Vec<f32> {
    let counts: Vec<_> = sentences.iter().map(|sentence| parts(sentence).len()).collect();
    let parts: Vec<_> = sentences.iter().flat_map(|sentence| parts(sentence)).collect();
    let windows = plan(&parts.iter().map(Vec::len).collect::<Vec<_>>(), MAX_TOKENS, stride);
    let mut scores = Vec::new();
    for window in &windows {
        let ids = parts[window.clone()].concat();
        for part in &parts[window.clone()] {
            scores.extend((0..3).map(|label| score(&ids, part, label)));
        }
    }
    join_parts(&merge(&windows, &scores, alignments), &counts, 3)
}

/// Every event's sentences and resume point.
fn run(
    pipeline: &Pipeline,
    pieces: Vec<Input>,
    from: Resume,
) -> Vec<(Vec<ScoredSentence>, Resume)> {
    let input = tokio_stream::iter(pieces).map(Ok);
    let events = pipeline.score(input, from).filter_map(|e| match e.unwrap() {
        Event::Scored(sentences, resume) => Some((sentences, resume)),
        Event::Waiting => None,
    });
    block_on(events.collect())
}

fn joined(events: &[(Vec<ScoredSentence>, Resume)]) -> Vec<ScoredSentence> {
    events.iter().flat_map(|(sentences, _)| sentences.clone()).collect()
}

fn sentences() -> impl Strategy<Value = Vec<String>> {
    let words = prop_oneof![9 => 0..8usize, 1 => 0..70usize];
    let sentence = (words, 0..1000).prop_map(|(n, id)| format!("We{} {id}x.", " saved".repeat(n)));
    prop::collection::vec(sentence, 0..120)
}

fn strides() -> impl Strategy<Value = Stride> {
    prop_oneof![(1..6u32).prop_map(Stride::Sentences), (1..=100u32).prop_map(Stride::Percent)]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn streaming_equals_the_whole_document(
        sentences in sentences(), stride in strides(), size in 1..40usize,
    ) {
        let pipeline = pipeline(stride, |_| Ok(()));
        let pieces = sentences.chunks(size).map(|piece| Input::Sentences(piece.into())).collect();
        let scored = joined(&run(&pipeline, pieces, Resume::default()));
        let scores: Vec<f32> = scored.iter().flat_map(|sentence| sentence.scores.clone()).collect();
        prop_assert_eq!(scores, expected(&sentences, stride, &Alignment::ALL));
        for (index, sentence) in scored.iter().enumerate() {
            prop_assert_eq!((sentence.index, &sentence.text), (index, &sentences[index]));
            prop_assert_eq!(sentence.split, parts(&sentence.text).len() > 1);
        }
        prop_assert_eq!(
            pipeline.score_alignments(&sentences).unwrap().0,
            Alignment::ALL.map(|alignment| expected(&sentences, stride, &[alignment; 3]))
        );
    }

    #[test]
    fn resuming_from_any_point_gives_the_rest(
        sentences in sentences(), stride in strides(), as_text: bool,
    ) {
        let (pipeline, text) = (pipeline(stride, |_| Ok(())), sentences.join(" "));
        let resume = |from: Resume| {
            let rest = match as_text {
                true => Input::Text(text[from.byte_offset..].into()),
                false => Input::Sentences(sentences[from.index..].into()),
            };
            run(&pipeline, vec![rest], from)
        };
        let first = resume(Resume::default());
        let whole = joined(&first);
        for (_, point) in first {
            let second = resume(point);
            prop_assert_eq!(&joined(&second), &whole[point.next_index..]);
            if let Some(&(_, point)) = second.first() {
                prop_assert_eq!(&joined(&resume(point)), &whole[point.next_index..]);
            }
        }
    }
}

#[tokio::test]
async fn a_preview_is_the_document_ended_early_and_changes_nothing() {
    let pipeline = pipeline(Stride::Percent(50), |_| Ok(()));
    let whole = |text: String| {
        let input = tokio_stream::once(Ok(Input::Text(text)));
        pipeline.score(input, Resume::default()).all()
    };
    let (start, end) = ("We dug wells. ".repeat(200) + "We cut", " waste. All is well.");
    let (send, input) = tokio::sync::mpsc::channel(1);
    let input = tokio_stream::wrappers::ReceiverStream::new(input);
    let mut scoring = pipeline.score(input, Resume::default());

    send.send(Ok(Input::Text(start.clone()))).await.unwrap();
    let mut finals = Vec::new();
    while let Event::Scored(sentences, _) = scoring.next().await.unwrap().unwrap() {
        finals.extend(sentences);
    }
    assert!(!finals.is_empty());
    let preview = scoring.preview().unwrap().all().await.unwrap();
    assert_eq!([&finals[..], &preview].concat(), whole(start.clone()).await.unwrap());

    send.send(Ok(Input::Text(end.into()))).await.unwrap();
    drop(send);
    finals.extend(scoring.all().await.unwrap());
    assert_eq!(finals.len(), document::sentences(&(start.clone() + end)).len());
    assert_eq!(finals, whole(start + end).await.unwrap());
}

#[tokio::test]
async fn input_is_read_only_a_bounded_way_ahead() {
    let (pipeline, read) = (pipeline(Stride::Percent(50), |_| Ok(())), AtomicUsize::new(0));
    let endless = tokio_stream::iter(std::iter::repeat_with(|| {
        read.fetch_add(1, Ordering::Relaxed);
        Ok(Input::Sentences(vec!["We dug wells.".into()]))
    }));
    let mut scoring = pipeline.score(endless, Resume::default());
    let bound = 1000 + 1000 * rayon::current_num_threads().min(8);
    while scoring.totals().sentences < 5 * bound {
        scoring.next().await.unwrap().unwrap();
        assert!(read.load(Ordering::Relaxed) - scoring.totals().sentences < bound);
    }
}

#[tokio::test]
async fn sentences_of_many_bytes_and_few_tokens_do_not_fill_a_lane() {
    let (pipeline, read) = (pipeline(Stride::Percent(100), |_| Ok(())), AtomicUsize::new(0));
    let endless = tokio_stream::iter(std::iter::repeat_with(|| {
        read.fetch_add(1, Ordering::Relaxed);
        Ok(Input::Sentences(vec!["x".repeat(300_000)]))
    }));
    let mut scoring = pipeline.score(endless, Resume::default());
    while scoring.totals().sentences < 64 {
        scoring.next().await.unwrap().unwrap();
        // Two windows of eight, and one being tokenized. The lane has room for six.
        assert!(read.load(Ordering::Relaxed) - scoring.totals().sentences <= 18);
    }
}

#[test]
fn a_model_without_context_scores_each_sentence_alone() {
    let mut pipeline = pipeline(Stride::Percent(50), |_| Ok(()));
    pipeline.settings.has_context = false;
    let sentences = ["We dug wells.", "We cut waste.", ""].map(String::from);
    let alone =
        sentences.chunks(1).flat_map(|one| expected(one, Stride::Percent(50), &Alignment::ALL));
    assert_eq!(pipeline.score_sentences(&sentences).unwrap(), alone.collect::<Vec<_>>());
}

#[tokio::test]
async fn the_blocking_entry_works_within_a_task() {
    let (stride, sentences) = (Stride::Sentences(1), vec!["We dug wells.".to_owned(); 500]);
    let scores = pipeline(stride, |_| Ok(())).score_sentences(&sentences).unwrap();
    assert_eq!(scores, expected(&sentences, stride, &Alignment::ALL));
}
