//! Carries paragraphs across columns and pages, past whatever is set between their parts.

use super::paragraphs::Block;
use super::wording::{
    has_stop, is_capitals, is_closed, is_figure, leads_on, opens_sentence, starts_lower, word_count,
};
use crate::Kind;

/// A paragraph's next part is sought among this many blocks of running text.
const LOOKAHEAD: usize = 12;
/// Pages of pictures or tables may come between the parts.
const FURTHEST_PAGE: u32 = 2;
/// More words that start with a capital are a sentence of their own.
const LONGEST_CAPTION: usize = 9;
/// A key figure with its caption is a label if it has fewer words, as "43% Ontario" is.
const SHORTEST_STATEMENT: usize = 5;

/// A block and the page that it is on.
pub type Placed = (u32, Block);

/// A whole paragraph, heading or row.
pub struct Passage {
    pub kind: Kind,
    /// The text of each part, with its page.
    pub parts: Vec<(u32, String)>,
    pub headed: Option<String>,
}

/// Joins blocks, which are in reading order, into passages.
pub fn passages(blocks: &[Placed]) -> Vec<Passage> {
    let mut next: Vec<Option<usize>> = vec![None; blocks.len()];
    let mut is_taken = vec![false; blocks.len()];
    // Backwards, so that the nearest open paragraph has the first claim on a part.
    for at in (0..blocks.len()).rev() {
        next[at] = sequel(blocks, at, &is_taken);
        next[at].into_iter().for_each(|taken| is_taken[taken] = true);
    }
    let passage = |first: usize| {
        let chain = std::iter::successors(Some(first), |&at| next[at]).map(|at| &blocks[at]);
        let parts: Vec<_> = chain.map(|(page, block)| (*page, block.text.clone())).collect();
        let kind = match blocks[first].1.kind {
            Kind::Label | Kind::Heading if parts.len() > 1 => {
                let words: usize = parts.iter().map(|(_, text)| word_count(text)).sum();
                let is_short = words < SHORTEST_STATEMENT && !starts_lower(&parts[1].1);
                if is_short { Kind::Label } else { Kind::Prose }
            }
            kind => kind,
        };
        Passage { kind, parts, headed: blocks[first].1.headed.clone() }
    };
    (0..blocks.len()).filter(|&at| !is_taken[at]).map(passage).collect()
}

/// The block in which this one goes on.
fn sequel(blocks: &[Placed], at: usize, is_taken: &[bool]) -> Option<usize> {
    let (page, block) = &blocks[at];
    if matches!(block.kind, Kind::TableRow | Kind::Contents) {
        return None;
    }
    if blocks.get(at + 1).is_some_and(|(on, next)| on == page && completes_figure(block, next)) {
        return Some(at + 1).filter(|&next| !is_taken[next]);
    }
    let is_alike = |&to: &usize| {
        let other = &blocks[to].1;
        let is_text = other.kind == Kind::Prose
            || (other.kind == Kind::Label && starts_lower(&other.text) && to == at + 1);
        let is_placed = match block.in_table && blocks[to].0 > *page {
            // A cell goes on in its own column, where it may have the row to itself.
            true => {
                (is_text || (other.kind != Kind::TableRow && starts_lower(&other.text)))
                    && (other.in_table || starts_lower(&other.text))
                    && other
                        .left
                        .zip(block.left)
                        .is_none_or(|(a, b)| (a - b).abs() < 3.0 * block.style.size)
            }
            false => is_text && other.in_table == block.in_table,
        };
        is_placed && other.style.is_like(block.style)
    };
    let ahead = (at + 1..blocks.len()).take_while(|&to| blocks[to].0 <= page + FURTHEST_PAGE);
    let mut candidates = ahead.filter(is_alike).take(LOOKAHEAD).peekable();
    let nearest = *candidates.peek()?;
    let (on, next) = &blocks[nearest];
    let is_orphan = |&to: &usize| {
        let is_titled = to > at + 1 && completes_figure(&blocks[to - 1].1, &blocks[to].1);
        !is_taken[to] && starts_lower(&blocks[to].1.text) && !is_titled
    };
    let is_full = block.ends_full && block.kind != Kind::Heading;
    if is_closed(&block.text) || !(is_full || leads_on(&block.text)) {
        // The full stop may be an abbreviation's, and a line may be short beside a picture.
        let is_text = block.kind == Kind::Prose
            || (block.kind == Kind::Label && block.wraps() && has_stop(&next.text));
        let may_go_on = is_full || (is_text && !is_closed(&block.text));
        let is_open = !is_closed(&block.text) && block.wraps() && has_stop(&block.text);
        let is_next = is_open || (nearest == at + 1 && !block.text.ends_with(':'));
        return Some(nearest).filter(|to| may_go_on && is_next && is_orphan(to));
    }
    if is_orphan(&nearest) && nearest == at + 1 && on == page {
        return Some(nearest);
    }
    let ends_column =
        on > page || next.area.top < block.area.top || next.area.left > block.area.right;
    let is_unfinished = leads_on(&block.text)
        && word_count(&block.text) >= 3
        && !(block.kind == Kind::Bullet && block.text.ends_with(','));
    let fits = !is_taken[nearest]
        && *on <= page + 1
        && (nearest == at + 1 || !is_headed(&blocks[nearest - 1], &blocks[nearest]))
        && (is_unfinished || (ends_column && reads_on(block, next)));
    // A caption or a sidebar in the same type may stand before the part that is plainly the rest.
    let orphan = candidates.find(is_orphan).filter(|&to| {
        (to == nearest || (ends_column && (!fits || blocks[to].0 == *on)))
            && (is_unfinished || fills_column(block, &blocks[to].1))
    });
    orphan.or(fits.then_some(nearest))
}

/// A title has no full stop either, but is not as wide as the text.
fn fills_column(block: &Block, next: &Block) -> bool {
    let is_as_wide = block.area.width() > 0.8 * next.area.width();
    block.wraps() || (word_count(&block.text) >= 5 && is_as_wide && has_stop(&next.text))
}

/// Whether a part that starts with a name or a figure is set like the rest of this paragraph.
fn reads_on(block: &Block, next: &Block) -> bool {
    let widths = next.area.width() / block.area.width();
    let is_running = match block.kind {
        Kind::Prose => has_stop(&next.text) || (has_stop(&block.text) && next.wraps()),
        Kind::Bullet => block.wraps() && widths < 1.0 && (has_stop(&block.text) || !next.wraps()),
        _ => false,
    };
    is_running
        && fills_column(block, next)
        && !block.in_table
        && !is_capitals(&block.text)
        && !opens_sentence(&next.text)
        && widths < 1.25
        && (widths > 0.75 || !next.wraps())
}

/// Whether text stands right under a heading or a list item, and so starts afresh.
fn is_headed((page, above): &Placed, (on, block): &Placed) -> bool {
    page == on
        && matches!(above.kind, Kind::Heading | Kind::Bullet)
        && above.area.shared_width(block.area) > 0.0
        && block.area.top - above.area.bottom < 3.5 * block.style.size
}

/// Whether these are a key figure and the words under it, as "38%" and "less water was used".
fn completes_figure(figure: &Block, words: &Block) -> bool {
    let is_key_figure = word_count(&figure.text) <= 4
        && figure.text.contains(|c: char| c.is_ascii_digit())
        && figure.style.size > 1.2 * words.style.size;
    // A year or a chapter's number is no amount, and what stands under it is no caption.
    let is_amount = || {
        is_figure(&figure.text)
            && figure.text.contains(|c: char| !c.is_ascii_digit() && !".–-/ ".contains(c))
            && figure.style.size > 1.4 * words.style.size
    };
    let is_caption = match words.kind {
        Kind::Prose | Kind::Label if starts_lower(&words.text) => true,
        Kind::Prose | Kind::Label | Kind::Heading => {
            is_amount()
                && words.text.starts_with(char::is_alphabetic)
                && !has_stop(&words.text)
                && word_count(&words.text) <= LONGEST_CAPTION
        }
        _ => false,
    };
    is_key_figure
        && is_caption
        && !is_figure(&words.text)
        && words.area.bottom > figure.area.top
        && figure.area.shared_width(words.area) > -2.0 * words.style.size
        && words.area.top - figure.area.bottom < figure.style.size
}
