//! Glyphs that are drawn over others: shadows, imitated bold, and accents set apart from letters.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHasher;
use unicode_normalization::char::compose;

use super::Dropped;
use super::glyphs::{Glyph, is_same_size};
use super::words::{WORD_GAP, phrases};
use crate::Reason;

/// The ems by which a letter that is struck twice may miss itself: less than the narrowest's width.
const STRIKE: f32 = 0.13;
/// The same for the shadow of a whole word.
const SHADOW: f32 = 0.45;

/// Keeps the first drawing of what is drawn again almost on top of itself.
pub fn remove_doubles(glyphs: &mut Vec<Glyph>, dropped: &mut Dropped) {
    // Words first: a shadow's letter may fall on the next letter of "ll".
    let (words, count) = (words(glyphs), glyphs.len());
    remove_repeats(glyphs, words, SHADOW, dropped);
    // To strike less than a word again, the pen has to go back along its line.
    let goes_back = |pair: &[Glyph]| {
        let reach = STRIKE * pair[0].size;
        pair[1].left < pair[0].left + reach
            && (pair[1].baseline - pair[0].baseline).abs() < reach
            && pair[1].character != ' '
            && (pair[0].character != ' ' || pair[1].left < pair[0].left - reach)
    };
    if glyphs.len() == count && !glyphs.windows(2).any(goes_back) {
        return;
    }
    let letters = (0..glyphs.len()).filter(|&at| glyphs[at].character != ' ');
    let letters = letters.map(|at| at..at + 1).collect();
    remove_repeats(glyphs, letters, STRIKE, dropped);
}

fn words(glyphs: &[Glyph]) -> Vec<Range<usize>> {
    let touch = |a: &Glyph, b: &Glyph| {
        a.character != ' '
            && b.character != ' '
            && a.baseline == b.baseline
            && (b.left - a.right).abs() < WORD_GAP * a.size
    };
    let mut end = 0;
    let ranges = glyphs.chunk_by(touch).map(|word| {
        end += word.len();
        end - word.len()..end
    });
    ranges.filter(|word| glyphs[word.start].character != ' ').collect()
}

fn remove_repeats(glyphs: &mut Vec<Glyph>, parts: Vec<Range<usize>>, reach: f32, to: &mut Dropped) {
    // By spelling and then from the left, so that a part's doubles follow it closely.
    let key = |part: Range<usize>| {
        let mut hasher = FxHasher::default();
        glyphs[part.clone()].iter().for_each(|glyph| glyph.character.hash(&mut hasher));
        let left = (glyphs[part.start].left * 16.0) as i32 as u32 ^ 1 << 31;
        (hasher.finish() << 32 | u64::from(left), part.start as u32, part.end as u32)
    };
    let mut sorted: Vec<_> = parts.into_iter().map(key).collect();
    sorted.sort_unstable_by_key(|(key, ..)| *key);
    let mut is_double = vec![false; glyphs.len()];
    for (rank, &(key, start, end)) in sorted.iter().enumerate() {
        let (part, glyph) = (start as usize..end as usize, glyphs[start as usize]);
        let furthest = key.saturating_add((reach * glyph.size * 16.0) as u64);
        for &(_, start, end) in sorted[rank + 1..].iter().take_while(|it| it.0 <= furthest) {
            let (other, twin) = (start as usize..end as usize, glyphs[start as usize]);
            let drop = (twin.baseline - glyph.baseline).abs();
            // Spaced letters stand as near on their line as a shadow would.
            let is_next =
                part.len() == 1 && drop == 0.0 && twin.left - glyph.left > STRIKE * glyph.size;
            let spelling =
                |range: &Range<usize>| glyphs[range.clone()].iter().map(|it| it.character);
            if drop < reach * glyph.size
                && !is_next
                && is_same_size(glyph.size, twin.size)
                && spelling(&part).eq(spelling(&other))
            {
                is_double[if other.start > part.start { other } else { part.clone() }].fill(true);
            }
        }
    }
    if is_double.contains(&true) {
        let mut flags = is_double.into_iter();
        let doubles: Vec<Glyph> = glyphs.extract_if(.., |_| flags.next() == Some(true)).collect();
        to.extend(phrases(&doubles).into_iter().map(|(text, _)| (Reason::Shadow, text)));
    }
}

/// The combining form of an accent that has a width of its own.
fn combining(accent: char) -> Option<char> {
    Some(match accent {
        '`' | 'ˋ' => '\u{300}',
        '´' | 'ˊ' => '\u{301}',
        '^' | 'ˆ' => '\u{302}',
        '~' | '˜' => '\u{303}',
        '¯' | 'ˉ' => '\u{304}',
        '˘' => '\u{306}',
        '˙' => '\u{307}',
        '¨' => '\u{308}',
        '˚' => '\u{30a}',
        '˝' => '\u{30b}',
        'ˇ' => '\u{30c}',
        '¸' => '\u{327}',
        '˛' => '\u{328}',
        '\u{300}'..='\u{36f}' => accent,
        _ => return None,
    })
}

/// Joins each accent to the letter that it is drawn over or under, as TeX draws them.
pub fn join_accents(glyphs: &mut Vec<Glyph>) {
    /// How far away in the order of drawing the letter is sought.
    const FURTHEST: usize = 256;
    let mut joined = Vec::new();
    for at in 0..glyphs.len() {
        let accent = glyphs[at];
        let Some(mark) = combining(accent.character).filter(|_| accent.right > accent.left) else {
            continue;
        };
        let accented = |to: usize| {
            let Glyph { character, left, right, baseline, size, .. } = *glyphs.get(to)?;
            let is_over = (left..right).contains(&accent.left.midpoint(accent.right))
                && (baseline - accent.baseline).abs() < 0.6 * size;
            let letter = if character == 'ı' { 'i' } else { character };
            Some((to, compose(letter, mark).filter(|_| is_over && letter.is_alphabetic())?))
        };
        let mut nearest = (1..FURTHEST).flat_map(|apart| [at + apart, at.wrapping_sub(apart)]);
        if let Some((to, letter)) = nearest.find_map(accented) {
            glyphs[to].character = letter;
            joined.push(at);
        }
    }
    let mut places = 0..;
    glyphs.retain(|_| places.next().is_some_and(|at| joined.binary_search(&at).is_err()));
}
