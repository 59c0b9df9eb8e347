//! The pages of a PDF that go through OCR: those that show print, and have no text that can be read.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use goalsum_base::Result;
use hayro_interpret::InterpreterCache;
use hayro_syntax::page::Page;

use super::glyphs::{Drawing, Glyph};
use super::raster::Raster;
use crate::Job;
use crate::scan::{self, Image, Scan, Tesseract};

const DPI: u32 = 300;
/// Enough to tell print from an empty page or a photograph.
const PREVIEW_DPI: u32 = 50;
/// The share of a page's height, at its top and its foot, in which scanners and signers stamp it.
const MARGIN: f32 = 0.1;

/// By page.
type Scans = BTreeMap<u32, Result<Scan>>;

/// Whether a page is a picture with no text of its own, whatever it has been stamped with since.
pub fn is_picture(drawing: &Drawing) -> bool {
    drawing.is_pictured
        && drawing.layers.iter().all(|layer| {
            let is_stamp =
                |glyph: &Glyph| (glyph.baseline / layer.height - 0.5).abs() > 0.5 - MARGIN;
            layer.glyphs.iter().all(is_stamp)
        })
}

/// What OCR makes of those of these pages that show print, and a warning of Tesseract's. Among
/// pages that have text, one that is a photograph is not worth the seconds.
pub fn read<'a>(
    pages: &[(u32, &Page<'a>)],
    is_among_text: bool,
    job: Job,
) -> Result<(Scans, Option<String>)> {
    let cache = InterpreterCache::default();
    let paint = |page: &Page<'a>, dpi: u32| {
        (job.heartbeat)();
        catch_unwind(AssertUnwindSafe(|| Raster::of(page, &cache, dpi))).ok()
    };
    let has_print = |(_, page): &&(u32, &Page<'a>)| {
        let preview = paint(page, dpi_of(page) * PREVIEW_DPI / DPI);
        preview.is_some_and(|preview| shows_print(&preview, is_among_text))
    };
    let mut printed = pages.iter().filter(has_print).peekable();
    if printed.peek().is_none() {
        return Ok(Default::default());
    }
    let tesseract = match Tesseract::find() {
        Ok(tesseract) => tesseract,
        Err(error) => return Ok((printed.map(|it| (it.0, Err(error.clone()))).collect(), None)),
    };
    scan::check_count(pages.len())?;
    let image = |&(number, page): &(u32, &Page<'a>)| {
        let dpi = dpi_of(page);
        Some(Image {
            page: number,
            file: paint(page, dpi)?.file().into(),
            frame: None,
            dpi: Some(dpi),
        })
    };
    let scans = tesseract.read(printed.filter_map(image), job);
    Ok((scans.into_iter().collect(), tesseract.warning))
}

/// A page far larger than A3 is most often an A4 scan that was given a point for each pixel.
fn dpi_of(page: &Page) -> u32 {
    const A3_PIXELS: f32 = 17_500_000.0;
    let (width, height) = page.render_dimensions();
    DPI.min((72.0 * (A3_PIXELS / (width * height)).sqrt()) as u32)
}

/// Whether there is ink on it, and if it `must_be_paper`, whether half of it is of one shade.
fn shows_print(preview: &Raster, must_be_paper: bool) -> bool {
    let mut counts = [0_usize; 16];
    preview.pixels.iter().for_each(|&grey| counts[usize::from(grey / 16)] += 1);
    let paper = (0..counts.len()).max_by_key(|&shade| counts[shade]).unwrap_or_default();
    let within = |reach: usize| -> usize {
        (0..counts.len()).filter(|it| it.abs_diff(paper) <= reach).map(|it| counts[it]).sum()
    };
    let all = preview.pixels.len();
    all - within(3) > 10 && (!must_be_paper || 2 * within(1) > all)
}
