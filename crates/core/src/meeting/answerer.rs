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

use super::checker::Checker;
use super::focus::{Focus, Ranking};
use super::history::Step;
use super::input::{Composer, Excerpt, Fit, Input, Subject};
use super::reply::Checked;
use super::worker::{Completion, Generating, Prompt};
use super::{Encoders, Evidence, History, Meeting, Spans};
use crate::engine::{joined, openers};
use crate::model::bart::{Bart, Overrides, Settings};
use crate::scheduler::{Lane, Scheduler, TenantId};

/// What one meeting may have with each device: twice what the generator's KV cache holds.
const LANE_TOKENS: usize = 16 << 10;
const NOT_SAID: &str = "The meeting does not say.";

/// What is `None` is the model's own.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub history: Option<History>,
    pub spans: Spans,
    pub max_tokens: Option<usize>,
    pub truncate: bool,
    /// Whether to answer as the papers do, with no refusals and no checks.
    pub plain: bool,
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
    /// False if the meeting does not say.
    pub answered: bool,
    pub evidence: Vec<Evidence>,
    /// Whether the answer is the evidence alone, as no written sentence passed the checks.
    pub quoted: bool,
    pub dropped_sentences: usize,
    pub related_query: Option<String>,
    #[serde(flatten)]
    pub excerpt: Excerpt,
    /// Whether the answer was ended by the limit, not by the model.
    pub reached_max_length: bool,
    /// What BART wrote, before the checks.
    #[serde(skip)]
    pub written: String,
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
    checker: Option<Checker>,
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
        let checker = bart.manifest.grounding.as_ref().map(|it| Checker::start(it, device));
        Ok(Arc::new(Self {
            checker: checker.transpose()?,
            composer: Composer::start(&bart, encoders, device)?,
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

    /// Whether it refuses, and checks what it writes.
    pub fn is_grounded(&self, options: &Options) -> bool {
        self.checker.is_some() && !options.plain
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
        let grounding = self.bart.manifest.grounding.as_ref().filter(|_| !options.plain);
        let calibration = grounding.map(|it| it.calibration);
        let fit = Fit { spans: options.spans, max_tokens, truncate: options.truncate, calibration };
        let subject = self.composer.subject(tenant, meeting, fit).await?;
        let gold = subject.queries.iter().map(|query| match history {
            History::Gold if query.is_unanswered => Ok(Some(NOT_SAID.into())),
            History::Gold => query.reference().map(|answer| Some(answer.into())),
            History::Off | History::Generated => Ok(None),
        });
        let shown = gold.collect::<Result<_>>()?;
        let waiting = match history == History::Off || count == 1 {
            true => (0..count).map(|query| Step { query, related: None }).collect(),
            false => self.composer.similarities(&subject).await?.plan(),
        };
        let lane = self.scheduler.lane(tenant.into(), self.lane_tokens);
        let checker = grounding.and(self.checker.as_ref());
        let scales_length = checker.is_some() && options.generation.min_length.is_none();
        Ok(Answers {
            answerer: self,
            checker,
            lane,
            subject,
            settings,
            scales_length,
            waiting,
            started: Vec::new(),
            shown,
        })
    }
}

/// One meeting's queries on their way to answers. Stop at the first error.
pub struct Answers<'a> {
    answerer: &'a Answerer,
    checker: Option<&'a Checker>,
    lane: Lane<Prompt, Completion>,
    subject: Subject,
    settings: Settings,
    /// Whether the least length goes by how much is read, so that a short answer is not padded.
    scales_length: bool,
    waiting: Vec<Step>,
    started: Vec<(Step, Input, Ranking)>,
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
                (Some(completion), _) => return self.finish(completion?).await.map(Some),
                (None, Some(at)) => {
                    if let Some(refusal) = self.start(at).await? {
                        return Ok(Some(refusal));
                    }
                }
                (None, None) => return Ok(None),
            }
        }
    }

    /// Hands a query to BART, or else gives its refusal.
    async fn start(&mut self, at: usize) -> Result<Option<Answer>> {
        let step @ Step { query, related } = self.waiting.remove(at);
        let related = related.and_then(|it| Some((it, self.shown[it].as_deref()?)));
        let input = self.answerer.composer.input(&mut self.subject, query, related).await;
        let input = input.map_err(|error| error.within(format_args!("query {}", query + 1)))?;
        let ranking = match self.checker {
            Some(checker) => checker.rank(self.subject.reading(query, &input)).await?,
            None => Ranking::default(),
        };
        if !self.is_answerable(&input, &ranking) {
            let refusal =
                self.answer(Step { query, related: None }, input, Checked::none(NOT_SAID));
            return Ok(Some(Answer { answered: false, ..refusal }));
        }
        let settings = match self.scales_length {
            true => self.settings.for_source(input.source.len()),
            false => self.settings,
        };
        let prompt = Prompt::new(query, input.source.clone(), settings);
        // Turns with no words have no tokens, but take memory here.
        let cost = prompt.cache_tokens().max(input.excerpt.turns.len());
        self.lane.submit(prompt, cost);
        self.started.push((step, input, ranking));
        Ok(None)
    }

    fn is_answerable(&self, input: &Input, ranking: &Ranking) -> bool {
        let sought = self.subject.fit.calibration.zip(input.findings.as_ref());
        let has_no_words = self.checker.is_some() && input.lines.is_empty();
        !has_no_words
            && sought.is_none_or(|(it, findings)| {
                !it.refuses(findings.is_long, &ranking.signals(findings))
            })
    }

    async fn finish(&mut self, Completion { query, tokens, logits }: Completion) -> Result<Answer> {
        let at = self.started.iter().position(|(step, ..)| step.query == query);
        let (step, input, ranking) = self.started.remove(at.expect("it was started"));
        let written = self.answerer.bart.tokenizer.decode(&tokens)?;
        let reached_max_length = tokens.len() == self.settings.max_length;
        let checked = match self.checker {
            Some(checker) => {
                let reading = self.subject.reading(query, &input);
                let focus = Focus::new(&input, ranking);
                checker.check(reading, &focus, &written, reached_max_length).await?
            }
            None => Checked::none(&written),
        };
        Ok(Answer {
            reached_max_length,
            written,
            tokens,
            logits,
            ..self.answer(step, input, checked)
        })
    }

    fn answer(&mut self, step: Step, input: Input, checked: Checked) -> Answer {
        let Checked { answer, evidence, dropped_sentences, quoted } = checked;
        self.shown[step.query].get_or_insert_with(|| answer.clone());
        let text = |query: usize| self.subject.queries[query].text.clone();
        Answer {
            index: step.query,
            query: text(step.query),
            answer,
            answered: true,
            evidence,
            quoted,
            dropped_sentences,
            related_query: step.related.map(text),
            excerpt: input.excerpt,
            reached_max_length: false,
            written: String::new(),
            source: input.source,
            tokens: Vec::new(),
            logits: Vec::new(),
        }
    }
}
