//! Ranked summaries as every format and protocol gives them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::details::{Statement, Target};
use crate::labels::Goal;

/// The summaries of several documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reports {
    pub documents: Vec<RankedReport>,
    #[serde(default)]
    pub failures: Vec<Failure>,
}

impl Reports {
    /// Without what only the page needs, and with each summary as `top` would have ranked it.
    pub fn shortened(mut self, top: usize) -> Self {
        for report in &mut self.documents {
            report.detail = None;
            report.summaries.iter_mut().for_each(|summary| summary.shorten(top));
        }
        self
    }
}

/// A document that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub document: String,
    pub error: String,
}

/// One document's summaries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankedReport {
    /// Its path or name, as it was given.
    pub document: String,
    pub title: String,
    /// The year that it reports on.
    pub year: Option<u16>,
    /// Of a PDF, and otherwise 0.
    pub pages: u32,
    /// Those that count in coverage.
    pub sentences: usize,
    /// Those of them that are selected for any goal.
    pub selected: usize,
    /// Those in a language that the model does not read.
    pub foreign_sentences: usize,
    pub warnings: Vec<String>,
    /// One for each goal that is wanted, even if nothing is selected for it.
    pub summaries: Vec<RankedSummary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<ReportDetail>,
}

/// What a document says on one goal or query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankedSummary {
    pub goal: Goal,
    pub title: String,
    /// Of the sentences that are selected for it, however many are quoted.
    pub count: usize,
    /// That count over the document's, from 0 to 1.
    pub share: f64,
    /// The best first. No sentence is in two.
    pub passages: Vec<Passage>,
    /// How many were left out.
    pub more_passages: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<SummaryDetail>,
}

impl RankedSummary {
    fn shorten(&mut self, top: usize) {
        let Some(detail) = self.detail.take() else { return self.keep(top) };
        self.keep(detail.lengths.under(top));
    }

    pub(super) fn keep(&mut self, count: usize) {
        let left_out = self.passages.len().saturating_sub(count);
        self.more_passages = self.more_passages.saturating_add(left_out);
        self.passages.truncate(count);
    }
}

/// A selected sentence, after any that it needs in order to be understood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The document's own words. A table's row has its column headings.
    pub text: String,
    /// The selected sentence's.
    pub score: f32,
    /// The place in the document of its first sentence, from 0.
    pub index: usize,
    /// That of its last, which is the selected one.
    pub last_index: usize,
    /// The page of a PDF that its first sentence starts on, from 1.
    pub page: Option<u32>,
    /// The page that its last one starts on.
    pub last_page: Option<u32>,
    /// What its first page calls itself.
    pub printed_page: Option<String>,
    pub statement: Option<Statement>,
    /// Of this goal, if they were asked for.
    pub targets: Vec<Target>,
    /// A code such as `de`.
    pub language: Option<String>,
    /// Whether it holds a quantity or a deadline.
    pub has_figure: bool,
}

/// The steps of the page's control of strictness, from the loosest at 0.
pub const STEPS: usize = 9;
/// The step that selects as every other format does.
pub const USUAL_STEP: usize = STEPS / 2;

/// What the page needs of a report beside its passages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportDetail {
    /// The first and the last page, or else sentence, from 1.
    pub extent: [usize; 2],
    /// What pages call themselves.
    pub printed: BTreeMap<u32, String>,
    /// Text, kind and page by index, of the sentences that some step selects and their neighbours.
    pub units: BTreeMap<usize, (String, String, Option<u32>)>,
    /// The indices of the sentences that state a target.
    pub commitments: Vec<usize>,
}

/// What the page needs of a summary beside its passages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SummaryDetail {
    /// The official wording, which only a Sustainable Development Goal has.
    pub wording: Option<String>,
    pub thresholds: [f32; STEPS],
    /// Each sentence's index, score, and the strictest step that selects it, in reading order.
    pub hits: Vec<(usize, f32, usize)>,
    pub lengths: Lengths,
}

/// Where a whole ranking's passages stop being worth a place in a summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lengths {
    /// So many of the first are fit to quote; if none is, this is 1.
    pub quotable: usize,
    /// So many of the first repeat no better one.
    pub distinct: usize,
}

impl Lengths {
    /// A summary of the usual length is not padded with scraps, and none is with repeats.
    pub(super) fn under(self, top: usize) -> usize {
        top.min(if top <= super::RankOptions::USUAL_TOP { self.quotable } else { self.distinct })
    }
}
