//! Opens a PDF, names what is wrong with it, and hands its pages to the layout.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use goalsum_base::{Error, Result};
use hayro_syntax::{DecryptionError, LoadPdfError, Pdf};

use super::canvas::Painter;
use super::glyphs::{Drawing, UNKNOWN};
use super::layout::Layout;
use super::margins::NEIGHBOURS;
use super::numbering::Labels;
use super::warnings::{Flaw, Flaws};
use super::{MAX_BYTES, MAX_PAGES, is_pdf, metadata};
use crate::{Document, Pages};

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

/// Reads the chosen pages in this process, calling `on_page` to show that it is getting on. The
/// pages of a portfolio's files follow those of its cover.
pub fn extract(bytes: Vec<u8>, chosen: &Pages, mut on_page: impl FnMut()) -> Result<Document> {
    let (mut files, mut warnings) = (vec![open(bytes)?], Vec::new());
    let mut members = Vec::new();
    for (name, bytes) in metadata::members(&files[0]) {
        match bytes.ok_or_else(damaged).and_then(open) {
            Ok(member) => members.push(member),
            Err(cause) => warnings.push(format!("{name} in the portfolio is not read: {cause}")),
        }
    }
    files.extend(members);
    let pages = page_count(&files, chosen)?;
    let (mut flaws, mut first) = (Flaws::default(), 1);
    let mut document = Document { pages, ..Document::default() };
    for pdf in &files {
        let part = read_pages(pdf, first, chosen, &mut flaws, &mut on_page);
        first += pdf.pages().len() as u32;
        document.units.extend(part.units);
        document.left_out.extend(part.left_out);
        (document.title, document.year) =
            (document.title.or(part.title), document.year.or(part.year));
    }
    metadata::describe(&files[0], &mut document);
    match () {
        _ if !document.units.is_empty() => {}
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
    Ok(Document { warnings: [flaws.warnings(), warnings].concat(), ..document })
}

/// Reads one file, whose first page has this number.
fn read_pages(
    pdf: &Pdf,
    first: u32,
    chosen: &Pages,
    flaws: &mut Flaws,
    mut on_page: impl FnMut(),
) -> Document {
    let (mut painter, mut layout, mut pictured) =
        (Painter::default(), Layout::default(), Vec::new());
    for (number, page) in (first..).zip(pdf.pages().iter()) {
        // Pages near the chosen ones show what the running headers are, and end their sentences.
        let mut near = number.saturating_sub(NEIGHBOURS)..=number + NEIGHBOURS;
        if number > 1 && !near.any(|number| chosen.contains(number)) {
            continue;
        }
        let drawing = catch_unwind(AssertUnwindSafe(|| painter.draw(page))).ok().flatten();
        if chosen.contains(number) {
            let flaw = drawing.as_ref().map_or(Some(Flaw::Damaged), flaw_of);
            flaw.inspect(|&flaw| flaws.note(flaw, number));
            pictured.extend(drawing.as_ref().is_some_and(|it| it.is_pictured).then_some(number));
        }
        layout.add_drawing(number, drawing.unwrap_or_default());
        on_page();
    }
    let (mut document, labels) = (layout.finish(chosen, on_page), Labels::of(pdf));
    let mut written = BTreeSet::new();
    for page in document.units.iter_mut().filter_map(|unit| unit.page.as_mut()) {
        page.printed = page.printed.take().or_else(|| labels.get(page.number + 1 - first));
        written.insert(page.number);
    }
    // A scan that was given a running header still has no text of its own.
    for page in pictured.into_iter().filter(|page| !written.contains(page)) {
        flaws.note(Flaw::NoText, page);
    }
    document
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

fn page_count(files: &[Pdf], chosen: &Pages) -> Result<u32> {
    match u32::try_from(files.iter().map(|pdf| pdf.pages().len()).sum::<usize>())
        .unwrap_or(u32::MAX)
    {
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
        _ if drawing.is_incomplete => Some(Flaw::Incomplete),
        _ if unknown > 20 && 5 * unknown > letters => Some(Flaw::Undecodable),
        0 if drawing.layers.is_empty() && drawing.slanted.is_empty() => Some(Flaw::NoText),
        _ => None,
    }
}
