//! Scans: Tesseract finds the words and their places, and the PDF reader's layout does the rest.

mod hocr;
mod picture;
mod tesseract;

pub use hocr::Scan;
pub use picture::read_picture;
pub use tesseract::{Image, Tesseract};

use goalsum_base::{Error, Result};

/// The most pixels of a page: A3 at 600 dpi has 70 million.
pub const MAX_PIXELS: u64 = 80_000_000;
/// The most pages of one file that go through OCR, at some seconds each.
pub const MAX_PAGES: usize = 500;

pub fn check_count(pages: usize) -> Result<()> {
    match pages <= MAX_PAGES {
        true => Ok(()),
        false => Err(Error::limit(format_args!(
            "the file has {pages} scanned pages, more than the limit of {MAX_PAGES}; choose some of them"
        ))),
    }
}
