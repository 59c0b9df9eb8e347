//! The marks that lead a list's items: bullets, drawn dots, numbers, and letters that are bullets.

use super::Dropped;
use super::area::Area;
use super::glyphs::UNKNOWN;
use super::lines::{Line, Mark, between};
use super::wording::{has_letters, is_bullet, is_figure, may_be_mark};
use crate::Reason;

/// What the bullets of symbol fonts read as, where the file passes them off as letters.
const LETTERS: &str = "lnoquvw§Øüð¨Ÿ";

/// Makes a bullet of each such letter that an indent follows, or that leads several capitals.
pub fn restore_bullets(pieces: &mut [Line], dropped: &mut Dropped) {
    let lead = |piece: &Line| {
        let mut characters = piece.text.chars();
        let letter = characters.next().filter(|&c| LETTERS.contains(c))?;
        matches!(characters.next(), None | Some(' ')).then_some((letter, characters.next()))
    };
    let led: Vec<_> = (0..pieces.len()).filter_map(|at| Some((at, lead(&pieces[at])?))).collect();
    for &(at, (letter, next)) in &led {
        let Line { area, baseline, size, .. } = pieces[at];
        let indents = |(_, next): (usize, &Line)| {
            (0.3..2.5).contains(&((next.area.left - area.right) / next.size))
                && has_letters(&next.text)
                && !is_figure(&next.text)
        };
        let is_fellow = |&(other, (same, next)): &(usize, (char, Option<char>))| {
            (other != at && same == letter && next.is_some_and(char::is_uppercase))
                && (pieces[other].area.left - area.left).abs() < 1.0
        };
        let is_mark = match next {
            None => between(pieces, baseline - 0.3 * size, baseline + 0.3 * size).any(indents),
            Some(next) => next.is_uppercase() && led.iter().any(is_fellow),
        };
        if is_mark {
            pieces[at].text.replace_range(..letter.len_utf8(), "•");
            dropped.push((Reason::ListMark, letter.into()));
        }
    }
}

/// Notes what leads a line, and takes a bullet out of its text.
pub fn find_mark(line: &mut Line, dots: &[Area]) {
    let first = line.text.chars().next().map_or(0, char::len_utf8);
    let (initial, rest) = line.text.split_at(first);
    let is_dot = |dot: &Area| {
        (0.2..2.5).contains(&((line.area.left - dot.right) / line.size))
            && (line.area.top..line.baseline).contains(&dot.middle())
            && (0.15..0.9).contains(&(dot.width() / line.size))
    };
    // An unknown glyph that touches its word is a ligature.
    if is_bullet(initial) && (rest.starts_with(' ') || !initial.starts_with(UNKNOWN)) {
        (line.text, line.mark) = (rest.trim_start().into(), Some(Mark::Bullet));
    } else if dots.iter().any(is_dot) {
        line.mark = Some(Mark::Bullet);
    } else if line.text.split_once(' ').is_some_and(|(word, _)| may_be_mark(word)) {
        line.mark = Some(Mark::Possible);
    }
}
