//! The order in which a page's blocks are read: section by section, and in each column by column.

use super::area::{Area, columns, strips};
use super::paragraphs::Block;
use super::wording::{is_closed, starts_lower};
use crate::Kind;

/// A tangle of more blocks is a map or a diagram, which has no order to find.
const MOST_TANGLED: usize = 60;

/// Orders the blocks of a page, or of two that meet at a fold, whose body type has the size `em`.
pub fn ordered(blocks: Vec<Block>, fold: Option<f32>, em: f32) -> Vec<Block> {
    let crosses =
        |block: &Block, fold: f32| (block.area.left - em..block.area.right + em).contains(&fold);
    match fold.filter(|&fold| !blocks.iter().any(|block| crosses(block, fold))) {
        Some(fold) => {
            let (left, right) = blocks.into_iter().partition(|block| block.area.right < fold);
            [cut(left, em), cut(right, em)].concat()
        }
        None => cut(blocks, em),
    }
}

/// A block's area, less the slight overlaps of tight setting.
fn core(block: &Block) -> Area {
    let Area { left, top, right, bottom } = block.area;
    // The parts of a row share its area, which keeps them in order.
    let inset = if block.in_table { 1.0 } else { 0.15 * block.style.size };
    Area { left: left + inset, top: top + inset, right: right - inset, bottom: bottom - inset }
}

fn around<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Area {
    Area::around(blocks.into_iter().map(core))
}

fn cut(blocks: Vec<Block>, em: f32) -> Vec<Block> {
    let mut sections = sections(blocks, em);
    if sections.len() != 1 {
        return sections.into_iter().flat_map(|section| cut(section, em)).collect();
    }
    let mut columns = columns(sections.remove(0), core);
    if columns.len() == 1 {
        return untangled(columns.remove(0), em);
    }
    // Only the first is cut off, since the others may share headings and sections.
    let first = columns.remove(0);
    [cut(first, em), cut(columns.concat(), em)].concat()
}

/// Strips of the page, with those that carry on the same columns kept together.
fn sections(blocks: Vec<Block>, em: f32) -> Vec<Vec<Block>> {
    let mut sections: Vec<Vec<Block>> = Vec::new();
    for strip in strips(blocks, core) {
        match sections.last_mut() {
            Some(section) if carries_on(section, &strip, em) => section.extend(strip),
            _ => sections.push(strip),
        }
    }
    // A column that starts higher than its neighbours has left its first blocks behind.
    for at in (1..sections.len()).rev() {
        if tops_a_column(&sections[at - 1], &sections[at], em) {
            let section = sections.remove(at);
            sections[at - 1].extend(section);
        }
    }
    sections
}

fn lanes<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Vec<Vec<&'a Block>> {
    columns(blocks.into_iter().collect(), |block| core(block))
}

/// Whether a strip is more of the columns above it.
fn carries_on(section: &[Block], strip: &[Block], em: f32) -> bool {
    let together = lanes(section.iter().chain(strip));
    if together.len() < 2 || lanes(section).len() < 2 {
        return false;
    }
    let gap = (around(strip).top - around(section).bottom) / em;
    let is_titled = matches!(strip, [only] if only.kind == Kind::Heading);
    // A clear band across all the columns ends them, unless the text runs on over it.
    let is_before = |above: &Block, below: &Block| {
        above.area.shared_width(below.area) > 0.0
            && above.area.bottom < below.area.bottom
            && (above.drawn.1 + 1 == below.drawn.0
                || (!is_closed(&above.text) && starts_lower(&below.text)))
    };
    let is_band = gap > 3.0 || (is_titled && (gap > 1.5 || are_finished(section, &strip[0])));
    !is_band || section.iter().any(|above| strip.iter().any(|below| is_before(above, below)))
}

/// Whether the text has gone on from the first column to the others before it comes to a heading.
fn are_finished(section: &[Block], heading: &Block) -> bool {
    let columns = lanes(section);
    let [first, second, ..] = &columns[..] else { return false };
    let last = first.iter().max_by(|a, b| a.area.top.total_cmp(&b.area.top));
    let next = second.iter().min_by(|a, b| a.area.top.total_cmp(&b.area.top));
    let runs_on = last.zip(next).is_some_and(|(last, next)| {
        last.kind == Kind::Prose && !is_closed(&last.text) && starts_lower(&next.text)
    });
    let is_drawn_next = |block: &&Block| block.drawn.1 + 1 == heading.drawn.0;
    heading.area.left < around(first.iter().copied()).right
        && (runs_on || columns[1..].iter().flatten().any(is_drawn_next))
}

/// Whether these blocks start one of the later columns below them, and are no title over all.
fn tops_a_column(upper: &[Block], section: &[Block], em: f32) -> bool {
    let together = lanes(upper.iter().chain(section));
    let gap = (around(section).top - around(upper).bottom) / em;
    let is_title = upper.iter().all(|block| block.kind == Kind::Heading);
    lanes(upper).len() == 1
        && lanes(section).len() >= 2
        && together.len() >= 2
        && around(upper).left > around(together[0].iter().copied()).right
        && (gap < 3.0 || !is_title)
        && !(is_title && (around(upper).center() - around(section).center()).abs() < em)
}

/// Orders blocks that no lane parts, as when text flows round a quotation: the block that stands
/// in the way of the columns is read after them, or before if it is at the top.
fn untangled(mut blocks: Vec<Block>, em: f32) -> Vec<Block> {
    blocks.sort_by(|a, b| a.area.top.total_cmp(&b.area.top));
    if blocks.len() > MOST_TANGLED {
        return blocks;
    }
    let others = |at: usize| blocks[..at].iter().chain(&blocks[at + 1..]);
    let in_the_way =
        (0..blocks.len()).filter(|&at| !blocks[at].in_table && lanes(others(at)).len() >= 2);
    match in_the_way.min_by_key(|&at| blocks[at].text.len()) {
        Some(at) => {
            let obstacle = vec![blocks.remove(at)];
            let rest = cut(blocks, em);
            if at == 0 { [obstacle, rest] } else { [rest, obstacle] }.concat()
        }
        None => blocks,
    }
}
