//! What a reader is asked for.

use crate::{Document, Pages};
use goalsum_base::{Error, Result};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub pages: &'a Pages,
    /// How many scanned pages may go through OCR at once.
    pub cores: usize,
    /// Called every so often, to show that the reader has not hung.
    pub heartbeat: &'a (dyn Fn() + Sync),
}

impl<'a> Job<'a> {
    /// On one core, with nobody watching.
    pub fn new(pages: &'a Pages) -> Self {
        Self { pages, cores: 1, heartbeat: &|| {} }
    }

    /// Fails if a file of this many pages has none of the chosen ones.
    pub fn check_pages(&self, count: u32) -> Result<()> {
        match count == 0 || self.pages.count_of(count) > 0 {
            true => Ok(()),
            false => Err(Error::input(format_args!(
                "no page {} in the file: its last page is {count}",
                self.pages
            ))),
        }
    }

    /// What a document has on the chosen pages.
    pub fn cut(&self, mut document: Document) -> Result<Document> {
        self.check_pages(document.pages)?;
        if document.pages > 0 && *self.pages != Pages::default() {
            let is_chosen = |page: u32| self.pages.contains(page);
            document.units.retain(|unit| unit.page.as_ref().is_some_and(|it| is_chosen(it.number)));
            document.left_out.retain(|it| is_chosen(it.page));
        }
        Ok(document)
    }
}
