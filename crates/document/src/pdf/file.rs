//! Opens a PDF, names what is wrong with it, and takes its pages through the stages.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use goalsum_base::{Error, Result};
use hayro_syntax::{DecryptionError, LoadPdfError, Pdf};

use super::flow::{Passage, Placed, passages};
use super::glyphs::{Drawing, Painter, UNKNOWN};
use super::hyphens::Spelling;
use super::margins::{self, NEIGHBOURS, Sheet};
use super::numbering::Labels;
use super::paragraphs::{Style, paragraphs};
use super::warnings::{Flaw, Flaws};
use super::wording::has_letters;
use super::{MAX_BYTES, MAX_PAGES, contents, is_pdf, lines, order, tables};
use crate::{Document, Kind, Page, Pages, Unit, sentences};

/// Refuses what can be refused without parsing it.
pub fn check(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_BYTES {
        let limit = MAX_BYTES / 1_000_000;
        return Err(Error::limit(format_args!("the PDF is larger than the limit of {limit} MB")));
    }
    if !is_pdf(bytes) {
        return Err(Error::input("not a PDF: it does not start with %PDF-"));
    }
    // The library would make what it could of half a file, and the loss would go unnoticed.
    let last = |mark: &[u8]| bytes.windows(mark.len()).rposition(|window| window == mark);
    match last(b"startxref") {
        Some(end) if !bytes[end..].windows(4).any(|window| window == b" obj") => Ok(()),
        _ => Err(Error::input("the PDF is cut off: its end is missing; download or copy it again")),
    }
}

/// Reads the chosen pages in this process, calling `on_page` to show that it is getting on.
pub fn extract(bytes: Vec<u8>, chosen: &Pages, mut on_page: impl FnMut()) -> Result<Document> {
    let pdf = open(bytes)?;
    let count = page_count(&pdf, chosen)?;
    let (mut painter, mut sheets, mut flaws) = (Painter::default(), Vec::new(), Flaws::default());
    let mut pictured = Vec::new();
    for (number, page) in (1_u32..).zip(pdf.pages().iter()) {
        // Pages near the chosen ones show what the running headers are, and end their sentences.
        if !(number.saturating_sub(NEIGHBOURS)..=number + NEIGHBOURS).any(|n| chosen.contains(n)) {
            continue;
        }
        let drawing = catch_unwind(AssertUnwindSafe(|| painter.draw(page))).ok().flatten();
        let (flaw, is_pictured) = match &drawing {
            Some(drawing) => (flaw_of(drawing), drawing.is_pictured),
            None => (Some(Flaw::Damaged), false),
        };
        if chosen.contains(number) {
            flaw.inspect(|&flaw| flaws.note(flaw, number));
            pictured.extend(is_pictured.then_some(number));
        }
        for layer in drawing.into_iter().flat_map(|drawing| drawing.layers) {
            let (lines, width, height) = (lines::lines(&layer), layer.width, layer.height);
            sheets.push(Sheet {
                page: number,
                width,
                height,
                lines,
                rules: layer.rules,
                printed: None,
            });
        }
        on_page();
    }
    let body = Style::of(sheets.iter().flat_map(|sheet| &sheet.lines));
    margins::strip(&mut sheets, body);
    // A scan that was given a running header still has no text of its own.
    let written: BTreeSet<u32> =
        sheets.iter().filter(|sheet| !sheet.lines.is_empty()).map(|sheet| sheet.page).collect();
    for page in pictured.into_iter().filter(|page| !written.contains(page)) {
        flaws.note(Flaw::NoText, page);
    }
    let labels = Labels::of(&pdf);
    let printed: BTreeMap<u32, String> = sheets
        .iter()
        .rev()
        .filter_map(|sheet| Some((sheet.page, sheet.printed.clone()?)))
        .collect();
    let page = |number| Page {
        number,
        printed: printed.get(&number).cloned().or_else(|| labels.get(number)),
    };

    let blocks = lay_out(sheets, body, on_page);
    let spelling = Spelling::of(blocks.iter().map(|(_, block)| &*block.text));
    let units: Vec<Unit> = (passages(&blocks).iter())
        .flat_map(|passage| {
            split(passage, &spelling).map(|(number, text)| (number, text, passage.kind))
        })
        .filter(|(number, text, kind)| {
            chosen.contains(*number) && (has_letters(text) || *kind == Kind::TableRow)
        })
        .map(|(number, text, kind)| Unit { text, kind, page: Some(page(number)) })
        .collect();
    match () {
        _ if !units.is_empty() => {}
        _ if flaws.has(Flaw::Damaged) => return Err(damaged()),
        _ if flaws.has(Flaw::Undecodable) => {
            return Err(Error::input(
                "the PDF's fonts name no characters, so its text cannot be read; run OCR on it first",
            ));
        }
        _ if flaws.has(Flaw::NoText) => {
            let pages =
                if *chosen == Pages::default() { "the PDF has" } else { "those pages have" };
            return Err(Error::input(format_args!(
                "{pages} no text layer, only scanned images or pictures; run OCR on it first"
            )));
        }
        _ => {}
    }
    Ok(Document { units, pages: count, warnings: flaws.warnings() })
}

fn damaged() -> Error {
    Error::input("the PDF is damaged: its pages cannot be read")
}

fn open(bytes: Vec<u8>) -> Result<Pdf> {
    check(&bytes)?;
    Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            Error::input("the PDF needs a password; save a copy without one")
        }
        LoadPdfError::Decryption(_) => {
            Error::input("the PDF is encrypted in a way that is not supported; save a plain copy")
        }
        LoadPdfError::Invalid => damaged(),
    })
}

fn page_count(pdf: &Pdf, chosen: &Pages) -> Result<u32> {
    match u32::try_from(pdf.pages().len()).unwrap_or(u32::MAX) {
        0 => Err(damaged()),
        count if count > MAX_PAGES => Err(Error::limit(format_args!(
            "the PDF has {count} pages, more than the limit of {MAX_PAGES}"
        ))),
        count if !(1..=count).any(|number| chosen.contains(number)) => {
            Err(Error::input(format_args!("no page {chosen} in the PDF: its last page is {count}")))
        }
        count => Ok(count),
    }
}

fn flaw_of(drawing: &Drawing) -> Option<Flaw> {
    let glyphs = || drawing.layers.iter().flat_map(|layer| &layer.glyphs);
    let unknown = glyphs().filter(|glyph| glyph.character == UNKNOWN).count();
    let letters = glyphs().filter(|glyph| glyph.character.is_alphabetic()).count();
    match letters {
        _ if unknown > 20 && 5 * unknown > letters => Some(Flaw::Undecodable),
        0 if drawing.layers.is_empty() => Some(Flaw::NoText),
        _ => None,
    }
}

/// Every sheet's blocks, in reading order.
fn lay_out(sheets: Vec<Sheet>, body: Style, mut on_page: impl FnMut()) -> Vec<Placed> {
    let (mut placed, mut marker) = (Vec::new(), contents::Marker::default());
    for sheet in sheets {
        let fold = sheet.fold();
        let Sheet { page, mut lines, rules, .. } = sheet;
        let mut blocks = tables::take_rows(&mut lines, &rules, body);
        blocks.extend(paragraphs(lines, body));
        let mut blocks = order::ordered(blocks, fold, body.size);
        marker.mark(&mut blocks);
        placed.extend(blocks.into_iter().map(|block| (page, block)));
        on_page();
    }
    placed
}

/// A passage's units, each with the page that it starts on.
fn split(passage: &Passage, spelling: &Spelling) -> impl Iterator<Item = (u32, String)> + use<> {
    let (mut text, mut starts) = (String::new(), Vec::new());
    for (page, part) in &passage.parts {
        starts.push((text.len(), *page));
        spelling.append(&mut text, part);
    }
    let units = match passage.kind {
        Kind::Prose | Kind::Bullet | Kind::Footnote => {
            sentences(&text).into_iter().map(|found| (found.span.start, found.text)).collect()
        }
        _ => vec![(0, text)],
    };
    units.into_iter().map(move |(at, text)| {
        (starts[starts.partition_point(|&(start, _)| start <= at) - 1].1, text)
    })
}
