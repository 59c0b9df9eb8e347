//! Glyphs into words, and words into the stretches that only spaces part.

use super::glyphs::{Glyph, is_same_size};

/// A gap of this many ems, beyond the spacing of the letters, parts two words.
pub const WORD_GAP: f32 = 0.14;
/// A gap of this many ems may be a gutter, or part two cells.
const WIDE_GAP: f32 = 0.75;
/// The same between two figures, which tables set tighter.
const FIGURE_GAP: f32 = 0.62;
/// Neither justifying nor a list's indent opens a gap of more ems than this.
pub const WIDEST_GAP: f32 = 4.0;
/// Letters that stand more ems apart are a table's cells, and no heading.
const WIDEST_TRACKING: f32 = 1.6;
const SHORTEST_LEADER: usize = 5;
/// What is left of a row of dots.
pub const LEADER: char = '…';

/// The words of each stretch, in the order of drawing.
pub fn stretches(glyphs: &[Glyph]) -> Vec<Vec<&[Glyph]>> {
    let mut stretches = Vec::new();
    for run in runs(glyphs) {
        let spaced_out = spaced_out(run);
        let tracking = spaced_out.unwrap_or_else(|| tracking(run));
        let (words, mut start) = (words(run, tracking, spaced_out.is_none()), 0);
        for end in 1..=words.len() {
            if end == words.len() || is_parted(&words, end, tracking) {
                stretches.push(words[start..end].to_vec());
                start = end;
            }
        }
    }
    stretches
}

/// The text and size of each stretch, for glyphs that are not read with the rest of their page.
pub fn phrases(glyphs: &[Glyph]) -> Vec<(String, f32)> {
    let spelt = |word: &&[Glyph]| -> String {
        word.iter().map(|glyph| glyph.character).filter(|&c| c != ' ').collect()
    };
    let phrase = |words: &Vec<&[Glyph]>| {
        (words.iter().map(spelt).collect::<Vec<_>>().join(" "), words[0][0].size)
    };
    stretches(glyphs).iter().map(phrase).collect()
}

/// Cuts each row of dots that leads the eye to a figure down to [`LEADER`], and leaves the gap.
pub fn without_leaders(glyphs: &[Glyph]) -> Vec<Glyph> {
    let is_dot = |glyph: &Glyph| matches!(glyph.character, '.' | '·' | '…' | '_');
    let is_filler = |glyph: &Glyph| is_dot(glyph) || glyph.character == ' ';
    let mut kept = Vec::with_capacity(glyphs.len());
    for run in glyphs.chunk_by(|a, b| is_filler(a) && is_filler(b)) {
        match run.iter().filter(|glyph| is_dot(glyph)).count() {
            ..SHORTEST_LEADER => kept.extend(run),
            _ => kept.push(Glyph { character: LEADER, ..run[0] }),
        }
    }
    kept
}

/// Glyphs drawn one after the other along a baseline, raised and lowered ones among them.
pub fn runs(glyphs: &[Glyph]) -> impl Iterator<Item = &[Glyph]> {
    glyphs.chunk_by(|a, b| {
        let (large, small) = (a.size.max(b.size), a.size.min(b.size));
        let rise = if is_same_size(large, small) { 0.45 } else { 0.6 };
        (a.baseline - b.baseline).abs() < rise * large
            && b.left > a.left - 0.5 * large
            && (large < 2.2 * small || a.character == ' ' || b.character == ' ')
    })
}

/// Spaces are often not drawn, and are sometimes drawn with no width, so the gaps decide.
fn words(run: &[Glyph], tracking: f32, heeds_spaces: bool) -> Vec<&[Glyph]> {
    let mut words = Vec::new();
    let mut word: Option<(usize, usize)> = None;
    for (at, glyph) in run.iter().enumerate().filter(|(_, glyph)| glyph.character != ' ') {
        word = Some(match word {
            Some((first, last)) => {
                let gap = (glyph.left - run[last].right) / glyph.size.max(run[last].size);
                let is_new =
                    gap - tracking > if heeds_spaces && at > last + 1 { 0.04 } else { WORD_GAP };
                words.extend(is_new.then(|| &run[first..=last]));
                (if is_new { at } else { first }, at)
            }
            None => (at, at),
        });
    }
    words.extend(word.map(|(first, last)| &run[first..=last]));
    words
}

/// The usual gap between a run's letters in ems, which in a letter-spaced heading is wide.
fn tracking(run: &[Glyph]) -> f32 {
    let pairs = run.windows(2).filter(|pair| pair.iter().all(|g| g.character.is_alphabetic()));
    let mut gaps: Vec<f32> =
        pairs.map(|pair| (pair[1].left - pair[0].right) / pair[0].size).collect();
    let middle = gaps.len() / 2;
    match middle {
        0 => 0.0,
        _ => Some(*gaps.select_nth_unstable_by(middle, f32::total_cmp).1)
            .filter(|&gap| gap < WIDE_GAP || (gap < WIDEST_TRACKING && spells_words(run)))
            .unwrap_or(0.0),
    }
}

/// The usual gap between letters, if a run has spaces between them all, as "W A T E R" has.
fn spaced_out(run: &[Glyph]) -> Option<f32> {
    if run.windows(2).any(|pair| pair.iter().all(|glyph| glyph.character.is_alphanumeric())) {
        return None;
    }
    let letters: Vec<&Glyph> = run.iter().filter(|glyph| glyph.character != ' ').collect();
    let gaps = letters.windows(2).map(|pair| (pair[1].left - pair[0].right) / pair[0].size);
    let mut gaps: Vec<f32> = gaps.collect();
    gaps.sort_by(f32::total_cmp);
    gaps.get(gaps.len() / 2).copied().filter(|&gap| gap < WIDEST_TRACKING && spells_words(run))
}

/// Whether letters that stand far apart may be words, unlike the "A B C D" or "x x x" of a table.
fn spells_words(run: &[Glyph]) -> bool {
    let letters: Vec<char> =
        run.iter().map(|glyph| glyph.character).filter(|c| c.is_alphabetic()).collect();
    letters.len() >= 4
        && !letters.is_sorted()
        && letters.iter().any(|letter| "AEIOUaeiou".contains(*letter))
        && letters.iter().any(|letter| !letters[..2].contains(letter))
}

/// Whether the gap before this word is more than a space. Justifying widens all spaces alike.
fn is_parted(words: &[&[Glyph]], at: usize, tracking: f32) -> bool {
    let gap = |at: usize| {
        let (before, after) = (words.get(at.checked_sub(1)?)?.last()?, words.get(at)?[0]);
        Some((after.left - before.right) / before.size.max(after.size))
    };
    let ends = [words[at - 1].last(), words[at].first()];
    let are_figures = ends.iter().flatten().all(|glyph| glyph.character.is_ascii_digit());
    let widest_space = if are_figures { FIGURE_GAP } else { WIDE_GAP + 2.0 * tracking.max(0.0) };
    let is_wide = gap(at).filter(|&gap| gap > widest_space);
    is_wide.is_some_and(|wide| {
        let is_alike = |other: usize| {
            let three = &words[at.min(other) - 1..=at.max(other)];
            three.iter().any(|word| word.iter().filter(|g| g.character.is_lowercase()).count() > 1)
        };
        let is_even =
            |other| gap(other).is_some_and(|gap| (gap - wide).abs() < 0.1) && is_alike(other);
        wide > WIDEST_GAP || !(is_even(at - 1) || is_even(at + 1))
    })
}
