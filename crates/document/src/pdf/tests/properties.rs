//! What holds of any document, tried on seeded random ones.

use fastrand::Rng;

use super::super::{Area, Layout, Piece, PlacedPage};
use super::*;

const WORDS: [&str; 12] = [
    "water",
    "schools",
    "villages",
    "emissions",
    "the",
    "of",
    "and",
    "wind",
    "40",
    "Kenya",
    "recycling",
    "3.5%",
];
/// Text that sets off each of the rules.
const SCRAPS: [&str; 24] = [
    "• wells",
    "2. Wells",
    "(a) wells",
    "v",
    "o Wells",
    "A",
    "12",
    "2023",
    "1,204",
    "EUR",
    "%",
    "10",
    "iv",
    "Page 3",
    "Contents",
    "GRI index",
    "305-1",
    "Water ....... 12",
    "W A T E R",
    "We dug wells in the dry north.",
    "and we cut our emis-",
    "sions at all of the sites of",
    "Our aims:",
    "* Leased sites are left out.",
];

/// The letters and digits of these texts, sorted.
fn letters<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let plain =
        |c: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().zip('0'..='9').find(|it| it.0 == c).map_or(c, |it| it.1);
    let mut letters: Vec<char> = texts.into_iter().flat_map(str::chars).map(plain).collect();
    letters.retain(|c| c.is_alphanumeric());
    letters.sort_unstable();
    letters.into_iter().collect()
}

fn accounted(document: &Document) -> String {
    let left_out = document.left_out.iter().map(|it| &*it.text);
    letters(document.units.iter().map(|unit| &*unit.text).chain(left_out))
}

/// Scraps with their places and sizes, on a grid so that many line up, touch or overlap.
fn strewn(random: &mut Rng, count: usize) -> Vec<(f32, f32, f32, &'static str)> {
    let scrap = |_| {
        let x = 40.0
            + 110.0 * f32::from(random.u8(..5))
            + random.choice([0.0, 0.0, 6.0, 12.0]).unwrap();
        let y = 13.0 * f32::from(random.u8(2..61)) - random.choice([0.0, 0.0, 0.0, 4.0]).unwrap();
        let size = random.choice([6.0, 10.0, 10.0, 10.0, 16.0, 30.0]).unwrap();
        (x, y, size, random.choice(SCRAPS).unwrap())
    };
    (0..count).map(scrap).collect()
}

#[test]
fn each_letter_that_is_drawn_is_in_a_unit_or_listed_and_only_once() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let (repeated, mut drawn) = (strewn(&mut random, 12), Vec::new());
        let page = |_| {
            let (count, mut page) = (random.usize(..120), Page::new());
            for (x, y, size, text) in [repeated.clone(), strewn(&mut random, count)].concat() {
                drawn.push(text);
                page = match random.u8(..24) {
                    0 => page.turned(x, y, random.choice([30.0, 90.0, 180.0]).unwrap(), text),
                    1 | 2 => page.rule(30.0, 580.0, y + 3.0).sized(x, y, size, text),
                    3 => page.sized(x, y, size, text).shade(x, y - 30.0, 200.0, 26.0),
                    _ => page.sized(x, y, size, text),
                };
            }
            page
        };
        let pages: Vec<Page> = (0..5).map(page).collect();
        assert_eq!(accounted(&read(pages)), letters(drawn), "seed {seed}");
    }
}

#[test]
fn placed_text_loses_nothing_however_odd_its_places_are() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut pieces = Vec::new();
        for (x, y, size, text) in strewn(&mut random, 30) {
            let mut odd = |usual: f32| match random.u8(..12) {
                0 => random.choice([0.0, -usual, 1e-6, 1e9]).unwrap(),
                _ => usual,
            };
            let (left, baseline, size) = (odd(x), odd(y), odd(size).abs().max(1e-6));
            let right = left + odd(0.5 * size * text.len() as f32);
            pieces.push(Piece { text: text.into(), left, right, baseline, size, is_bold: false });
        }
        let rule = |(left, top, _, _)| Area { left, top, right: 580.0, bottom: top };
        let rules = strewn(&mut random, 8).into_iter().map(rule).collect();
        let page = PlacedPage { number: 1, width: 600.0, height: 800.0, pieces, rules };
        let mut layout = Layout::default();
        layout.add(&page);
        let drawn = letters(page.pieces.iter().map(|piece| &*piece.text));
        assert_eq!(accounted(&layout.finish(&Pages::default(), || {})), drawn, "seed {seed}");
    }
}

#[test]
fn sentences_come_back_whole_from_any_columns_and_pages() {
    for seed in 0..30 {
        let mut random = Rng::with_seed(seed);
        let sentence = |_| {
            let words = (0..random.usize(6..25)).map(|_| random.choice(WORDS).unwrap());
            format!("We fund {} each year.", words.collect::<Vec<_>>().join(" "))
        };
        let sentences: Vec<String> = (0..60).map(sentence).collect();
        let (columns, depth) = (random.usize(1..=3), random.usize(12..40));
        let width = 540 / columns;
        let mut lines: Vec<String> = Vec::new();
        for paragraph in sentences.chunks(random.usize(2..8)) {
            lines.push(String::new());
            for word in paragraph.iter().flat_map(|sentence| sentence.split(' ')) {
                match lines.last_mut().unwrap() {
                    line if line.is_empty() => line.push_str(word),
                    line if 6 * (line.len() + word.len()) < width - 30 => line.extend([" ", word]),
                    _ => lines.push(word.into()),
                }
            }
            lines.push(String::new());
        }
        let page = |(at, lines): (usize, &[String])| {
            let page = Page::new().sized(30.0, 30.0, 8.0, "Annual report");
            let page = page.sized(290.0, 780.0, 8.0, &(at + 1).to_string());
            lines.chunks(depth).enumerate().fold(page, |page, (column, lines)| {
                page.text((30 + width * column) as f32, 100.0, &lines.join("\n"))
            })
        };
        let units = read(lines.chunks(columns * depth).enumerate().map(page)).units;
        let prose = units.into_iter().map(|unit| unit.text).filter(|text| text != "Annual report");
        assert_eq!(prose.collect::<Vec<_>>(), sentences, "seed {seed}");
    }
}

#[test]
fn a_file_with_wrong_bytes_is_read_or_refused_without_a_panic() {
    let scraps = strewn(&mut Rng::with_seed(0), 40).into_iter();
    let whole =
        file([scraps.fold(Page::new(), |page, (x, y, size, text)| page.sized(x, y, size, text))]);
    let mut read = 0;
    for seed in 0..200 {
        let (mut random, mut bytes) = (Rng::with_seed(seed), whole.clone());
        for _ in 0..random.usize(1..20) {
            bytes[random.usize(..whole.len())] = *random.choice(b"0199-. ()<>[]/\xff").unwrap();
        }
        read += usize::from(extract(bytes, Job::new(&Pages::default())).is_ok());
    }
    assert!((1..200).contains(&read), "{read}");
}
