//! The ROUGE of answers to meetings' queries, with intervals, and the gaps between runs.

use std::cell::RefCell;
use std::fmt;

use futures_util::future::try_join_all;
use goalsum_base::Result;
use goalsum_core::meeting::{Answer, Answerer, Answers, History, Meeting, Options, Spans};
use goalsum_core::pipeline::block_on;
use goalsum_core::scheduler::TenantId;
use serde::Serialize;
use serde_json::{Value, json};

use crate::metrics::rouge::Rouge;
use crate::metrics::{Interval, Resampled};

/// The fewest evenly spaced meetings with this many queries. They are whole, so that each query
/// has the history that it would have in the whole set.
pub fn subset(meetings: Vec<Meeting>, queries: usize) -> Vec<Meeting> {
    let all = &meetings;
    let spaced =
        |count: usize| (0..count).map(move |nth| &all[(2 * nth + 1) * all.len() / (2 * count)]);
    let is_enough =
        |&count: &usize| spaced(count).map(|it| it.queries.len()).sum::<usize>() >= queries;
    spaced((1..all.len()).find(is_enough).unwrap_or(all.len())).cloned().collect()
}

#[derive(Clone, Copy, Serialize)]
struct Condition {
    tuned: bool,
    history: History,
    spans: Spans,
    /// Whether answers are refused and checked.
    grounded: bool,
}

#[derive(Serialize)]
struct Judged {
    /// Its place among those evaluated, from 0.
    meeting: usize,
    #[serde(flatten)]
    answer: Answer,
    reference: String,
    #[serde(flatten)]
    rouge: Rouge,
    /// What BART wrote before the checks, and its scores.
    written: String,
    unchecked: Rouge,
    /// The share of the relevant turns that the model read, where those are known.
    span_recall: Option<f64>,
}

/// All queries, answered under one condition.
pub struct AnswerSet {
    condition: Condition,
    judged: Vec<Judged>,
    /// What was said to the queries that their meetings do not answer.
    unanswered: Vec<(usize, Answer)>,
}

impl AnswerSet {
    pub fn new(answerer: &Answerer, meetings: &[Meeting], options: &Options) -> Result<Self> {
        let condition = Condition {
            tuned: answerer.is_tuned(),
            history: answerer.history(options),
            spans: options.spans,
            grounded: answerer.is_grounded(options),
        };
        let in_meeting = |nth: usize| {
            move |error: goalsum_base::Error| error.within(format_args!("meeting {}", nth + 1))
        };
        // All are checked before the first is answered.
        let asked = meetings.iter().enumerate().map(|(nth, meeting)| {
            let answers = block_on(answerer.ask(TenantId::default(), meeting.clone(), options));
            answers.map_err(in_meeting(nth))
        });
        let asked = asked.collect::<Result<Vec<_>>>()?;
        let total: usize = meetings.iter().map(|it| it.queries.len()).sum();
        let all = RefCell::new(Vec::new());
        let judge = async |nth: usize, mut answers: Answers<'_>| {
            while let Some(answer) = answers.next().await.map_err(in_meeting(nth))? {
                let mut all = all.borrow_mut();
                all.push((nth, answer));
                if all.len() % 20 == 0 || all.len() == total {
                    tracing::info!("{condition}: {} of {total} answers", all.len());
                }
            }
            Ok::<_, goalsum_base::Error>(())
        };
        // Together, or queries that wait for their history would leave the generator half empty.
        block_on(try_join_all(asked.into_iter().enumerate().map(|(nth, it)| judge(nth, it))))?;
        let mut all = all.into_inner();
        all.sort_by_key(|(nth, answer)| (*nth, answer.index));
        let is_unanswered =
            |(nth, it): &(usize, Answer)| meetings[*nth].queries[it.index].is_unanswered;
        let (unanswered, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_unanswered);
        let judged =
            others.into_iter().map(|(nth, answer)| Judged::new(nth, &meetings[nth], answer));
        Ok(Self { condition, judged: judged.collect::<Result<_>>()?, unanswered })
    }

    /// One for each answer.
    pub fn records(&self) -> impl Iterator<Item = Value> {
        let unanswered = self.unanswered.iter().map(|(meeting, answer)| {
            let mut record = json!(answer);
            (record["meeting"], record["reference"]) = (json!(meeting), Value::Null);
            record
        });
        self.judged.iter().map(|judged| json!(judged)).chain(unanswered).map(|mut record| {
            record["run"] = json!(self.condition);
            record
        })
    }

    /// Over the queries of the meetings drawn, whose answers err together.
    fn mean(&self, kind: usize, drawn: &[usize]) -> f64 {
        let meetings: Vec<&[Judged]> =
            self.judged.chunk_by(|a, b| a.meeting == b.meeting).collect();
        let queries = drawn.iter().flat_map(|&at| meetings[at].iter());
        let scores: Vec<f64> = queries.map(|it| it.rouge.figures()[kind]).collect();
        scores.iter().sum::<f64>() / scores.len() as f64
    }

    /// The mean, or how far it is above another run's on the same queries.
    fn figures(&self, other: Option<&Self>) -> Rouge<Figure> {
        let meetings = self.judged.chunk_by(|a, b| a.meeting == b.meeting).count();
        let all: Vec<usize> = (0..meetings).collect();
        Rouge::from_fn(|kind| {
            let mean = |drawn: &[usize]| {
                self.mean(kind, drawn) - other.map_or(0.0, |it| it.mean(kind, drawn))
            };
            Figure { mean: mean(&all), interval: Resampled::new(meetings, mean).interval() }
        })
    }
}

impl Judged {
    fn new(place: usize, meeting: &Meeting, answer: Answer) -> Result<Self> {
        let query = &meeting.queries[answer.index];
        let reference = query.reference()?;
        let span_recall = query.turns.as_ref().map(|turns| turns.share_in(&answer.excerpt.turns));
        Ok(Self {
            meeting: place,
            rouge: Rouge::of(&answer.answer, reference)?,
            written: answer.written.clone(),
            unchecked: Rouge::of(&answer.written, reference)?,
            reference: reference.into(),
            span_recall,
            answer,
        })
    }
}

#[derive(Clone, Copy, Serialize)]
struct Figure {
    mean: f64,
    interval: Interval,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    condition: Condition,
    #[serde(flatten)]
    rouge: Rouge<Figure>,
    /// To the first run.
    gap: Option<Rouge<Figure>>,
    /// The inputs whose turns were picked, those that were truncated, and the tokens cut.
    located: usize,
    truncated: usize,
    cut_tokens: usize,
    span_recall: Option<f64>,
    checks: Option<Checks>,
}

/// What grounding did in a run.
#[derive(Serialize)]
struct Checks {
    /// Of the queries that have an answer.
    refused: usize,
    quoted: usize,
    dropped_sentences: usize,
    /// The means before any sentence was dropped.
    unchecked: Rouge,
    unanswered_queries: usize,
    unanswered_refused: usize,
}

impl Checks {
    fn of(AnswerSet { judged, unanswered, .. }: &AnswerSet) -> Self {
        let answers = || judged.iter().map(|it| &it.answer);
        let sum = |kind: usize| judged.iter().map(|it| it.unchecked.figures()[kind]).sum::<f64>();
        Self {
            refused: answers().filter(|it| !it.answered).count(),
            quoted: answers().filter(|it| it.quoted).count(),
            dropped_sentences: answers().map(|it| it.dropped_sentences).sum(),
            unchecked: Rouge::from_fn(|kind| sum(kind) / judged.len() as f64),
            unanswered_queries: unanswered.len(),
            unanswered_refused: unanswered.iter().filter(|(_, it)| !it.answered).count(),
        }
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            refused, quoted, dropped_sentences, unanswered_queries, unanswered_refused, ..
        } = self;
        write!(f, "{refused} refused, {quoted} quoted, {dropped_sentences} sentences dropped")?;
        match unanswered_queries {
            0 => Ok(()),
            count => write!(f, "; of {count} more with no answer, {unanswered_refused} refused"),
        }
    }
}

#[derive(Serialize)]
pub struct RougeTable {
    queries: usize,
    runs: Vec<Row>,
}

impl RougeTable {
    /// There is at least one run, and all are of the same queries.
    pub fn new(runs: &[AnswerSet]) -> Self {
        let row = |(nth, run): (usize, &AnswerSet)| {
            let excerpts = || run.judged.iter().map(|it| &it.answer.excerpt);
            let recalls: Vec<_> = run.judged.iter().filter_map(|it| it.span_recall).collect();
            Row {
                condition: run.condition,
                rouge: run.figures(None),
                gap: (nth > 0).then(|| run.figures(Some(&runs[0]))),
                located: excerpts().filter(|it| it.located).count(),
                truncated: excerpts().filter(|it| it.cut_tokens > 0).count(),
                cut_tokens: excerpts().map(|it| it.cut_tokens).sum(),
                checks: run.condition.grounded.then(|| Checks::of(run)),
                span_recall: (!recalls.is_empty())
                    .then(|| recalls.iter().sum::<f64>() / recalls.len() as f64),
            }
        };
        Self { queries: runs[0].judged.len(), runs: runs.iter().enumerate().map(row).collect() }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = if self.tuned { "tuned" } else { "untuned" };
        f.write_str(
            &format!("{model}, history {:?}, {:?} spans", self.history, self.spans).to_lowercase(),
        )
    }
}

impl fmt::Display for RougeTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |f: &mut fmt::Formatter<'_>, title: &str, cells: [String; 4]| {
            writeln!(f, "  {title:<5}{}", cells.map(|cell| format!("{cell:>24}")).concat())
        };
        line(f, "", Rouge::<f64>::NAMES.map(String::from))?;
        for Row { condition, rouge, gap, located, truncated, cut_tokens, span_recall, checks } in
            &self.runs
        {
            write!(
                f,
                "{condition}: turns picked for {located}, {cut_tokens} tokens cut from {truncated}"
            )?;
            span_recall
                .iter()
                .try_for_each(|it| write!(f, ", {:.0}% of relevant turns read", 100.0 * it))?;
            writeln!(f)?;
            let plain = |Figure { mean, interval: Interval(low, high) }| {
                format!("{mean:.2} [{low:.2}, {high:.2}]")
            };
            let signed = |Figure { mean, interval: Interval(low, high) }| {
                format!("{mean:+.2} [{low:+.2}, {high:+.2}]")
            };
            line(f, "mean", rouge.figures().map(plain))?;
            gap.iter().try_for_each(|gap| line(f, "gap", gap.figures().map(signed)))?;
            if let Some(checks) = checks {
                line(f, "raw", checks.unchecked.figures().map(|mean| format!("{mean:.2}")))?;
                writeln!(f, "  checks: {checks}")?;
            }
        }
        let queries = self.queries;
        write!(
            f,
            "{queries} queries. Brackets are 95% bootstrap intervals by meeting; a gap is to the first run, paired."
        )
    }
}
