//! Scored sentences into summaries that a reader can quote. May import `pipeline` and `document`.
//!
//! ```text
//! sentences -> coverage -> candidates -> order -> report
//!              (count)     (lead-in, merit)  (no repeats)
//! ```
//!
//! It needs only text and scores, so a server's results rank as a local model's do.

mod boilerplate;
mod candidates;
mod clause;
mod coverage;
mod figures;
mod jargon;
mod order;
mod report;
mod terms;
#[cfg(test)]
mod tests;
mod title;
mod wording;
mod words;

use rayon::prelude::*;

pub(crate) use words::WordList;

pub use candidates::QUOTE_BYTES;
pub use coverage::counts;
pub use report::{Failure, Passage, RankedReport, RankedSummary, Reports, STEPS, USUAL_STEP};

use crate::labels::is_selected;
use crate::pipeline::{ScoredSentence, Selection};
use boilerplate::Boilerplate;
use candidates::{Candidate, Hit, Kept, MOST_LEAD_IN, Pool};
use jargon::Jargon;
use report::{ReportDetail, SummaryDetail};

#[derive(Clone, Copy, Debug, Default)]
pub struct RankOptions {
    /// The most passages in a summary. `None` gives every selected sentence.
    pub top: Option<usize>,
    /// Whether passages name their targets.
    pub targets: bool,
    /// Whether to keep context and weaker matches, for the page.
    pub for_page: bool,
}

impl RankOptions {
    pub const USUAL_TOP: usize = 3;

    /// All that the page can show.
    pub fn page(targets: bool) -> Self {
        Self { top: None, targets, for_page: true }
    }
}

/// What is known of a document beside its sentences.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Its path or name.
    pub document: String,
    pub title: Option<String>,
    pub year: Option<u16>,
    pub pages: u32,
    pub warnings: Vec<String>,
}

/// Takes one document's sentences as they are scored, and holds only those that it may quote.
pub struct Ranker {
    selection: Selection,
    options: RankOptions,
    is_for_queries: bool,
    goals: Vec<GoalHits>,
    /// In reading order. Those from `needed` on wait to see whether a selected one follows.
    kept: Vec<Kept>,
    needed: usize,
    follows_a_hit: bool,
    boilerplate: Boilerplate,
    jargon: Jargon,
    best_score: f32,
    report: RankedReport,
    extent: Option<[usize; 2]>,
}

struct GoalHits {
    column: usize,
    thresholds: [f32; STEPS],
    hits: Vec<Hit>,
}

impl Ranker {
    pub fn new(selection: &Selection, options: RankOptions) -> Self {
        let goal = |column| {
            let usual = selection.threshold(column);
            // Even steps from the usual threshold towards 0 and towards 1, reaching neither.
            let thresholds = std::array::from_fn(|step| {
                let way = (step as f32 - USUAL_STEP as f32) / (USUAL_STEP + 1) as f32;
                usual + way * if step < USUAL_STEP { usual } else { 1.0 - usual }
            });
            GoalHits { column, thresholds, hits: Vec::new() }
        };
        Self {
            selection: selection.clone(),
            options,
            is_for_queries: false,
            goals: selection.wanted().map(goal).collect(),
            kept: Vec::new(),
            needed: 0,
            follows_a_hit: false,
            boilerplate: Boilerplate::default(),
            jargon: Jargon::default(),
            best_score: 0.0,
            report: RankedReport::default(),
            extent: None,
        }
    }

    /// Where the labels are queries, so that the closest match leads, whatever its form.
    pub fn for_queries(selection: &Selection, options: RankOptions) -> Self {
        Self { is_for_queries: true, ..Self::new(selection, options) }
    }

    /// Takes the document's next sentence. Returns by how many bytes what it holds has grown.
    pub fn add(&mut self, sentence: &ScoredSentence) -> usize {
        let place = sentence.page.as_ref().map_or(sentence.index + 1, |it| it.number as usize);
        self.extent = Some([self.extent.map_or(place, |[first, _]| first), place]);
        self.report.foreign_sentences += usize::from(sentence.foreign_language.is_some());
        if !sentence.is_selectable() {
            return 0;
        }
        if self.kept.len() > self.needed + MOST_LEAD_IN {
            self.kept.remove(self.needed);
        }
        self.jargon.read(&sentence.text);
        let hits = if counts(sentence) { self.add_hits(sentence) } else { 0 };
        self.kept.push(Kept {
            index: sentence.index,
            text: sentence.headed.as_ref().unwrap_or(&sentence.text).clone(),
            kind: sentence.kind,
            page: sentence.page.clone(),
            statement: sentence.statement,
            statement_scores: sentence.statement_scores,
            language: sentence.language,
            is_boilerplate: self.boilerplate.read(sentence.kind, &sentence.text),
        });
        let is_context = std::mem::replace(&mut self.follows_a_hit, hits > 0);
        if hits == 0 && !(is_context && self.options.for_page) {
            return 0;
        }
        let added = &self.kept[std::mem::replace(&mut self.needed, self.kept.len())..];
        let texts: usize = added.iter().map(|it| size_of::<Kept>() + it.text.len()).sum();
        // Each hit may become a passage, with a copy of the text.
        texts + hits * (size_of::<Passage>() + sentence.text.len())
    }

    fn add_hits(&mut self, sentence: &ScoredSentence) -> usize {
        let loosest = if self.options.for_page { 0 } else { USUAL_STEP };
        let best_score = sentence.scores.iter().copied().fold(0.0, f32::max);
        self.best_score = self.best_score.max(best_score);
        let (mut count, mut is_any_selected) = (0, false);
        for GoalHits { column, thresholds, hits } in &mut self.goals {
            let score = sentence.scores[*column];
            if let Some(step) = (loosest..STEPS).rfind(|&at| is_selected(score, thresholds[at])) {
                let goal = self.selection.labels().goal(*column);
                let target = sentence.target_of(goal).filter(|_| self.options.targets);
                hits.push(Hit { at: self.kept.len(), score, best_score, step, target });
                (count, is_any_selected) = (count + 1, is_any_selected || step >= USUAL_STEP);
            }
        }
        self.report.sentences += 1;
        self.report.selected += usize::from(is_any_selected);
        count
    }

    pub fn finish(self, source: Source) -> RankedReport {
        let pool = Pool::new(
            &self.kept[..self.needed],
            &self.jargon,
            self.best_score,
            self.is_for_queries,
        );
        let summaries = self.goals.par_iter().map(|goal| self.summary(&pool, goal)).collect();
        let detail = self.options.for_page.then(|| self.detail(&pool));
        let (title, year) = title::title_and_year(&source);
        let Source { document, pages, mut warnings, .. } = source;
        if self.report.sentences == 0 && !self.kept.is_empty() {
            warnings
                .push("it has headings, labels or figures, but no sentence to summarize".into());
        }
        RankedReport { document, title, year, pages, warnings, summaries, detail, ..self.report }
    }

    fn summary(&self, pool: &Pool, goal: &GoalHits) -> RankedSummary {
        let (labels, column) = (self.selection.labels(), goal.column);
        let selected: Vec<_> = goal.hits.iter().filter(|hit| hit.step >= USUAL_STEP).collect();
        let (ranked, lengths) = order::rank(pool, &selected, self.options.top.unwrap_or(0));
        let shown = self.options.top.map_or(ranked.len(), |top| lengths.under(top));
        let hit = |hit: &Hit| (pool.kept[hit.at].index, hit.score, hit.step);
        RankedSummary {
            goal: labels.goal(column),
            title: labels.title(column).into(),
            count: selected.len(),
            share: selected.len() as f64 / self.report.sentences.max(1) as f64,
            passages: ranked.iter().take(shown).map(|it| passage(pool, it)).collect(),
            more_passages: ranked.len().saturating_sub(shown),
            detail: self.options.for_page.then(|| SummaryDetail {
                wording: labels.are_sdgs().then(|| labels.query(column).into()),
                thresholds: goal.thresholds,
                hits: goal.hits.iter().map(hit).collect(),
                lengths,
            }),
        }
    }

    fn detail(&self, pool: &Pool) -> ReportDetail {
        let pages = pool.kept.iter().filter_map(|it| it.page.as_ref());
        let unit = |it: &Kept| {
            let page = it.page.as_ref().map(|page| page.number);
            (it.index, (it.text.clone(), it.kind.name().into(), page))
        };
        let commitments = (0..pool.kept.len()).filter(|&at| pool.is_commitment(at));
        ReportDetail {
            extent: self.extent.unwrap_or([1, 1]),
            printed: pages.filter_map(|page| Some((page.number, page.printed.clone()?))).collect(),
            units: pool.kept.iter().map(unit).collect(),
            commitments: commitments.map(|at| pool.kept[at].index).collect(),
        }
    }
}

fn passage(pool: &Pool, &Candidate { hit, first, .. }: &Candidate) -> Passage {
    let (opening, own) = (&pool.kept[first], &pool.kept[hit.at]);
    let text = pool.kept[first..=hit.at].iter().fold(String::new(), |text, next| {
        let gap = match text.chars().next_back() {
            None => "",
            Some(last) if words::is_unspaced(last) => "",
            Some(_) if words::ends_a_sentence(&text) => " ",
            Some(_) => " · ",
        };
        text + gap + &next.text
    });
    Passage {
        text,
        score: hit.score,
        index: opening.index,
        last_index: own.index,
        page: opening.page.as_ref().map(|page| page.number),
        last_page: own.page.as_ref().map(|page| page.number),
        printed_page: opening.page.as_ref().and_then(|page| page.printed.clone()),
        statement: own.statement,
        targets: hit.target.into_iter().collect(),
        language: own.language.map(|it| it.code().into()),
        has_figure: pool.wordings[first..=hit.at].iter().any(|it| it.figures.is_any()),
    }
}
