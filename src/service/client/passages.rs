//! A document in several languages. A `Score` stream has one, so each run of passages for one of
//! the server's models gets a stream of its own, with the scores that a local `Router` gives it.

use std::pin::Pin;

use futures_util::stream::{self, Stream, TryStreamExt};
use goalsum_base::{Error, Result};
use goalsum_core::pipeline::ScoredSentence;
use goalsum_document::{Language, Languages, Passages, Unit};
use tokio::sync::mpsc;

use super::Client;

impl Client {
    /// As [`Self::score`], with each passage read by the server's model for its language.
    pub async fn score_by_language(
        &self,
        pieces: impl Stream<Item = Result<Vec<Unit>>>,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<()> {
        let (all, fallback) = (&self.model().languages, &self.model().fallback_languages);
        if !self.options.queries.is_empty() {
            return self.score(pieces, receive).await.map(drop);
        }
        let own = Vec::from_iter(all.iter().filter(|code| !fallback.contains(code)));
        let own = Languages::stated(&own);
        let mut runs = Runs {
            source: Some(Box::pin(pieces)),
            passages: Passages::default(),
            fallback: Languages::stated(fallback),
        };
        let mut index = 0;
        while runs.has_next().await? {
            let other = runs.next_fallback_language();
            let mut client = self.clone();
            let code = other.map(Language::code).or(own.codes().first().copied());
            client.options.language = code.unwrap_or_default().into();
            // No longer than the stream's backlog.
            let (sent, mut languages) = mpsc::unbounded_channel();
            let sent = &sent;
            let pieces = stream::try_unfold(&mut runs, move |runs| async move {
                let piece = runs.piece(other.is_some(), sent).await?;
                Ok::<_, Error>((!piece.is_empty()).then_some((piece, runs)))
            });
            let place = |mut sentences: Vec<ScoredSentence>| {
                for sentence in &mut sentences {
                    let language = languages.try_recv().expect("it was sent");
                    sentence.language = sentence.foreign_language.or(language).or(own.only());
                    (sentence.index, index) = (index, index + 1);
                }
                receive(sentences)
            };
            client.score(pieces, place).await?;
        }
        Ok(())
    }
}

struct Runs<S> {
    /// `None` once it has ended.
    source: Option<Pin<Box<S>>>,
    passages: Passages<Unit>,
    fallback: Languages,
}

impl<S: Stream<Item = Result<Vec<Unit>>>> Runs<S> {
    /// Waits until the next sentence's passage is known, or the document has ended.
    async fn has_next(&mut self) -> Result<bool> {
        while let (None, Some(source)) = (self.passages.peek(), &mut self.source) {
            match source.try_next().await? {
                Some(units) => units.into_iter().for_each(|unit| self.passages.push(unit)),
                None => {
                    self.source = None;
                    self.passages.flush();
                }
            }
        }
        Ok(self.passages.peek().is_some())
    }

    /// The next sentence's language, if it is one that only the fallback reads.
    fn next_fallback_language(&self) -> Option<Language> {
        self.passages.peek()?.language.filter(|&language| self.fallback.contains(language))
    }

    /// A run's next sentences, or none at its end. Their languages go to `sent`.
    async fn piece(
        &mut self,
        is_fallback: bool,
        sent: &mpsc::UnboundedSender<Option<Language>>,
    ) -> Result<Vec<Unit>> {
        self.has_next().await?;
        let mut piece = Vec::new();
        while self.next_fallback_language().is_some() == is_fallback
            && let Some(placed) = self.passages.pop()
        {
            let _ = sent.send(placed.language);
            piece.push(placed.sentence);
        }
        Ok(piece)
    }
}
