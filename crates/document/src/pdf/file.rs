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
use super::{MAX_BYTES, MAX_PAGES, is_pdf, metadata, scans};
use crate::{Document, Job, Pages};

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

/// Reads the chosen pages in this process. The pages of a portfolio's files follow its cover's.
pub fn extract(bytes: Vec<u8>, job: Job) -> Result<Document> {
    let (mut files, mut warnings) = (vec![open(bytes)?], Vec::new());
    let mut members = Vec::new();
    for (name, bytes) in metadata::members(&files[0]) {
        match bytes.ok_or_else(damaged).and_then(open) {
            Ok(member) => members.push(member),
            Err(cause) => warnings.push(format!("{name} in the portfolio is not read: {cause}")),
        }
    }
    files.extend(members);
    let pages = page_count(&files, job.pages)?;
    let (mut flaws, mut first) = (Flaws::default(), 1);
    let mut document = Document { pages, ..Document::default() };
    for pdf in &files {
        let part = read_pages(pdf, first, job, &mut flaws)?;
        warnings.extend(part.warnings);
        first += pdf.pages().len() as u32;
        document.units.extend(part.units);
        document.left_out.extend(part.left_out);
        (document.title, document.year) =
            (document.title.or(part.title), document.year.or(part.year));
    }
    metadata::describe(&files[0], &mut document);
    if document.units.is_empty() {
        check_readable(&flaws, job.pages)?;
    }
    Ok(Document { warnings: [flaws.warnings(), warnings].concat(), ..document })
}

/// Names the cause for which the chosen pages gave no text, unless they truly have none.
fn check_readable(flaws: &Flaws, chosen: &Pages) -> Result<()> {
    let pages = if *chosen == Pages::default() { "the PDF has" } else { "those pages have" };
    Err(match flaws.unread() {
        _ if flaws.has(&Flaw::Damaged) => damaged(),
        _ if flaws.has(&Flaw::Undecodable) => Error::input(
            "the PDF's fonts name no characters, so only OCR can read it, which needs Tesseract",
        ),
        Some(cause) => cause.within(format_args!("{pages} no text layer")),
        None if flaws.has(&Flaw::NoText) => {
            Error::input(format_args!("{pages} no text layer, and no print for OCR to read"))
        }
        None => return Ok(()),
    })
}

/// Reads one file, whose first page has this number.
fn read_pages(pdf: &Pdf, first: u32, job: Job, flaws: &mut Flaws) -> Result<Document> {
    let (mut painter, mut layout, chosen) = (Painter::default(), Layout::default(), job.pages);
    let mut note = |flaw: Option<Flaw>, page| {
        flaw.filter(|_| chosen.contains(page)).into_iter().for_each(|it| flaws.note(it, page));
    };
    let (mut textless, mut drawings, mut pictured) = (Vec::new(), Vec::new(), Vec::new());
    for (number, page) in (first..).zip(pdf.pages().iter()) {
        // Pages near the chosen ones show what the running headers are, and end their sentences.
        let mut near = number.saturating_sub(NEIGHBOURS)..=number + NEIGHBOURS;
        if number > 1 && !near.any(|number| chosen.contains(number)) {
            continue;
        }
        let drawing = catch_unwind(AssertUnwindSafe(|| painter.draw(page))).ok().flatten();
        let flaw = drawing.as_ref().map_or(Some(Flaw::Damaged), flaw_of);
        let drawing = drawing.unwrap_or_default();
        let has_no_text =
            matches!(flaw, Some(Flaw::NoText | Flaw::Undecodable)) || scans::is_picture(&drawing);
        if has_no_text && chosen.is_beside(number) {
            textless.push((number, page));
            drawings.push((drawing, flaw));
        } else {
            note(flaw, number);
            pictured.extend(drawing.is_pictured.then_some(number));
            layout.add_drawing(number, drawing);
        }
        (job.heartbeat)();
    }
    let beside = (first..).zip(pdf.pages().iter()).filter(|(number, _)| chosen.is_beside(*number));
    let (mut scans, warning) = scans::read(&textless, 2 * textless.len() < beside.count(), job)?;
    for ((number, _), (drawing, flaw)) in textless.into_iter().zip(drawings) {
        match scans.remove(&number) {
            Some(Ok(scan)) if scan.has_text() => {
                note(Some(Flaw::Scanned), number);
                scan.add_to(&mut layout);
            }
            scan => {
                let unread = scan.filter(|scan| scan.is_err() && flaw != Some(Flaw::Undecodable));
                let flaw = unread.as_ref().map(Flaw::of_scan).or(flaw);
                pictured.extend(flaw.is_none().then_some(number));
                note(flaw, number);
                layout.add_drawing(number, drawing);
            }
        }
    }
    let (mut document, labels) = (layout.finish(chosen, job.heartbeat), Labels::of(pdf));
    let mut written = BTreeSet::new();
    for page in document.units.iter_mut().filter_map(|unit| unit.page.as_mut()) {
        page.printed = page.printed.take().or_else(|| labels.get(page.number + 1 - first));
        written.insert(page.number);
    }
    // A picture that was given a running header still has no text of its own.
    for page in pictured.into_iter().filter(|page| !written.contains(page)) {
        note(Some(Flaw::NoText), page);
    }
    Ok(Document { warnings: Vec::from_iter(warning), ..document })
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
