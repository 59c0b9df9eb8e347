//! Meetings as examples to train on. Each is made when it is wanted, so a run that stops early or
//! resumes late encodes no query and no turn in vain.

use std::collections::HashMap;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};

use super::drafts::Drafts;
use super::encoders::lazily;
use super::history::Similarities;
use super::input::{Composer, Fit, Input, Subject};
use super::{Encoders, Meeting, Spans};
use crate::model::bart::{Bart, Example, Examples, Side};
use crate::pipeline::block_on;
use crate::scheduler::TenantId;

/// Which examples are shown the most similar other query, with an answer.
#[derive(Clone, Copy)]
pub struct Showing {
    pub one_in: usize,
    /// Whether that answer is the model's own, or else the true one.
    pub is_generated: bool,
}

pub struct MeetingExamples {
    composer: Composer,
    showing: Option<Showing>,
    drafts: Option<Drafts>,
    meetings: Vec<(Subject, Option<Similarities>)>,
    /// Each example's meeting, query and target.
    listed: Vec<(usize, usize, Vec<u32>)>,
    /// The tokens that each truncated example has lost.
    cut: HashMap<usize, usize>,
}

impl MeetingExamples {
    pub fn new(
        meetings: Vec<Meeting>,
        bart: &Bart,
        fit: Fit,
        showing: Option<Showing>,
        encoders: Encoders,
        device: DeviceOptions,
    ) -> Result<Self> {
        let (tokenizer, most) = (&bart.tokenizer, bart.config().sizes(Side::Decoder).positions);
        let (composer, mut listed) = (Composer::start(bart, encoders, device)?, Vec::new());
        let mut subject = |nth: usize, meeting: Meeting| {
            for (place, query) in meeting.queries.iter().enumerate() {
                let words = tokenizer.encode(query.reference()?)?;
                let target = [&[tokenizer.start], &words[..], &[tokenizer.end]].concat();
                if target.len() > most {
                    let cause =
                        format_args!("the answer to {:?} is over {most} tokens", query.text);
                    return Err(Error::limit(cause));
                }
                listed.push((nth, place, target));
            }
            Ok((block_on(composer.subject(TenantId::default(), meeting, fit))?, None))
        };
        let meetings = meetings.into_iter().enumerate().map(|(nth, meeting)| {
            subject(nth, meeting).map_err(|error| error.within(format_args!("meeting {}", nth + 1)))
        });
        let meetings = meetings.collect::<Result<_>>()?;
        let drafts = showing.filter(|it| it.is_generated).map(|_| Drafts::open(bart, device));
        Ok(Self {
            composer,
            showing,
            drafts: drafts.transpose()?,
            meetings,
            listed,
            cut: HashMap::new(),
        })
    }

    /// Of the examples made so far: how many were truncated, and the tokens that they lost.
    pub fn cut(&self) -> (usize, usize) {
        (self.cut.len(), self.cut.values().sum())
    }

    fn input(&mut self, index: usize) -> Result<Input> {
        let (meeting, query, _) = self.listed[index];
        let (composer, (subject, similarities)) = (&self.composer, &mut self.meetings[meeting]);
        let mut related = None;
        if self.showing.is_some_and(|it| (index + 1).is_multiple_of(it.one_in)) {
            let similarities = lazily(similarities, || block_on(composer.similarities(subject)))?;
            related = similarities.most_similar(query);
        }
        let Some(other) = related else { return teaching_input(composer, subject, query, None) };
        let answer = match &mut self.drafts {
            Some(drafts) => drafts.of(block_on(composer.input(subject, other, None))?.source)?,
            None => subject.queries[other].reference()?.to_owned(),
        };
        teaching_input(composer, subject, query, Some((other, &answer)))
    }
}

/// Located turns that miss most of the marked ones would teach the model to invent, so the marked
/// ones take their place.
fn teaching_input(
    composer: &Composer,
    subject: &mut Subject,
    query: usize,
    related: Option<(usize, &str)>,
) -> Result<Input> {
    let input = block_on(composer.input(subject, query, related))?;
    let (fit, marked) = (subject.fit, subject.queries[query].turns.as_ref());
    if fit.spans == Spans::Given || marked.is_none_or(|it| it.share_in(&input.excerpt.turns) >= 0.5)
    {
        return Ok(input);
    }
    subject.fit.spans = Spans::Given;
    let input = block_on(composer.input(subject, query, related));
    subject.fit = fit;
    input
}

impl Examples for MeetingExamples {
    fn count(&self) -> usize {
        self.listed.len()
    }

    fn longest_target(&self) -> usize {
        self.listed.iter().map(|(.., target)| target.len()).max().unwrap_or_default()
    }

    fn get(&mut self, index: usize) -> Result<Example> {
        let (input, (meeting, _, target)) = (self.input(index), self.listed[index].clone());
        let Input { source, excerpt, .. } =
            input.map_err(|error| error.within(format_args!("meeting {}", meeting + 1)))?;
        self.cut.extend((excerpt.cut_tokens > 0).then_some((index, excerpt.cut_tokens)));
        Ok(Example { source, target })
    }
}
