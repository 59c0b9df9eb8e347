//! A PDF's bytes into units in reading order.
//!
//! hayro parses the file and says where each glyph is drawn; the rest is ours, a stage a file:
//! `glyphs` and `shapes`, `words`, `lines`, `margins`, `tables` and `rows`, `paragraphs`, `order`,
//! `contents`, `flow`, `hyphens`. `file` runs the stages, and `child` keeps them in a process of
//! their own. Distances in text are in ems, multiples of the type size, so that they hold at any
//! scale.

mod area;
mod child;
mod contents;
mod file;
mod flow;
mod glyphs;
mod hyphens;
mod lines;
mod margins;
mod numbering;
mod order;
mod paragraphs;
mod rows;
mod shapes;
mod tables;
#[cfg(test)]
mod tests;
mod warnings;
mod wording;
mod words;

pub use child::{SUBCOMMAND, read, serve_parent};

/// The largest PDF that is read.
pub const MAX_BYTES: usize = 200_000_000;
/// The most pages that a PDF may have.
pub const MAX_PAGES: u32 = 5_000;

/// Whether a file that starts so is a PDF. Viewers allow a kilobyte of anything before the mark.
pub fn is_pdf(head: &[u8]) -> bool {
    head[..head.len().min(1024)].windows(5).any(|bytes| bytes == b"%PDF-")
}
