//! Contents pages and indexes, which name every topic and say nothing of any.

use super::numbering::page_number;
use super::paragraphs::Block;
use super::wording::{ends_sentence, has_letters, has_stop, is_figure, starts_lower, word_count};
use super::words::LEADER;
use crate::Kind;
use crate::table::BAR;

const TITLES: [&str; 8] = [
    "content",
    "contents",
    "in this report",
    "index",
    "inside this report",
    "list of figures",
    "table of contents",
    "what’s inside",
];
/// The reporting standards whose indexes say where a report meets them.
const STANDARDS: [&str; 8] = ["content", "esrs", "gri", "issb", "sasb", "sdg", "tcfd", "ungc"];
/// Fewer entries than this make no contents page.
const FEWEST_ENTRIES: usize = 5;

/// How an index starts to say where else to look, in lower case.
const POINTERS: [&str; 8] = ["see ", "please ", "refer ", "page ", "pages ", "p. ", "pp. ", "http"];

const LONGEST_ENTRY: usize = 25;

/// Marks the entries of contents pages and indexes, which may run over several pages.
#[derive(Default)]
pub struct Marker {
    in_index: bool,
    /// The size of the last index's title.
    title: Option<f32>,
}

impl Marker {
    /// Takes each page's blocks in turn, in reading order.
    pub fn mark(&mut self, blocks: &mut Vec<Block>) {
        mark_contents(blocks);
        let lines = || blocks.iter().flat_map(|block| block.text.lines());
        let listed =
            blocks.iter().filter(|block| !has_data(block)).flat_map(|block| block.text.lines());
        let keywords = listed.filter(|line| is_keyword(line)).count();
        let lists_keywords = keywords >= FEWEST_ENTRIES && 3 * keywords > lines().count();
        let is_coded = |block: &&Block| starts_with_disclosure(&block.text) && !has_data(block);
        let has_codes = blocks.iter().filter(is_coded).count() >= 3;
        let tabled = blocks.iter().filter(|block| block.in_table).count();
        self.in_index = has_codes || (self.in_index && 2 * tabled >= blocks.len());
        let last_coded = blocks.iter().rposition(|block| is_coded(&block));
        for (at, mut block) in std::mem::take(blocks).into_iter().enumerate() {
            if block.kind == Kind::Heading && !block.in_table {
                if names_an_index(&block.text) {
                    (self.in_index, self.title) = (true, Some(block.style.size));
                } else if last_coded < Some(at)
                    && self.title.is_some_and(|it| block.style.size > 0.95 * it)
                {
                    self.in_index = false;
                }
            }
            let is_entry = match block.kind {
                Kind::TableRow => !has_data(&block),
                _ if block.in_table => !is_disclosure(&block.text),
                _ => !is_sentence(&block) && !has_data(&block),
            };
            let is_row = block.kind == Kind::TableRow;
            if (self.in_index && is_entry)
                || leads_to_page(&block)
                || (lists_keywords && !is_sentence(&block))
            {
                block.kind = Kind::Contents;
            }
            match is_row && block.kind == Kind::Contents {
                true => blocks.extend(with_disclosures_apart(block)),
                false => blocks.push(block),
            }
        }
    }
}

/// Whether the text of an index's cell says something itself, and does not just point elsewhere.
fn is_disclosure(text: &str) -> bool {
    let (lower, words) = (text.to_lowercase(), word_count(text));
    let is_own_voice = || lower.split_whitespace().any(|word| word == "we");
    let only_points =
        POINTERS.iter().any(|start| lower.starts_with(start)) && words <= LONGEST_ENTRY;
    let is_said = ends_sentence(text) || (words >= 12 && has_stop(text)) || is_own_voice();
    let is_long = words > LONGEST_ENTRY && (has_stop(text) || starts_lower(text));
    is_long || (words >= 5 && is_said && !only_points && !starts_with_disclosure(text))
}

/// Whether it reads as one clause, unlike a list of chapters or a pointer to one.
fn is_clause(text: &str) -> bool {
    let (words, lower) = (word_count(text), text.to_lowercase());
    words >= 7
        && 4 * text.split_whitespace().filter(|word| word.starts_with(char::is_uppercase)).count()
            < words
        && text.lines().skip(1).all(|line| !line.starts_with(char::is_uppercase))
        && !POINTERS.iter().any(|start| lower.starts_with(start))
}

/// An index's row, and after it as prose those of its cells that disclose something.
fn with_disclosures_apart(row: Block) -> Vec<Block> {
    let cells: Vec<&str> = row.text.split(BAR).collect();
    // The cell after a disclosure's title answers it, with or without a full stop.
    let answers = |at: usize| at + 1 == cells.len() && word_count(&cells[..at].join(" ")) > 2;
    let (prose, entry): (Vec<_>, Vec<_>) =
        (cells.iter().copied().enumerate()).partition(|&(at, cell)| {
            at > 0 && (is_disclosure(cell) || (answers(at) && is_clause(cell)))
        });
    let entry = entry.into_iter().map(|(_, cell)| cell).collect::<Vec<_>>().join(BAR);
    let prose = prose.into_iter().map(|(_, cell)| (Kind::Prose, cell.to_owned()));
    let block = |(kind, text)| Block {
        kind,
        text,
        left: None,
        headed: None,
        ends_full: false,
        ..row.clone()
    };
    [(Kind::Contents, entry)].into_iter().chain(prose).map(block).collect()
}

fn is_sentence(block: &Block) -> bool {
    let (words, text) = (word_count(&block.text), &block.text);
    has_stop(text) && if page_of(text).is_some() { words > LONGEST_ENTRY } else { words >= 8 }
}

fn leads_to_page(block: &Block) -> bool {
    let after =
        block.text.rsplit_once(LEADER).map(|(_, after)| after.trim_start_matches([' ', '|']));
    after.and_then(page_number).is_some_and(|page| page < 1000) && !has_data(block)
}

/// As in an index at the back of a book: "water, 12, 40" or "water … 12".
fn is_keyword(line: &str) -> bool {
    let last = line.rsplit_once(", ").and_then(|(_, pages)| pages.rsplit(['-', '–']).next());
    line.contains(LEADER) || last.and_then(page_number).is_some_and(|page| page < 1000)
}

/// Short entries with page numbers that rise, or that stand under the title of a contents page.
fn mark_contents(blocks: &mut [Block]) {
    let is_title = |block: &Block| {
        block.kind == Kind::Heading
            && TITLES.contains(&block.text.replace('\n', " ").to_lowercase().as_str())
    };
    let entries = |(at, block): (usize, &Block)| {
        let parts = match block.in_table {
            true => vec![&*block.text],
            false => block.text.lines().collect(),
        };
        let pages = parts.into_iter().filter_map(page_of).filter(|_| !has_data(block));
        pages.map(|page| (at, page)).collect::<Vec<_>>()
    };
    let listed = blocks.iter().enumerate().filter(|(_, block)| !is_sentence(block));
    let entries: Vec<(usize, u32)> =
        listed.filter(|(_, b)| b.kind != Kind::Footnote).flat_map(entries).collect();
    let ([(first, lowest), .., (last, highest)], title) =
        (&entries[..], blocks.iter().position(is_title))
    else {
        return;
    };
    let rises = entries.windows(2).filter(|pair| pair[0].1 <= pair[1].1).count();
    // Numbered steps and chart axes rise too, but evenly.
    let mut steps: Vec<u32> =
        entries.windows(2).map(|pair| pair[1].1.abs_diff(pair[0].1)).collect();
    steps.sort_unstable();
    steps.dedup();
    let worded = entries.iter().filter(|(at, _)| has_letters(&blocks[*at].text)).count();
    let is_list = worded >= FEWEST_ENTRIES
        && 5 * rises >= 4 * (entries.len() - 1)
        && lowest < highest
        && (steps.len() >= 3 || (steps == [0, 1] && worded >= 3 * FEWEST_ENTRIES))
        && 3 * entries.len() > last - first
        && 2 * entries.len() > blocks.len().min(2 * FEWEST_ENTRIES + 4);
    let range = match title {
        Some(_) if entries.len() >= 3 => 0..blocks.len(),
        _ if is_list => *first..last + 1,
        _ => return,
    };
    for block in blocks[range].iter_mut().filter(|block| !is_sentence(block)) {
        block.kind = Kind::Contents;
    }
}

/// The page that an entry points to, from its end or else its start.
fn page_of(entry: &str) -> Option<u32> {
    let mut words = entry.split([' ', '\n', '|']).filter(|word| !word.is_empty());
    let (last, first) = (words.next_back()?, words.next());
    let last = last.trim_start_matches(['p', 'P', '.']);
    let page = |word: &str| page_number(word).filter(|page| (1..1000).contains(page));
    page(last).or_else(|| page(first?.trim_end_matches('.')))
}

fn names_an_index(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    let words: Vec<&str> = heading.split(|c: char| !c.is_alphabetic()).collect();
    words.iter().any(|word| matches!(*word, "index" | "indices" | "indexes"))
        && words.iter().any(|word| STANDARDS.contains(word))
}

/// As GRI's "305-1" and "GRI 2-7", ESRS's "E1-6" and SASB's "HC-BP-240a.1".
fn starts_with_disclosure(text: &str) -> bool {
    let text = text.trim_start_matches("GRI").trim_start_matches("ESRS").trim_start();
    let code = text.split([' ', '\n', ':']).next().unwrap_or_default();
    let is_number = |part: &str, digits| part.len() <= digits && part.parse::<u32>().is_ok();
    match code.split('-').collect::<Vec<_>>()[..] {
        [standard, item] => {
            let is_standard =
                matches!(standard.as_bytes(), [b'2' | b'3'] | [b'E' | b'S' | b'G', _])
                    || (standard.len() == 3 && is_number(standard, 3));
            is_standard && is_number(item, 2)
        }
        [sector, industry, item] => sector.len() == 2 && industry.len() == 2 && item.contains('.'),
        _ => false,
    }
}

/// Whether a row reports figures, which an index does not: it has at most a page's number.
fn has_data(block: &Block) -> bool {
    let cells =
        block.text.split(BAR).skip(1).filter(|cell| {
            is_figure(cell) && (cell.contains(char::is_numeric) || !has_letters(cell))
        });
    let figures: Vec<&str> = cells.filter(|cell| !starts_with_disclosure(cell)).collect();
    let is_amount = |cell: &&str| {
        cell.contains(['%', '$', '€', '£'])
            || cell
                .as_bytes()
                .windows(3)
                .any(|three| matches!(three, [b'0'..=b'9', b'.' | b',', b'0'..=b'9']))
    };
    figures.len() >= 3 || figures.iter().any(is_amount)
}
