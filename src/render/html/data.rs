//! What the page's script is told. It draws and filters; what is selected is settled here.

use std::collections::BTreeMap;

use goalsum_core::labels::Goal;
use goalsum_core::pipeline::Selection;
use serde::Serialize;

use crate::render::{Marked, Report};

/// The control's steps, from the loosest at 0.
pub const STEPS: usize = 9;
/// The step that selects as every other format does.
pub const USUAL_STEP: usize = STEPS / 2;

#[derive(Serialize)]
pub struct Data<'a> {
    pub goals: &'a [GoalData],
    pub reports: &'a [ReportData],
}

#[derive(Serialize)]
pub struct GoalData {
    #[serde(skip)]
    column: usize,
    number: Goal,
    title: String,
    /// The official wording, which only a Sustainable Development Goal has.
    wording: Option<String>,
    thresholds: [f32; STEPS],
}

impl GoalData {
    pub fn new(selection: &Selection, column: usize) -> Self {
        let (labels, usual) = (selection.labels(), selection.threshold(column));
        // Even steps from the usual threshold towards 0 and towards 1, reaching neither.
        let threshold = |step: usize| {
            let way = (step as f32 - USUAL_STEP as f32) / (USUAL_STEP + 1) as f32;
            usual + way * if step < USUAL_STEP { usual } else { 1.0 - usual }
        };
        Self {
            column,
            number: labels.goal(column),
            title: labels.title(column).into(),
            wording: labels.are_sdgs().then(|| labels.query(column).into()),
            thresholds: std::array::from_fn(threshold),
        }
    }

    fn hit(&self, Marked { sentence, goals, shown }: &Marked) -> Option<Hit> {
        let score = sentence.scores[self.column];
        let reached = self.thresholds.iter().rposition(|&threshold| score >= threshold);
        let step = reached.filter(|_| sentence.is_selectable())?;
        let is_cut = goals.contains(&self.number) && !shown.contains(&self.number);
        Some((sentence.index, score, step, is_cut))
    }
}

/// A sentence's index, its score for a goal, the strictest step that selects it, and whether it
/// counts but is cut from the summary.
type Hit = (usize, f32, usize, bool);

#[derive(Serialize)]
pub struct ReportData {
    pub name: String,
    link: Option<String>,
    pages: u32,
    pub warnings: Vec<String>,
    /// Those that could be selected.
    sentences: usize,
    /// What the map spans: the first and the last page, or else sentence, from 1.
    extent: [usize; 2],
    printed: BTreeMap<u32, String>,
    /// Text, kind and page by index, of only those sentences that some step shows.
    units: BTreeMap<usize, (String, &'static str, Option<u32>)>,
    /// For each goal, in the document's order.
    hits: Vec<Vec<Hit>>,
}

impl ReportData {
    pub fn new(report: &Report, link: Option<String>, all: &[Marked], goals: &[GoalData]) -> Self {
        let hits: Vec<Vec<Hit>> =
            goals.iter().map(|goal| all.iter().filter_map(|it| goal.hit(it)).collect()).collect();
        let (mut units, mut printed) = (BTreeMap::new(), BTreeMap::new());
        let in_context = hits.iter().flatten().flat_map(|&(at, ..)| at.saturating_sub(1)..=at + 1);
        for Marked { sentence, .. } in in_context.filter_map(|index| all.get(index)) {
            if sentence.is_selectable() && !units.contains_key(&sentence.index) {
                let page = sentence.page.as_ref();
                let unit = (sentence.text.clone(), sentence.kind.name(), page.map(|it| it.number));
                units.insert(sentence.index, unit);
                printed.extend(page.and_then(|page| Some((page.number, page.printed.clone()?))));
            }
        }
        let places = all.iter().map(|Marked { sentence, .. }| {
            sentence.page.as_ref().map_or(sentence.index + 1, |page| page.number as usize)
        });
        Self {
            name: if report.name == "-" { "Standard input".into() } else { report.name.clone() },
            link,
            pages: report.pages,
            warnings: report.warnings.clone(),
            sentences: all.iter().filter(|it| it.sentence.is_selectable()).count(),
            extent: [places.clone().min(), places.max()].map(|place| place.unwrap_or(1)),
            printed,
            units,
            hits,
        }
    }
}
