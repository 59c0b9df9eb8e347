//! HTML and XHTML, with or without inline XBRL: the text that a browser would show.
//!
//! `tokens` and `tree` give elements, `css` and `cascade` their styles, and `context` what those
//! mean for their text. `reader` sends flowing text to [`crate::blocks`]. Many ESEF filings are
//! converted PDFs, with a positioned box for each line: those go through `frame`, `setter`, `sheets`
//! and `fitting` to the PDF reader's layout. Nothing is fetched, and no script is run.

mod cascade;
mod context;
mod css;
mod fitting;
mod frame;
mod reader;
mod setter;
mod sheets;
mod source;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;

pub use source::{HEAD_BYTES, is_ours};

use goalsum_base::{Error, Result};

use crate::blocks::{describe, this_year};
use crate::{Document, Job, Pages, Unit};
use reader::Reader;
use source::Source;

/// A web page positions a few things too. With this many lines, a part of it is a converted PDF.
const MANY_LINES: usize = 200;

/// `stylesheet` gives the file that a `link` names, if it is at hand.
pub fn read(
    bytes: Vec<u8>,
    stylesheet: &mut dyn FnMut(&str) -> Option<Vec<u8>>,
    job: Job,
) -> Result<Document> {
    let Source { text, is_xml, sheet, title } = Source::read(bytes, stylesheet, job)?;
    let walk = |heeds_positions| {
        let mut reader = Reader::new(&sheet, heeds_positions);
        tree::walk(text.as_bytes(), is_xml, &mut reader, job.heartbeat);
        reader.end();
        (reader.blocks, reader.sheets, reader.flowing_bytes)
    };
    let (mut blocks, mut sheets, flowing_bytes) = walk(true);
    if (1..MANY_LINES).contains(&sheets.line_count) && sheets.bytes < flowing_bytes {
        (blocks, sheets, _) = walk(false);
    }
    drop((text, sheet));

    let mut document = blocks.finish();
    if sheets.line_count > 0 {
        let placed = sheets.layout.finish(&Pages::default(), job.heartbeat);
        document = Document { pages: sheets.number, ..merged(placed, document) };
    }
    if sheets.line_count == 0 || !sheets.has_pages {
        document.pages = 0;
        document.units.iter_mut().for_each(|unit| unit.page = None);
        document.left_out.iter_mut().for_each(|left_out| left_out.page = 0);
    }
    if !document.units.is_empty() {
        describe(&mut document, &title, this_year());
    }
    Ok(document)
}

/// Refuses a whole report that shows no text. One of its files may have none, as a cover does.
pub fn with_text(document: Document) -> Result<Document> {
    if document.units.is_empty() {
        return Err(Error::input(
            "the page shows no text; if scripts or pictures hold it, print it to a PDF in a browser",
        ));
    }
    Ok(document)
}

/// A page's flowing text follows its positioned text.
fn merged(mut placed: Document, mut flowing: Document) -> Document {
    placed.left_out.append(&mut flowing.left_out);
    placed.left_out.sort_by_key(|left_out| left_out.page);
    if !flowing.units.is_empty() {
        placed.units.append(&mut flowing.units);
        placed.units.sort_by_key(|unit: &Unit| unit.page.as_ref().map(|page| page.number));
    }
    placed
}
