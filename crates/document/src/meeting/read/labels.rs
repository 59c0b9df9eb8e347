//! Speakers who are named ahead of their words, as in `[10:01] Name: words`.

use super::name::{self, Likeness, Name};
use super::time;

/// With fewer labels than one in so many lines, only a name on the first shows that they matter.
const LONGEST_MEAN_TURN: usize = 50;

/// What parts a name from its words.
#[derive(Clone, Copy)]
pub enum Separator {
    Colon,
    /// `Name  0:03  words`
    Time,
    /// `[Name] words`
    Brackets(&'static str, &'static str),
    Mark(&'static str),
}

#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub name: Name<'a>,
    pub words: &'a str,
    /// Whether it has a time or is bold.
    pub is_marked: bool,
}

impl<'a> Label<'a> {
    pub fn of(line: &'a str, separator: Separator) -> Option<Self> {
        let stamp = time::leading(line);
        let line = stamp.as_ref().map_or(line, time::Stamp::words);
        let (head, words) = separator.split(line)?;
        let inner = time::find(head);
        let name = match &inner {
            // A list's dash may stand ahead of the time.
            Some(it) if name::bare(it.before).is_empty() => it.words(),
            Some(it) if name::bare(it.after).is_empty() => it.before,
            Some(_) => return None,
            None if stamp.is_some() => sender(head).unwrap_or(head),
            None => head,
        };
        let is_bold = head.contains("**") || head.starts_with("__");
        let closed = words.trim_start_matches(['*', '_']);
        let words = if is_bold || closed.starts_with(' ') { closed } else { words }.trim();
        let last = time::leading(words).filter(|it| it.is_bracketed);
        let is_timed = stamp.is_some() || inner.is_some() || matches!(separator, Separator::Time);
        Some(Self {
            name: Name::of(name)?,
            words: last.as_ref().map_or(words, time::Stamp::words),
            is_marked: is_bold || is_timed || last.is_some(),
        })
    }
}

impl Separator {
    fn split(self, line: &str) -> Option<(&str, &str)> {
        let split = match self {
            Self::Colon => return split_at_colon(line),
            Self::Time => time::find(line)
                .filter(|it| it.is_certain || it.before.ends_with("  "))
                .map(|it| (it.before, it.words())),
            Self::Brackets(open, close) => line.strip_prefix(open)?.split_once(close),
            Self::Mark(mark) => line.split_once(mark),
        };
        split.filter(|(_, words)| !words.is_empty() && !words.starts_with(':'))
    }
}

fn split_at_colon(line: &str) -> Option<(&str, &str)> {
    let colons = line.match_indices([':', '：']);
    let mut splits = colons.map(|(at, colon)| (&line[..at], &line[at + colon.len()..]));
    // Those of "10:30" and "https://" end no name.
    splits.find(|(head, words)| {
        let is_digit = |c: char| c.is_ascii_digit();
        !(head.ends_with(is_digit) && words.starts_with(is_digit) || words.starts_with("//"))
    })
}

/// Zoom's chat has `From Name to Everyone`.
fn sender(head: &str) -> Option<&str> {
    let name = head.strip_prefix("From ")?;
    Some(name.split_once(" to ").or_else(|| name.split_once(" To ")).map_or(name, |it| it.0))
}

/// Takes out the labels that are only words before a colon. Returns whether those that are left
/// explain a text that has this many places for one, of which the first may be its `title`.
pub fn sift(labels: &mut [Option<Label>], places: usize, title: usize) -> bool {
    let count = |labels: &[Option<Label>], test: &dyn Fn(&Label) -> bool| {
        labels.iter().flatten().filter(|it| test(it)).count()
    };
    let is_lower = |label: &Label| label.name.text.starts_with(char::is_lowercase);
    let all = count(labels, &|_| true);
    let are_all = count(labels, &|it| it.name.likeness > Likeness::Clause) >= places;
    let are_marked = 2 * count(labels, &|it| it.is_marked) > all;
    let are_capitals = 2 * count(labels, &is_lower) <= all;
    let counts = name::count(labels.iter().flatten().map(|it| it.name.text));
    for label in labels.iter_mut() {
        *label = label.filter(|label| {
            let is_odd = are_marked && !label.is_marked || are_capitals && is_lower(label);
            let Name { text, likeness } = label.name;
            match if is_odd { likeness.lowered() } else { likeness } {
                Likeness::Proper | Likeness::Role => true,
                Likeness::Doubtful => counts[text] > 1 || are_all,
                Likeness::Clause => counts[text] > 2 && 2 * all > places,
            }
        });
    }
    let kept = count(labels, &|_| true);
    // Speech has a colon now and then, but seldom after a name or after the same words twice.
    let sure = count(labels, &|Label { name, .. }| match name.likeness {
        Likeness::Proper => true,
        Likeness::Role => counts[name.text] > 1 || name.text.split(' ').count() <= 2,
        _ => counts[name.text] > 2,
    });
    let first = labels.iter().take(title + 1).flatten().next().map(|it| it.name.likeness);
    let is_dense = kept * LONGEST_MEAN_TURN >= places;
    2 * kept > places
        || first == Some(Likeness::Proper)
        || is_dense && (first.is_some() && sure > 0 || sure > 1 && 2 * sure > all)
}

/// Any separator but the colon is common in notes and in speech, so its labels have more to show.
pub fn are_many(labels: &[Option<Label>], places: usize) -> bool {
    let counts = name::count(labels.iter().flatten().map(|it| it.name.text));
    let kept = labels.iter().flatten().count();
    let are_speakers = counts.len() < kept || labels.iter().flatten().all(|it| it.is_marked);
    counts.len() > 1 && are_speakers && 3 * kept > places
}

/// Whether it names its own line in a text that labels do not explain.
pub fn stands_alone(label: &Label) -> bool {
    label.name.likeness == Likeness::Proper
}
