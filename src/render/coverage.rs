//! How much of a document speaks on each goal, and in which passages.

use goalsum_core::labels::{Goal, Labels};
use goalsum_document::Page;

use super::Marked;

#[derive(Default)]
pub struct Coverage {
    /// Those that could be selected.
    pub sentences: usize,
    /// Those in a language that the model does not read.
    pub foreign: usize,
    /// Those that are selected for any goal.
    pub selected: Vec<Marked>,
}

impl Coverage {
    pub fn add(&mut self, sentences: Vec<Marked>) {
        self.sentences += sentences.iter().filter(|it| it.sentence.is_selectable()).count();
        self.foreign +=
            sentences.iter().filter(|it| it.sentence.foreign_language.is_some()).count();
        self.selected.extend(sentences.into_iter().filter(|it| !it.goals.is_empty()));
    }

    /// For people, if any sentence is foreign.
    pub fn foreign_note(&self) -> Option<String> {
        let sentences = counted(self.foreign, "sentence");
        (self.foreign > 0)
            .then(|| format!("left out: {sentences} in a language that the model does not read"))
    }

    pub fn count(&self, goal: Goal) -> usize {
        self.selected.iter().filter(|marked| marked.goals.contains(&goal)).count()
    }

    /// From 0 to 1.
    pub fn share(&self, goal: Goal) -> f64 {
        self.count(goal) as f64 / self.sentences.max(1) as f64
    }

    /// As in "12 sentences, 3.4%".
    pub fn describe(&self, goal: Goal) -> String {
        format!("{}, {:.1}%", counted(self.count(goal), "sentence"), 100.0 * self.share(goal))
    }

    /// A label's passages, in the document's order.
    pub fn passages(&self, labels: &Labels, column: usize) -> Vec<Passage<'_>> {
        let is_for = |marked: &Marked| marked.shown.contains(&labels.goal(column));
        let runs = self.selected.chunk_by(|one, next| {
            is_for(one) && is_for(next) && one.sentence.index + 1 == next.sentence.index
        });
        runs.filter(|run| is_for(&run[0])).map(|run| Passage::new(run, column)).collect()
    }

    /// A label's passages, the best first.
    pub fn best_passages(&self, labels: &Labels, column: usize) -> Vec<Passage<'_>> {
        let mut passages = self.passages(labels, column);
        passages.sort_by(|one, other| other.merit.total_cmp(&one.merit));
        passages
    }
}

/// Neighbouring sentences that are selected for one goal.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    sentences: &'a [Marked],
    best: usize,
    merit: f32,
    /// That of its best sentence.
    pub score: f32,
}

impl<'a> Passage<'a> {
    fn new(sentences: &'a [Marked], column: usize) -> Self {
        // "Climate action" scores well and says nothing, so any sentence outranks a fragment.
        let merit = |at: usize| {
            let sentence = &sentences[at].sentence;
            sentence.scores[column] + f32::from(sentence.kind.is_running_text())
        };
        let best = (0..sentences.len()).rev().max_by(|&a, &b| merit(a).total_cmp(&merit(b)));
        let best = best.expect("a passage has sentences");
        Self { sentences, best, merit: merit(best), score: sentences[best].sentence.scores[column] }
    }

    /// Its best sentence and the neighbours that fit `bytes`, with an ellipsis for what is left
    /// out, and then their pages.
    pub fn quote(&self, bytes: usize) -> (String, Option<String>) {
        let length = |at: usize| self.sentences[at].sentence.text.len();
        let (mut start, mut end, mut used) = (self.best, self.best + 1, length(self.best));
        while end < self.sentences.len() && used + length(end) <= bytes {
            (used, end) = (used + length(end), end + 1);
        }
        while start > 0 && used + length(start - 1) <= bytes {
            (used, start) = (used + length(start - 1), start - 1);
        }
        let mut words = joined(&self.sentences[start..end]);
        if used > bytes {
            let fits = &words[..words.floor_char_boundary(bytes)];
            words.truncate(fits.rfind(' ').unwrap_or(fits.len()));
        }
        let before = if start > 0 { "… " } else { "" };
        let after = if end < self.sentences.len() || used > bytes { " …" } else { "" };
        let page = |at: usize| self.sentences[at].sentence.page.as_ref();
        (format!("{before}{words}{after}"), page(start).zip(page(end - 1)).map(cite))
    }
}

/// On one line, where a heading or a row does not run into what follows it.
fn joined(sentences: &[Marked]) -> String {
    let mut words = String::new();
    for Marked { sentence, .. } in sentences {
        if !words.is_empty() {
            let last = words.trim_end_matches(['"', '”', '’', ')']);
            words += if last.ends_with(['.', '!', '?', ':', ';']) { " " } else { " · " };
        }
        words += &sentence.text;
    }
    words
}

/// As in "p. 14", or "pp. 14–15, printed 12".
fn cite((first, last): (&Page, &Page)) -> String {
    let pages = match first.number == last.number {
        true => format!("p. {}", first.number),
        false => format!("pp. {}–{}", first.number, last.number),
    };
    match first.printed.as_ref().filter(|printed| **printed != first.number.to_string()) {
        Some(printed) => format!("{pages}, printed {printed}"),
        None => pages,
    }
}

/// As in "Goal 13: Climate Action", or the name of another label.
pub fn title(labels: &Labels, column: usize) -> String {
    match labels.are_sdgs() {
        true => format!("Goal {}: {}", labels.goal(column), labels.title(column)),
        false => labels.title(column).into(),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
