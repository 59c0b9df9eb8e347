//! A PDF's bytes into units in reading order.
//!
//! hayro parses the file and says where each glyph is drawn; the rest is ours, a stage a file.
//! `file` opens it, and `scans` has OCR read the pages that have no text. `canvas` takes down what a page
//! shows, and `placed` does so for other formats. `layout` then runs `words`, `lines`, `margins`,
//! `tables`, `paragraphs`, `order`, `contents`, `flow` and `hyphens`. A stage that drops text says
//! so in its [`Dropped`]. Distances in text are in ems, multiples of the type size, so that they
//! hold at any scale.

mod annotations;
mod area;
mod backdrop;
mod canvas;
mod characters;
mod contents;
mod file;
mod flow;
mod glyphs;
mod gutters;
mod headings;
mod hyphens;
mod layout;
mod lines;
mod list_marks;
mod margins;
mod metadata;
mod numbering;
mod order;
mod ornaments;
mod overprints;
mod paragraphs;
mod placed;
mod raised;
mod raster;
mod rows;
mod running;
mod scans;
mod shapes;
mod spans;
mod tables;
#[cfg(test)]
mod tests;
mod visibility;
mod warnings;
pub(crate) mod wording;
mod words;

pub(crate) use {
    area::Area,
    characters::push_plain,
    file::{check, extract},
    layout::Layout,
    placed::{Piece, PlacedPage},
    raised::reading as raised_reading,
    visibility::upright,
    warnings::{Flaw, Flaws},
};

/// What a stage leaves out of a page, and why.
type Dropped = Vec<(crate::Reason, String)>;

/// The largest PDF that is read.
pub const MAX_BYTES: usize = 200_000_000;
/// The most pages that a PDF may have.
pub const MAX_PAGES: u32 = 5_000;

/// Whether a file that starts so is a PDF. Viewers allow a kilobyte of anything before the mark.
pub fn is_pdf(head: &[u8]) -> bool {
    head[..head.len().min(1024)].windows(5).any(|bytes| bytes == b"%PDF-")
}
