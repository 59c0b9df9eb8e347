//! Tesseract's hOCR into placed words: turned upright, straightened, and in even sizes of type.

use goalsum_base::Result;
use hayro_interpret::kurbo::{Affine, Point, Rect};

use crate::Reason;
use crate::pdf::{Area, Layout, Piece, PlacedPage, upright};
use crate::xml::{self, Descend, Element, Node};

/// A line whose words have a lower mean confidence, out of 100, was read into a picture.
const LEAST_CONFIDENCE: f64 = 35.0;
/// The ems from the top of a line's tallest letters to the foot of its lowest.
const LINE_HEIGHT: f64 = 0.93;
/// Lines whose measured sizes differ by less are set in the same type.
const SIZE_NOISE: f64 = 1.16;
/// The ems that are kept clear between words, whose boxes may touch.
const LEAST_GAP: f64 = 0.2;
const USUAL_DPI: f64 = 300.0;

pub struct Scan {
    number: u32,
    /// One for each direction in which the page has text.
    layers: Vec<PlacedPage>,
    illegible: Vec<String>,
}

impl Scan {
    pub fn has_text(&self) -> bool {
        !self.layers.is_empty()
    }

    pub fn add_to(self, layout: &mut Layout) {
        self.layers.iter().for_each(|layer| layout.add(layer));
        for text in self.illegible {
            layout.leave_out(self.number, Reason::Illegible, text);
        }
    }
}

struct Word {
    text: String,
    area: Rect,
    confidence: f64,
}

struct Line {
    words: Vec<Word>,
    area: Rect,
    /// Quarter turns clockwise.
    turns: usize,
    /// Its slope, and its offset from the area's lower left corner. Only upright lines have one.
    baseline: Option<[f64; 2]>,
    size: f64,
    ascent: f64,
    paragraph: usize,
}

#[derive(Default)]
struct Found {
    page: Rect,
    dpi: f64,
    lines: Vec<Line>,
    rules: Vec<Rect>,
    paragraphs: usize,
    is_in_word: bool,
}

pub fn read(hocr: &[u8], number: u32) -> Result<Scan> {
    let mut found = Found { dpi: USUAL_DPI, ..Found::default() };
    xml::walk(hocr, |node| {
        let word = found.lines.last_mut().and_then(|line| line.words.last_mut());
        match (node, word) {
            (Node::Open(element), _) => found.open(&element),
            (Node::Text(text), Some(word)) if found.is_in_word => word.text.push_str(text.trim()),
            (Node::Close("span"), _) => found.is_in_word = false,
            _ => {}
        }
        Descend::Yes
    })?;
    found.lines.iter_mut().for_each(|line| line.words.retain(|word| !word.text.is_empty()));
    found.lines.retain(|line| !line.words.is_empty());
    let is_illegible = |line: &mut Line| {
        let sum: f64 = line.words.iter().map(|word| word.confidence).sum();
        sum < LEAST_CONFIDENCE * line.words.len() as f64
    };
    let text = |line: Line| Vec::from_iter(line.words.into_iter().map(|it| it.text)).join(" ");
    let illegible = found.lines.extract_if(.., is_illegible).map(text).collect();
    even_sizes(&mut found.lines);
    let layers = (0..4).filter_map(|turns| found.layer(number, turns)).collect();
    Ok(Scan { number, layers, illegible })
}

impl Found {
    fn open(&mut self, element: &Element) {
        let title = element.get("title").unwrap_or_default();
        let [x0, y0, x1, y1] = property(&title, "bbox").unwrap_or_default();
        let (area, number) =
            (Rect::new(x0, y0, x1, y1), |name| property(&title, name).map(|[it]| it));
        match &*element.get("class").unwrap_or_default() {
            "ocr_page" => {
                // Cameras and screens claim 72 or 96, whatever they show.
                let dpi = number("scan_res").filter(|dpi| (100.0..=2400.0).contains(dpi));
                (self.page, self.dpi) = (area, dpi.unwrap_or(USUAL_DPI));
            }
            "ocr_par" => self.paragraphs += 1,
            "ocr_separator" => self.rules.push(area),
            "ocr_line" | "ocr_header" | "ocr_caption" | "ocr_textfloat" => {
                let height = number("x_size").unwrap_or(area.size().min_side());
                self.lines.push(Line {
                    words: Vec::new(),
                    area,
                    turns: number("textangle").map_or(0, |it| 4 - (it / 90.0) as usize % 4) % 4,
                    baseline: property(&title, "baseline"),
                    size: height / LINE_HEIGHT,
                    ascent: height - number("x_descenders").unwrap_or(0.2 * height),
                    paragraph: self.paragraphs,
                });
            }
            "ocrx_word" => {
                let confidence = number("x_wconf").unwrap_or(100.0);
                let word = Word { text: String::new(), area, confidence };
                self.lines
                    .last_mut()
                    .into_iter()
                    .zip([word])
                    .for_each(|(to, it)| to.words.push(it));
                self.is_in_word = true;
            }
            _ => {}
        }
    }

    fn layer(&self, number: u32, turns: usize) -> Option<PlacedPage> {
        let lines = || self.lines.iter().filter(|line| line.turns == turns);
        lines().next()?;
        let turn = upright(turns, self.page);
        let page = turn.transform_rect_bbox(self.page);
        let slopes = lines().filter_map(|line| Some((line.slope(turn)?, line.words.len())));
        let straighten = Affine::rotate_about(-median(slopes).atan(), page.center());
        let to_points = Affine::scale(72.0 / self.dpi);
        let (place, scale) = (to_points * straighten, 72.0 / self.dpi);
        let pieces = lines().flat_map(|line| line.pieces(turn, place, scale)).collect();
        let rule = |area: &Rect| {
            let area = turn.transform_rect_bbox(*area);
            let ends = [area.x0, area.x1].map(|x| place * Point::new(x, area.center().y));
            let (left, right, y) =
                (ends[0].x as f32, ends[1].x as f32, ends[0].midpoint(ends[1]).y as f32);
            (area.width() > area.height()).then_some(Area { left, top: y, right, bottom: y })
        };
        let [width, height] = [page.width(), page.height()].map(|side| (side * scale) as f32);
        let rules = self.rules.iter().filter_map(rule).collect();
        Some(PlacedPage { number, width, height, pieces, rules })
    }
}

impl Line {
    /// Without a baseline, that of the words' tops.
    fn slope(&self, turn: Affine) -> Option<f64> {
        let top = |word: &Word| turn.transform_rect_bbox(word.area).origin();
        let run = || top(&self.words[self.words.len() - 1]) - top(&self.words[0]);
        let by_words = || (self.words.len() >= 5 && run().x > 0.0).then(|| run().y / run().x);
        self.baseline.map(|[slope, _]| slope).or_else(by_words)
    }

    fn pieces(&self, turn: Affine, place: Affine, scale: f64) -> Vec<Piece> {
        let area = turn.transform_rect_bbox(self.area);
        let middle = match self.baseline {
            Some([slope, offset]) => area.y1 + offset + slope * area.width() / 2.0,
            None => area.y0 + self.ascent,
        };
        let (baseline, size) = ((place * Point::new(area.center().x, middle)).y, self.size * scale);
        let (mut pieces, mut end) = (Vec::new(), f64::MIN);
        for word in &self.words {
            let ink = turn.transform_rect_bbox(word.area);
            let [left, right] = [ink.x0, ink.x1].map(|x| (place * Point::new(x, ink.center().y)).x);
            // A box may be too narrow for its letters, or reach into the next word's.
            let left = left.max(end + LEAST_GAP * size);
            end = right.max(left + 0.2 * size * word.text.chars().count() as f64);
            // Tesseract knows no bullets, and reads one as whichever round sign it is most like.
            let is_bullet = pieces.is_empty()
                && self.words.len() > 1
                && ["e", "¢", "«", "©", "°", "®", "*", "+", "=", "@"].contains(&&*word.text)
                && ink.size().max_side() < 0.45 * self.size;
            let text = format!("{} ", if is_bullet { "•" } else { &word.text });
            let [left, right, baseline, size] = [left, end, baseline, size].map(|it| it as f32);
            pieces.push(Piece { text, left, right, baseline, size, is_bold: false });
        }
        pieces
    }
}

/// A line's measured size depends on its letters, so it takes its paragraph's and then the page's.
fn even_sizes(lines: &mut [Line]) {
    let even = |lines: &mut [Line]| {
        let usual = median(lines.iter().map(|line| (line.size, line.words.len())));
        for line in lines {
            // A few letters may have no tall or low one among them.
            let noise = if line.words.len() <= 2 && line.size < usual { 1.5 } else { SIZE_NOISE };
            if line.size.max(usual) < noise * line.size.min(usual) {
                line.size = usual;
            }
        }
    };
    lines.chunk_by_mut(|a, b| a.paragraph == b.paragraph).for_each(even);
    even(lines);
}

/// Of values with weights; 0 if there are none.
fn median(values: impl Iterator<Item = (f64, usize)>) -> f64 {
    let mut all: Vec<f64> =
        values.flat_map(|(it, weight)| std::iter::repeat_n(it, weight)).collect();
    all.sort_by(f64::total_cmp);
    all.get(all.len() / 2).copied().unwrap_or_default()
}

/// The numbers of one property of a title, such as "bbox 0 0 20 10; x_wconf 96".
fn property<const N: usize>(title: &str, name: &str) -> Option<[f64; N]> {
    let values = title.split(';').find_map(|it| it.trim().strip_prefix(name)?.strip_prefix(' '))?;
    let numbers =
        values.split(' ').map_while(|it| it.parse().ok().filter(|it: &f64| it.is_finite()));
    Vec::from_iter(numbers.take(N)).try_into().ok()
}
