//! Texts that have nothing to do with each other. Each is a document with windows of its own, and
//! all go down one lane, so that they fill batches as one long document would.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::iter::{self, Peekable};
use std::task::{Context, Poll, ready};

use goalsum_base::Result;
use goalsum_document::{Language, Unit};

use super::source::{Input, Sentence, Source};
use super::tokenizing::{Chunk, Prepared, Tokenizing};
use super::windows::{Resume, Totals, Windows};
use super::{Pipeline, Router, ScoredSentence, Settings};
use crate::details::Target;
use crate::engine::{Lane, Scores, Window};
use crate::labels::Labels;
use crate::window::keep_maximum;

impl Pipeline {
    /// One result for each text, in order and without the text. Its scores are the greatest of the
    /// text's sentences, or zeros if it has none.
    pub async fn classify(&self, texts: Vec<String>) -> Result<(Vec<ScoredSentence>, Totals)> {
        let zeros = vec![0.0; self.settings.labels.count()];
        let empty = |index| ScoredSentence::new(index, Unit::from(String::new()), zeros.clone());
        let mut classifying = Classifying {
            pipeline: self,
            results: (0..texts.len()).map(empty).collect(),
            sentences: texts.into_iter().enumerate().flat_map(sentences).peekable(),
            tokenizing: Tokenizing::new(self.tokenize.clone(), self.settings.languages.clone()),
            owners: VecDeque::new(),
            texts: VecDeque::new(),
            planned: VecDeque::new(),
            lane: self.engine.lane(),
            totals: Totals::default(),
        };
        poll_fn(|context| classifying.poll(context)).await?;
        Ok((classifying.results, classifying.totals))
    }
}

impl Router {
    /// As [`Pipeline::classify`], by the model that reads `language`, or else each text's own.
    pub async fn classify(
        &self,
        texts: Vec<String>,
        language: Option<Language>,
    ) -> Result<(Vec<ScoredSentence>, Totals)> {
        let language_of = |text: &String| language.or_else(|| self.language_of(text));
        let languages: Vec<_> = texts.iter().map(language_of).collect();
        let (others, own): (Vec<_>, Vec<_>) =
            texts.into_iter().enumerate().partition(|(at, _)| self.needs_fallback(languages[*at]));
        let (mut results, mut totals) = (Vec::new(), Totals::default());
        for group in [own, others] {
            let (indexes, texts): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            let Some(&first) = indexes.first() else { continue };
            let (scored, more) = self.pipeline(languages[first]).await.classify(texts).await?;
            add(&mut totals, more);
            results.extend(scored.into_iter().zip(indexes).map(|(text, index)| ScoredSentence {
                index,
                language: text.foreign_language.or(languages[index]),
                ..text
            }));
        }
        results.sort_by_key(|text| text.index);
        Ok((results, totals))
    }
}

/// A text's sentences, each with the text's index.
fn sentences((index, text): (usize, String)) -> impl Iterator<Item = (usize, Result<Sentence>)> {
    let mut source = Source::new(0);
    source.push(Input::Text(text)).expect("a new source takes text");
    source.end();
    iter::from_fn(move || Some((index, source.pop().transpose()?)))
}

struct Classifying<'a, S: Iterator> {
    pipeline: &'a Pipeline,
    sentences: Peekable<S>,
    tokenizing: Tokenizing,
    /// For each sentence in `tokenizing`: its text, and whether it is that text's last.
    owners: VecDeque<(usize, bool)>,
    /// Those that await scores, in order.
    texts: VecDeque<Text>,
    /// Windows that the lane has no room for yet.
    planned: VecDeque<Window>,
    lane: Lane,
    results: Vec<ScoredSentence>,
    totals: Totals,
}

struct Text {
    index: usize,
    windows: Windows,
    awaited_windows: usize,
    has_ended: bool,
    /// The sentences that the model reads, and those that it does not.
    read: Joined,
    foreign: Joined,
}

impl<S: Iterator<Item = (usize, Result<Sentence>)>> Classifying<'_, S> {
    fn poll(&mut self, context: &mut Context) -> Poll<Result<()>> {
        loop {
            self.feed(context)?;
            match ready!(self.lane.poll_scores(context)) {
                Some(scores) => self.merge(scores?),
                None if self.tokenizing.is_empty() => return Poll::Ready(Ok(())),
                None => return Poll::Pending,
            }
        }
    }

    /// Moves work towards the device until every stage is full or waits, the last stage first.
    fn feed(&mut self, context: &mut Context) -> Result<()> {
        loop {
            self.lane.fill(|| self.planned.pop_front());
            if self.lane.has_room()
                && let Poll::Ready(Some(chunk)) = self.tokenizing.poll_next(context)
            {
                chunk?.into_iter().for_each(|sentence| self.plan(sentence));
            } else if self.tokenizing.has_room() && self.sentences.peek().is_some() {
                let chunk = self.read_chunk()?;
                self.tokenizing.start(&self.pipeline.engine, chunk);
            } else {
                return Ok(());
            }
        }
    }

    fn read_chunk(&mut self) -> Result<Chunk> {
        let mut chunk = Chunk::default();
        while !chunk.is_full()
            && let Some((index, sentence)) = self.sentences.next()
        {
            chunk.push(sentence.map_err(|error| error.within(format_args!("text {index}")))?);
            let is_last = self.sentences.peek().is_none_or(|(next, _)| *next != index);
            self.owners.push_back((index, is_last));
        }
        Ok(chunk)
    }

    fn plan(&mut self, sentence: Prepared) {
        let (index, is_last) = self.owners.pop_front().expect("each sentence has its text");
        if self.texts.back().is_none_or(|text| text.has_ended) {
            let (settings, alignments) =
                (&self.pipeline.settings, self.pipeline.output_alignments());
            let windows = Windows::new(settings, &alignments, Resume::default());
            let (awaited_windows, has_ended, read, foreign) = Default::default();
            self.texts.push_back(Text {
                index,
                windows,
                awaited_windows,
                has_ended,
                read,
                foreign,
            });
        }
        let text = self.texts.back_mut().expect("it has begun");
        text.windows.push(sentence);
        if is_last {
            text.windows.end();
            text.has_ended = true;
        }
        while let Some(window) = text.windows.pop() {
            text.awaited_windows += 1;
            self.planned.push_back(window);
        }
    }

    fn merge(&mut self, scores: Scores) {
        let (text, mut done) = (&mut self.texts[0], Vec::new());
        text.windows.merge(scores, &mut done);
        text.awaited_windows -= 1;
        let Settings { labels, details, .. } = &self.pipeline.settings;
        for mut sentence in done {
            sentence.read_details(labels, *details);
            let is_foreign = sentence.foreign_language.is_some();
            let joined = if is_foreign { &mut text.foreign } else { &mut text.read };
            joined.add(sentence, labels);
        }
        let is_done = |text: &mut Text| text.has_ended && text.awaited_windows == 0;
        if let Some(Text { index, windows, read, foreign, .. }) = self.texts.pop_front_if(is_done) {
            add(&mut self.totals, windows.totals());
            let most = if foreign.bytes > read.bytes { foreign } else { read };
            let whole = most.sentence.expect("a text with windows has sentences");
            self.results[index] =
                ScoredSentence { index, text: String::new(), span: None, ..whole };
        }
    }
}

/// Sentences as one. Each goal has the score and the targets of the sentence that is best for it,
/// and all else is that of the sentence with the greatest score.
#[derive(Default)]
struct Joined {
    sentence: Option<ScoredSentence>,
    bytes: usize,
}

impl Joined {
    fn add(&mut self, mut other: ScoredSentence, labels: &Labels) {
        self.bytes += other.text.len();
        let Some(best) = &mut self.sentence else {
            self.sentence = Some(other);
            return;
        };
        let greatest = |it: &ScoredSentence| it.scores.iter().copied().fold(0.0, f32::max);
        if greatest(&other) > greatest(best) {
            std::mem::swap(best, &mut other);
        }
        let is_others = |target: &Target| {
            labels.column(target.goal()).is_some_and(|at| other.scores[at] > best.scores[at])
        };
        best.targets.retain(|target| !is_others(target));
        best.targets.extend(other.targets.iter().copied().filter(is_others));
        keep_maximum(&mut best.scores, &other.scores);
        best.split |= other.split;
        // As a sentence has them: each goal's best, the likeliest goal's first, then the runners-up.
        let unordered = best.targets.clone();
        let is_runner_up =
            |it: &Target| unordered.iter().find(|first| first.goal() == it.goal()) != Some(it);
        let score = |it: &Target| labels.column(it.goal()).map_or(0.0, |at| best.scores[at]);
        best.targets.sort_by(|a, b| {
            is_runner_up(a).cmp(&is_runner_up(b)).then(score(b).total_cmp(&score(a)))
        });
    }
}

fn add(totals: &mut Totals, more: Totals) {
    totals.sentences += more.sentences;
    totals.windows += more.windows;
    totals.tokens += more.tokens;
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::block_on;
    use super::super::testing::{MAX_TOKENS, pipeline};
    use super::*;
    use crate::window::Stride;

    #[test]
    fn a_goals_targets_are_those_of_the_sentence_that_is_best_for_it() {
        let (labels, mut joined) =
            (Labels::new(vec!["6".into(), "7".into()]).unwrap(), Joined::default());
        for (scores, codes) in
            [([0.9, 0.3], ["6.1", "7.1", "6.2"]), ([0.2, 0.8], ["7.3", "6.4", "7.a"])]
        {
            let mut sentence = ScoredSentence::new(0, String::new().into(), scores.into());
            sentence.targets = codes.map(|code| code.parse::<Target>().unwrap()).into();
            joined.add(sentence, &labels);
        }
        let whole = joined.sentence.unwrap();
        assert_eq!(whole.scores, [0.9, 0.8]);
        assert!(whole.targets.into_iter().map(Target::code).eq(["6.1", "7.3", "6.2", "7.a"]));
    }

    fn texts() -> impl Strategy<Value = Vec<String>> {
        let words = prop_oneof![9 => 0..8usize, 1 => 0..3 * MAX_TOKENS];
        let sentence =
            (words, 0..1000).prop_map(|(n, id)| format!("We{} {id}x. ", " saved".repeat(n)));
        let text = prop::collection::vec(sentence, 0..9).prop_map(|all| all.concat());
        prop::collection::vec(text, 0..150)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 16,
            rng_seed: proptest::test_runner::RngSeed::Fixed(0),
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_text_has_the_greatest_scores_of_its_sentences_when_alone(texts in texts()) {
            let pipeline = pipeline(Stride::Percent(50), |_| Ok(()));
            let (results, totals) = block_on(pipeline.classify(texts.clone())).unwrap();
            prop_assert_eq!(results.len(), texts.len());
            let mut sentences = 0;
            for (index, (result, text)) in results.iter().zip(texts).enumerate() {
                let alone = pipeline.score_whole(Input::Text(text)).unwrap();
                let mut greatest = vec![0.0; 3];
                alone.iter().for_each(|sentence| keep_maximum(&mut greatest, &sentence.scores));
                prop_assert_eq!((result.index, &result.scores), (index, &greatest));
                sentences += alone.len();
            }
            prop_assert_eq!(totals.sentences, sentences);
        }
    }
}
