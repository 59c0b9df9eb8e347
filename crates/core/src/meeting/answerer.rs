//! Answers the queries of any number of meetings. A query starts as soon as the answer that it is
//! to be shown is known and the decoder has room, and all that have started are written together.

use std::collections::VecDeque;
use std::path::Path;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::{Error, Result};
use serde::Serialize;

use super::history::Step;
use super::input::{Composer, Fit, Input, Subject};
use super::{Cache, Encoders, History, Meeting, Spans};
use crate::model::bart::{Bart, Encoder, Generated, Generator, Overrides, Settings};

/// What is `None` is the model's own.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub history: Option<History>,
    pub spans: Spans,
    pub max_tokens: Option<usize>,
    pub truncate: bool,
    pub generation: Overrides,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    /// The query's place among those asked.
    pub index: usize,
    pub query: String,
    pub answer: String,
    pub related_query: Option<String>,
    /// The turns that the model read, and those of them that it read only in part.
    pub turns: Vec<usize>,
    pub partial_turns: Vec<usize>,
    /// Whether those turns were picked out of more than fit.
    pub located: bool,
    pub cut_tokens: usize,
    /// Whether the answer was ended by the limit, not by the model.
    pub reached_max_length: bool,
    #[serde(skip)]
    pub source: Vec<u32>,
    #[serde(skip)]
    pub tokens: Vec<u32>,
    /// Only if the answerer traces.
    #[serde(skip)]
    pub logits: Vec<f32>,
}

/// A meeting's place among those submitted.
pub type JobId = usize;

struct Job {
    id: JobId,
    subject: Subject,
    settings: Settings,
    waiting: Vec<Step>,
    /// What each query shows to those that it is related to, once that is known.
    shown: Vec<Option<String>>,
    unanswered: usize,
}

/// A query whose input is made.
struct Task {
    job: JobId,
    step: Step,
    input: Input,
    settings: Settings,
}

pub struct Answerer {
    bart: Bart,
    composer: Composer,
    encoder: Box<dyn Encoder>,
    generator: Generator<Task>,
    cache: Option<Cache>,
    /// They take turns at starting a query.
    jobs: VecDeque<Job>,
    /// Waits for room.
    next: Option<Task>,
    submitted: usize,
}

impl Answerer {
    pub fn start(bart: Bart, encoders: Encoders, device: DeviceOptions) -> Result<Self> {
        Ok(Self {
            composer: Composer::new(bart.tokenizer.clone(), encoders, device),
            encoder: bart.encoder(device)?,
            generator: bart.generator(device)?,
            cache: None,
            jobs: VecDeque::new(),
            next: None,
            submitted: 0,
            bart,
        })
    }

    /// Keeps its work in `folder`, and takes from there what was done before.
    pub fn shelved(self, folder: &Path) -> Result<Self> {
        let cache = Cache::new(folder, &self.bart.fingerprints()?, self.info().precision);
        let encoder = cache.clone().before(self.encoder, self.bart.config().d_model);
        Ok(Self { cache: Some(cache), encoder, ..self })
    }

    /// From now on, greedy answers come with their logits.
    pub fn trace(&mut self) {
        self.generator.traces = true;
    }

    pub fn info(&self) -> DeviceInfo {
        self.generator.info()
    }

    pub fn is_tuned(&self) -> bool {
        !self.bart.tuned().is_empty()
    }

    pub fn history(&self, options: &Options) -> History {
        let own = if self.bart.manifest.history { History::Generated } else { History::Off };
        options.history.unwrap_or(own)
    }

    /// Takes on a meeting's queries. Also returns their places, in the order of the method: each
    /// comes after the query that it is shown.
    pub fn submit(&mut self, meeting: Meeting, options: &Options) -> Result<(JobId, Vec<usize>)> {
        let count = meeting.check_queries().map(|()| meeting.queries.len())?;
        let (settings, history) = (self.bart.settings(&options.generation)?, self.history(options));
        let max_tokens = options.max_tokens.unwrap_or(self.bart.manifest.max_tokens);
        let fit = Fit { spans: options.spans, max_tokens, truncate: options.truncate };
        let subject = self.composer.subject(meeting, fit)?;
        let gold = subject.queries.iter().map(|query| match history {
            History::Gold => query.reference().map(|answer| Some(answer.into())),
            History::Off | History::Generated => Ok(None),
        });
        let shown = gold.collect::<Result<_>>()?;
        let waiting = match history == History::Off || count == 1 {
            true => (0..count).map(|query| Step { query, related: None }).collect(),
            false => self.composer.similarities(&subject.queries)?.plan(),
        };
        let (id, order) = (self.submitted, waiting.iter().map(|step| step.query).collect());
        self.submitted += 1;
        self.jobs.push_back(Job { id, subject, settings, waiting, shown, unanswered: count });
        Ok((id, order))
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn abandon(&mut self, job: JobId) {
        self.jobs.retain(|it| it.id != job);
        self.next.take_if(|task| task.job == job);
        self.generator.abandon(|task| task.job == job);
    }

    /// Starts one query if one can start, and otherwise writes a token of each under way.
    ///
    /// A job's own failure ends that job alone. After any other, the answerer is of no more use.
    pub fn advance(&mut self) -> Result<Vec<(JobId, Result<Answer>)>> {
        let task = match self.next.take().map(Ok).or_else(|| self.prepare()).transpose() {
            Ok(task) => task,
            Err((job, error)) => {
                self.abandon(job);
                return Ok(vec![(job, Err(error))]);
            }
        };
        if let Some(task) = task {
            let Task { input: Input { tokens: source, .. }, settings, .. } = &task;
            if let Some(cache) = &self.cache
                && let Some(tokens) = cache.answer(source, settings)?
            {
                return Ok(vec![self.finish(Generated {
                    tag: task,
                    tokens,
                    logits: Vec::new(),
                })?]);
            } else if self.generator.has_room(source.len(), settings) {
                let (length, hidden, settings) =
                    (source.len(), self.encoder.read(source)?, *settings);
                return self.generator.start(task, length, &hidden, settings).map(|()| Vec::new());
            }
            self.next = Some(task);
        }
        let ended = self.generator.step()?.into_iter().map(|written| {
            if let Some(cache) = &self.cache {
                cache.keep_answer(
                    &written.tag.input.tokens,
                    &written.tag.settings,
                    &written.tokens,
                )?;
            }
            self.finish(written)
        });
        ended.collect()
    }

    /// The next query that waits for no answer.
    fn prepare(&mut self) -> Option<Result<Task, (JobId, Error)>> {
        let ready = |job: &Job| {
            job.waiting
                .iter()
                .position(|step| step.related.is_none_or(|it| job.shown[it].is_some()))
        };
        let (turn, place) =
            self.jobs.iter().enumerate().find_map(|(nth, job)| Some((nth, ready(job)?)))?;
        self.jobs.rotate_left(turn + 1);
        let job = self.jobs.back_mut()?;
        let step = job.waiting.remove(place);
        let related = step.related.and_then(|it| Some((it, job.shown[it].as_deref()?)));
        Some(match self.composer.input(&mut job.subject, step.query, related) {
            Ok(input) => Ok(Task { job: job.id, step, input, settings: job.settings }),
            Err(error) => Err((job.id, error.within(format_args!("query {}", step.query + 1)))),
        })
    }

    fn finish(
        &mut self,
        Generated { tag, tokens, logits }: Generated<Task>,
    ) -> Result<(JobId, Result<Answer>)> {
        let Task { job: id, step, input, settings } = tag;
        let job = self.jobs.iter_mut().find(|job| job.id == id).expect("a task ends with its job");
        let (answer, queries) = (self.bart.tokenizer.decode(&tokens)?, &job.subject.queries);
        job.shown[step.query].get_or_insert_with(|| answer.clone());
        job.unanswered -= 1;
        let answer = Answer {
            index: step.query,
            query: queries[step.query].text.clone(),
            answer,
            related_query: step.related.map(|it| queries[it].text.clone()),
            turns: input.turns,
            partial_turns: input.partial_turns,
            located: input.located,
            cut_tokens: input.cut_tokens,
            reached_max_length: tokens.len() == settings.max_length,
            source: input.tokens,
            tokens,
            logits,
        };
        self.jobs.retain(|job| job.unanswered > 0);
        Ok((id, Ok(answer)))
    }
}
