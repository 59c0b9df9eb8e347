//! Carries paragraphs across columns and pages, past whatever is set between their parts.

use super::paragraphs::Block;
use super::wording::{ends_sentence, is_closed, is_figure, leads_on, starts_lower, word_count};
use crate::document::Kind;

/// A paragraph's next part is sought among this many blocks of running text.
const LOOKAHEAD: usize = 12;
/// Pages of pictures or tables may come between the parts.
const FURTHEST_PAGE: u32 = 2;

/// A block and the page that it is on.
pub type Placed = (u32, Block);

/// A whole paragraph, heading or row.
pub struct Passage {
    pub kind: Kind,
    /// The text of each part, with its page.
    pub parts: Vec<(u32, String)>,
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
            Kind::Label | Kind::Heading if parts.len() > 1 => Kind::Prose,
            kind => kind,
        };
        Passage { kind, parts }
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
    let mut candidates = (at + 1..blocks.len())
        .take_while(|&to| blocks[to].0 <= page + FURTHEST_PAGE)
        .filter(|&to| {
            let other = &blocks[to].1;
            let is_text = other.kind == Kind::Prose
                || (other.kind == Kind::Label && starts_lower(&other.text) && to == at + 1);
            is_text && other.in_table == block.in_table && other.style.is_like(block.style)
        })
        .take(LOOKAHEAD)
        .peekable();
    let nearest = *candidates.peek()?;
    let is_orphan = |to: &usize| {
        let is_titled = *to > at + 1 && completes_figure(&blocks[to - 1].1, &blocks[*to].1);
        !is_taken[*to] && starts_lower(&blocks[*to].1.text) && !is_titled
    };
    let is_cut_short = leads_on(&block.text) || (block.ends_full && block.kind != Kind::Heading);
    if is_closed(&block.text) || !is_cut_short {
        // The full stop may be an abbreviation's, and a line may be short beside a picture.
        let may_go_on = block.ends_full || (block.kind == Kind::Prose && !is_closed(&block.text));
        return Some(nearest).filter(|to| {
            may_go_on && *to == at + 1 && is_orphan(to) && !block.text.ends_with(':')
        });
    }
    // A part that starts with a name or a figure has only its place to go by.
    let (on, next) = &blocks[nearest];
    let is_elsewhere =
        on > page || next.area.top < block.area.top || next.area.left > block.area.right;
    let is_headed = nearest > at + 1 && {
        let (heading_page, before) = &blocks[nearest - 1];
        heading_page == on
            && matches!(before.kind, Kind::Heading | Kind::Bullet)
            && before.area.shared_width(next.area) > 0.0
            && next.area.top - before.area.bottom < 2.5 * next.style.size
    };
    // A title has no full stop either, but is neither as wide as a column nor followed by one.
    let fills_column = |next: &Block| {
        block.wraps()
            || (word_count(&block.text) >= 5 && block.area.width() > 0.8 * next.area.width())
    };
    let has_stop = |text: &str| ends_sentence(text) || text.contains(". ") || text.contains(".\n");
    let is_paragraph = matches!(block.kind, Kind::Prose | Kind::Label)
        && fills_column(next)
        && (has_stop(&next.text) || (has_stop(&block.text) && next.wraps()));
    let fits = !is_taken[nearest]
        && !is_headed
        && *on <= page + 1
        && (leads_on(&block.text) || (is_paragraph && is_elsewhere && !block.in_table));
    let is_near = |to: usize| to == at + 1 && blocks[to].0 == *page;
    let orphan = candidates
        .find(is_orphan)
        .filter(|&to| is_near(to) || leads_on(&block.text) || fills_column(&blocks[to].1));
    orphan.filter(|&to| to == nearest || !fits || blocks[to].0 == *on).or(fits.then_some(nearest))
}

/// Whether these are a key figure and the words under it, as "38%" and "less water was used".
fn completes_figure(figure: &Block, words: &Block) -> bool {
    let is_key_figure = word_count(&figure.text) <= 3
        && figure.text.contains(|c: char| c.is_ascii_digit())
        && figure.style.size > 1.2 * words.style.size;
    is_key_figure
        && matches!(words.kind, Kind::Prose | Kind::Label)
        && !is_figure(&words.text)
        && starts_lower(&words.text)
        && figure.area.shared_width(words.area) > -2.0 * words.style.size
        && words.area.top - figure.area.bottom < figure.style.size
}
