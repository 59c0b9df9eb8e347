//! How the formats for people put a summary's figures and sources into words.

use goalsum_core::labels::Labels;
use goalsum_core::ranking::{Passage, QUOTE_BYTES, RankedReport, RankedSummary};

/// As in "Goal 13: Climate Action", or the name of another label.
pub fn title(summary: &RankedSummary) -> String {
    match is_sdg(summary) {
        true => format!("Goal {}: {}", summary.goal, summary.title),
        false => summary.title.clone(),
    }
}

pub fn is_sdg(summary: &RankedSummary) -> bool {
    let goals = Labels::sdgs();
    goals.column(summary.goal).is_some_and(|column| goals.title(column) == summary.title)
}

/// As in "12 sentences, 3.4%".
pub fn coverage(summary: &RankedSummary) -> String {
    format!("{}, {:.1}%", counted(summary.count, "sentence"), 100.0 * summary.share)
}

/// If any sentence is foreign.
pub fn foreign_note(report: &RankedReport) -> Option<String> {
    let sentences = counted(report.foreign_sentences, "sentence");
    (report.foreign_sentences > 0)
        .then(|| format!("left out: {sentences} in a language that the model does not read"))
}

/// A passage at a quotation's length.
pub fn quote(passage: &Passage) -> String {
    shortened(&passage.text, QUOTE_BYTES)
}

/// Cut between words, with an ellipsis, if it is longer than `bytes`.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let fits = &text[..text.floor_char_boundary(bytes)];
    format!(
        "{} …",
        fits.rsplit_once(' ').filter(|it| it.0.len() > bytes / 2).map_or(fits, |it| it.0)
    )
}

/// As in "p. 14", or "pp. 14–15, printed 12".
pub fn cite(passage: &Passage) -> Option<String> {
    let first = passage.page?;
    let pages = match passage.last_page.filter(|&last| last != first) {
        Some(last) => format!("pp. {first}–{last}"),
        None => format!("p. {first}"),
    };
    Some(match passage.printed_page.as_ref().filter(|printed| **printed != first.to_string()) {
        Some(printed) => format!("{pages}, printed {printed}"),
        None => pages,
    })
}

/// As in "6.1, 6.b".
pub fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
