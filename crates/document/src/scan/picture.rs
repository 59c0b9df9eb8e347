//! A PNG, JPEG or TIFF file as a scanned document. Only Tesseract decodes its pixels.

use std::io::Cursor;
use std::sync::Arc;

use goalsum_base::{Error, Result};
use imagesize::ImageType;

use super::{Image, MAX_PIXELS, Tesseract, check_count};
use crate::blocks::{describe, this_year};
use crate::pdf::{self, Flaw, Flaws, Layout};
use crate::{Document, Job};

pub fn read_picture(bytes: &[u8], job: Job) -> Result<Document> {
    let is_tiff = imagesize::image_type(bytes).is_ok_and(|it| it == ImageType::Tiff);
    let sizes = if is_tiff { frames(bytes) } else { size(bytes) };
    let sizes =
        sizes.ok_or_else(|| Error::input("the picture is damaged, or no PNG, JPEG or TIFF"))?;
    let pages = sizes.len() as u32;
    job.check_pages(pages)?;
    let wanted: Vec<u32> = (1..=pages).filter(|&page| job.pages.is_beside(page)).collect();
    check_count(wanted.len())?;
    let mut sizes = wanted.iter().map(|page| sizes[*page as usize - 1]);
    if let Some([width, height]) = sizes.find(|[width, height]| width * height > MAX_PIXELS) {
        return Err(Error::limit(format_args!(
            "the picture has {width} x {height} pixels, more than the limit of {} million",
            MAX_PIXELS / 1_000_000
        )));
    }
    let (tesseract, file) = (Tesseract::find()?, Arc::<[u8]>::from(bytes));
    let image =
        |page| Image { page, file: file.clone(), frame: is_tiff.then_some(page - 1), dpi: None };
    let (mut layout, mut flaws) = (Layout::default(), Flaws::default());
    for (page, scan) in tesseract.read(wanted.into_iter().map(image), job) {
        if job.pages.contains(page) {
            flaws.note(Flaw::of_scan(&scan), page);
        }
        scan.into_iter().for_each(|scan| scan.add_to(&mut layout));
    }
    let mut document = Document { pages, ..layout.finish(job.pages, job.heartbeat) };
    if document.units.is_empty() {
        return Err(flaws.unread().unwrap_or(Error::input("OCR found no text in the picture")));
    }
    describe(&mut document, "", this_year());
    document.warnings = flaws.warnings().into_iter().chain(tesseract.warning).collect();
    Ok(document)
}

/// The width and height of a PNG or JPEG file.
fn size(bytes: &[u8]) -> Option<Vec<[u64; 2]>> {
    let is_signed = bytes.starts_with(b"\x89PNG\r\n\x1a\n") || bytes.starts_with(b"\xff\xd8\xff");
    let size = imagesize::blob_size(bytes).ok().filter(|_| is_signed)?;
    Some(vec![[size.width as u64, size.height as u64]])
}

/// Those of each picture in a TIFF file.
fn frames(bytes: &[u8]) -> Option<Vec<[u64; 2]>> {
    let (mut tiff, mut sizes) = (tiff::decoder::Decoder::new(Cursor::new(bytes)).ok()?, Vec::new());
    loop {
        let (width, height) = tiff.dimensions().ok()?;
        sizes.push([width.into(), height.into()]);
        if !tiff.more_images() {
            return Some(sizes);
        }
        tiff.next_image().ok().filter(|()| sizes.len() < pdf::MAX_PAGES as usize)?;
    }
}
