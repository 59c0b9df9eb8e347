//! Takes pages through the stages, from glyphs to units, and accounts for what is in none.

use std::collections::BTreeMap;

use super::flow::{Passage, Placed, passages};
use super::glyphs::Drawing;
use super::hyphens::Spelling;
use super::lines::lines;
use super::margins::{self, Sheet};
use super::paragraphs::{Block, Style, paragraphs};
use super::placed::PlacedPage;
use super::wording::{has_letters, word_count};
use super::{contents, order, tables};
use crate::{Document, Kind, LeftOut, Page, Pages, Reason, Unit, sentences, title};

/// The pages of one document.
#[derive(Default)]
pub struct Layout {
    sheets: Vec<Sheet>,
    /// Each piece of slanted text, with its page and size.
    slanted: Vec<(u32, String, f32)>,
    left_out: Vec<LeftOut>,
}

impl Layout {
    pub fn add(&mut self, page: &PlacedPage) {
        self.add_drawing(page.number, page.drawing());
    }

    pub fn leave_out(&mut self, page: u32, reason: Reason, text: String) {
        self.left_out.push(LeftOut { page, reason, text });
    }

    pub(super) fn add_drawing(&mut self, page: u32, drawing: Drawing) {
        let Drawing { layers, slanted, dropped, .. } = drawing;
        self.left_out.extend(dropped.into_iter().map(|(reason, text)| LeftOut {
            page,
            reason,
            text,
        }));
        self.slanted.extend(slanted.into_iter().map(|(text, size)| (page, text, size)));
        for layer in layers {
            let (width, height, rules) = (layer.width, layer.height, layer.rules);
            let (printed, asides, mut dropped) = Default::default();
            let lines = lines(layer.glyphs, &layer.walls, &layer.dots, &mut dropped);
            self.sheets.push(Sheet { page, width, height, lines, rules, printed, asides, dropped });
        }
    }

    /// The units that start on the chosen pages, what those leave out, and what the cover says.
    pub fn finish(self, chosen: &Pages, mut on_page: impl FnMut()) -> Document {
        let Self { mut sheets, slanted, mut left_out } = self;
        sheets.sort_by_key(|sheet| sheet.page);
        let mut leave_out = |page, reason, text| left_out.push(LeftOut { page, reason, text });
        let body = Style::of(sheets.iter().flat_map(|sheet| &sheet.lines));
        let cover = sheets.first().filter(|sheet| sheet.page == 1);
        let (title, year) = cover.map(|sheet| read_cover(sheet, body)).unwrap_or_default();
        margins::strip(&mut sheets, body);

        let (mut blocks, mut marker) = (Vec::<Placed>::new(), contents::Marker::default());
        let (mut printed, mut labels) = (BTreeMap::new(), Vec::new());
        for sheet in sheets {
            let fold = sheet.fold();
            let Sheet { page, mut lines, rules, .. } = sheet;
            let mut found = tables::take_rows(&mut lines, &rules, body);
            found.extend(paragraphs(lines, body));
            let marks = found.iter_mut().filter_map(|block| block.list_mark.take());
            let dropped = sheet.dropped.into_iter().chain(marks.map(|it| (Reason::ListMark, it)));
            dropped.for_each(|(reason, text)| leave_out(page, reason, text));
            let mut found = order::ordered(found, fold, body.size);
            marker.mark(&mut found);
            blocks.extend(found.into_iter().map(|block| (page, block)));
            labels.extend(sheet.asides.into_iter().map(|line| (page, line.text)));
            if let Some(number) = sheet.printed {
                printed.entry(page).or_insert(number);
            }
            on_page();
        }
        let mut repeats = BTreeMap::<&str, usize>::new();
        slanted.iter().for_each(|(_, text, _)| *repeats.entry(text).or_default() += 1);
        for (page, text, size) in &slanted {
            match is_stamp(text, *size, body) || repeats[text.as_str()] > 2 {
                true => leave_out(*page, Reason::Slanted, text.clone()),
                false => labels.push((*page, text.clone())),
            }
        }

        let spelling = Spelling::of(blocks.iter().map(|(_, block)| &*block.text));
        let flowing = passages(&blocks).into_iter().flat_map(|passage| split(passage, &spelling));
        let mut units = Vec::new();
        for (number, unit) in with_labels(flowing, labels) {
            if !has_letters(&unit.text) && unit.kind != Kind::TableRow {
                leave_out(number, Reason::LoneFigure, unit.text);
            } else if chosen.contains(number) {
                let page = Some(Page { number, printed: printed.get(&number).cloned() });
                units.push(Unit { page, ..unit });
            }
        }
        left_out.retain(|it| chosen.contains(it.page) && !it.text.is_empty());
        left_out.sort_by_key(|it| it.page);
        Document { units, title, year, left_out, ..Document::default() }
    }
}

/// Whether slanted text is a watermark or part of a curve, and no slogan or chart's label.
fn is_stamp(text: &str, size: f32, body: Style) -> bool {
    word_count(text) <= 3
        && (size > 1.5 * body.size || text.chars().filter(|c| c.is_lowercase()).count() < 2)
}

/// The words in a first page's largest type, if that stands out, and the year in its largest.
fn read_cover(sheet: &Sheet, body: Style) -> (Option<String>, Option<u16>) {
    let mut blocks: Vec<Block> = paragraphs(sheet.lines.clone(), body);
    blocks.retain(|block| block.style.size > 1.25 * body.size);
    blocks.sort_by(|a, b| b.style.size.total_cmp(&a.style.size));
    let mut worded = blocks.iter().filter(|block| has_letters(&block.text));
    let title = worded.next().and_then(|first| {
        let (mut text, mut last) = (first.text.clone(), first);
        for next in worded.take_while(|next| next.style.size > 0.9 * first.style.size) {
            if (0.0..next.style.size).contains(&(next.area.top - last.area.bottom)) {
                (text, last) = (format!("{text} {}", next.text), next);
            }
        }
        title::stated(&text)
    });
    (title, blocks.iter().find_map(|block| title::year_in(&block.text)))
}

/// A passage's units, each with the page that it starts on.
fn split(passage: Passage, spelling: &Spelling) -> Vec<(u32, Unit)> {
    let (mut text, mut starts) = (String::new(), Vec::new());
    for (page, part) in &passage.parts {
        starts.push((text.len(), *page));
        spelling.append(&mut text, part);
    }
    let page_at = |at| starts[starts.partition_point(|&(start, _)| start <= at) - 1].1;
    if passage.kind.is_running_text() {
        let unit = |text| Unit::new(text, passage.kind, None);
        return sentences(&text)
            .into_iter()
            .map(|it| (page_at(it.span.start), unit(it.text)))
            .collect();
    }
    let headed = passage.headed.map(|lines| {
        let mut text = String::new();
        spelling.append(&mut text, &lines);
        text
    });
    vec![(page_at(0), Unit { headed, ..Unit::new(text, passage.kind, None) })]
}

/// Puts each page's labels ahead of the first unit that starts on it.
fn with_labels(
    units: impl Iterator<Item = (u32, Unit)>,
    mut labels: Vec<(u32, String)>,
) -> Vec<(u32, Unit)> {
    labels.sort_by_key(|(page, _)| *page);
    let labels = labels.into_iter().map(|(page, text)| (page, Unit::new(text, Kind::Label, None)));
    let (mut labels, mut all) = (labels.peekable(), Vec::new());
    for (page, unit) in units {
        all.extend(std::iter::from_fn(|| labels.next_if(|(on, _)| *on <= page)));
        all.push((page, unit));
    }
    all.extend(labels);
    all
}
