//! Answers the queries of any number of meetings at once.
//!
//! A meeting's work advances only while its [`Answers`] is polled, in short pieces on the
//! scheduler's workers. Dropping it withdraws all of them.

use std::future::poll_fn;
use std::path::Path;
use std::sync::Arc;
use std::task::Poll;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::Result;
use serde::Serialize;

use super::history::Step;
use super::input::{Composer, Excerpt, Fit, Subject};
use super::worker::{Completion, Generating, Prompt};
use super::{Encoders, History, Meeting, Spans};
use crate::engine::{joined, openers};
use crate::model::bart::{Bart, Overrides, Settings};
use crate::scheduler::{Lane, Scheduler, TenantId};

/// What one meeting may have with each device: twice what the generator's KV cache holds.
const LANE_TOKENS: usize = 16 << 10;

/// What is `None` is the model's own.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub history: Option<History>,
    pub spans: Spans,
    pub max_tokens: Option<usize>,
    pub truncate: bool,
    pub generation: Overrides,
}

/// What is kept of the generator's work, beside the answers.
#[derive(Clone, Copy, Default)]
pub struct Keep<'a> {
    /// A folder for all of it, from which what was done before is taken.
    pub cache: Option<&'a Path>,
    /// Whether greedy answers come with their logits.
    pub logits: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    /// The query's place among those asked.
    pub index: usize,
    pub query: String,
    pub answer: String,
    pub related_query: Option<String>,
    #[serde(flatten)]
    pub excerpt: Excerpt,
    /// Whether the answer was ended by the limit, not by the model.
    pub reached_max_length: bool,
    #[serde(skip)]
    pub source: Vec<u32>,
    #[serde(skip)]
    pub tokens: Vec<u32>,
    /// Empty unless they are kept.
    #[serde(skip)]
    pub logits: Vec<f32>,
}

/// BART on its devices, and the encoders beside it.
pub struct Answerer {
    bart: Bart,
    composer: Composer,
    scheduler: Scheduler<Prompt, Completion>,
    lane_tokens: usize,
    info: DeviceInfo,
}

impl Answerer {
    pub fn start(
        bart: Bart,
        encoders: Encoders,
        device: DeviceOptions,
        keep: Keep,
    ) -> Result<Arc<Self>> {
        let cache = keep.cache.map(|folder| bart.fingerprints().map(|it| (folder.to_owned(), it)));
        let (model, cache, logits) = (bart.clone(), cache.transpose()?, keep.logits);
        let open = move |device| Generating::open(&model, device, cache.as_ref(), logits);
        let (scheduler, infos) = Scheduler::start("generator", openers(device, open)?)?;
        Ok(Arc::new(Self {
            composer: Composer::start(bart.tokenizer.clone(), encoders, device)?,
            bart,
            scheduler,
            lane_tokens: LANE_TOKENS * infos.len(),
            info: joined(infos),
        }))
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Whether the last of BART's devices has failed, after which it answers nothing.
    pub fn has_failed(&self) -> bool {
        self.scheduler.has_failed()
    }

    pub fn is_tuned(&self) -> bool {
        !self.bart.tuned().is_empty()
    }

    pub fn history(&self, options: &Options) -> History {
        let own = if self.bart.manifest.history { History::Generated } else { History::Off };
        options.history.unwrap_or(own)
    }

    /// Checks a meeting, tokenizes it and orders its queries, out of the tenant's share.
    pub async fn ask(
        &self,
        tenant: TenantId,
        meeting: Meeting,
        options: &Options,
    ) -> Result<Answers<'_>> {
        let count = meeting.check_queries().map(|()| meeting.queries.len())?;
        let (settings, history) = (self.bart.settings(&options.generation)?, self.history(options));
        let max_tokens = options.max_tokens.unwrap_or(self.bart.manifest.max_tokens);
        let fit = Fit { spans: options.spans, max_tokens, truncate: options.truncate };
        let subject = self.composer.subject(tenant, meeting, fit).await?;
        let gold = subject.queries.iter().map(|query| match history {
            History::Gold => query.reference().map(|answer| Some(answer.into())),
            History::Off | History::Generated => Ok(None),
        });
        let shown = gold.collect::<Result<_>>()?;
        let waiting = match history == History::Off || count == 1 {
            true => (0..count).map(|query| Step { query, related: None }).collect(),
            false => self.composer.similarities(&subject).await?.plan(),
        };
        let lane = self.scheduler.lane(tenant.into(), self.lane_tokens);
        Ok(Answers { answerer: self, lane, subject, settings, waiting, started: Vec::new(), shown })
    }
}

/// One meeting's queries on their way to answers. Stop at the first error.
pub struct Answers<'a> {
    answerer: &'a Answerer,
    lane: Lane<Prompt, Completion>,
    subject: Subject,
    settings: Settings,
    waiting: Vec<Step>,
    started: Vec<(Step, Excerpt, Vec<u32>)>,
    /// What each query shows to those that it is related to, once that is known.
    shown: Vec<Option<String>>,
}

impl Answers<'_> {
    /// The queries not yet started, in the method's order: each after the one that it is shown.
    pub fn order(&self) -> Vec<usize> {
        self.waiting.iter().map(|step| step.query).collect()
    }

    /// Whichever answer is finished next. Meanwhile, a query starts as soon as the answer that it
    /// is to be shown is known.
    pub async fn next(&mut self) -> Result<Option<Answer>> {
        loop {
            let is_ready = |step: &Step| step.related.is_none_or(|it| self.shown[it].is_some());
            let ready = self.waiting.iter().position(is_ready).filter(|_| self.lane.has_room());
            let done = poll_fn(|context| match self.lane.poll_any(context) {
                Poll::Pending if ready.is_some() => Poll::Ready(None),
                polled => polled,
            });
            match (done.await, ready) {
                (Some(completion), _) => return self.finish(completion?).map(Some),
                (None, Some(at)) => self.start(at).await?,
                (None, None) => return Ok(None),
            }
        }
    }

    async fn start(&mut self, at: usize) -> Result<()> {
        let step @ Step { query, related } = self.waiting.remove(at);
        let related = related.and_then(|it| Some((it, self.shown[it].as_deref()?)));
        let input = self.answerer.composer.input(&mut self.subject, query, related).await;
        let (source, excerpt) =
            input.map_err(|error| error.within(format_args!("query {}", query + 1)))?;
        let prompt = Prompt::new(query, source.clone(), self.settings);
        // Turns with no words have no tokens, but take memory here.
        let cost = prompt.cache_tokens().max(excerpt.turns.len());
        self.lane.submit(prompt, cost);
        self.started.push((step, excerpt, source));
        Ok(())
    }

    fn finish(&mut self, Completion { query, tokens, logits }: Completion) -> Result<Answer> {
        let at = self.started.iter().position(|(step, ..)| step.query == query);
        let (step, excerpt, source) = self.started.remove(at.expect("it was started"));
        let (answer, queries) =
            (self.answerer.bart.tokenizer.decode(&tokens)?, &self.subject.queries);
        self.shown[query].get_or_insert_with(|| answer.clone());
        Ok(Answer {
            index: query,
            query: queries[query].text.clone(),
            answer,
            related_query: step.related.map(|it| queries[it].text.clone()),
            excerpt,
            reached_max_length: tokens.len() == self.settings.max_length,
            source,
            tokens,
            logits,
        })
    }
}
