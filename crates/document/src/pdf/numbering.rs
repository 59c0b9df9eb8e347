//! The names that a file gives its pages, and the numerals that they are written in.

use std::collections::BTreeMap;

use hayro_syntax::Pdf;
use hayro_syntax::object::dict::keys::{NUMS, P, PAGE_LABELS, S, ST};
use hayro_syntax::object::{self, Array, Dict, Name};

use super::metadata::{catalog, decoded, nodes};

const NUMERALS: [(u32, &str); 9] = [
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
/// Front matter never runs further in Roman numerals.
const LARGEST_ROMAN: u32 = 399;
const LONGEST_LABEL: usize = 24;

/// The file's own table of page labels: how the pages are numbered from each index on.
pub struct Labels<'a>(BTreeMap<u32, Dict<'a>>);

impl<'a> Labels<'a> {
    pub fn of(pdf: &'a Pdf) -> Self {
        let mut ranges = BTreeMap::new();
        for node in nodes(catalog(pdf).get(PAGE_LABELS)) {
            if let Some(pairs) = node.get::<Array>(NUMS) {
                let mut pairs = pairs.flex_iter();
                ranges.extend(std::iter::from_fn(|| pairs.next::<u32>().zip(pairs.next::<Dict>())));
            }
        }
        Self(ranges)
    }

    pub fn get(&self, page: u32) -> Option<String> {
        let (first, range) = self.0.range(..page).next_back()?;
        let number = range.get::<u32>(ST).unwrap_or(1).checked_add(page - 1 - first)?;
        let letter = || char::from_digit(number.saturating_add(9), 36).map(String::from);
        let numeral = match range.get::<Name>(S).as_deref() {
            Some(b"D") => number.to_string(),
            Some(b"r") => roman(number)?,
            Some(b"R") => roman(number)?.to_uppercase(),
            Some(b"a") => letter()?,
            Some(b"A") => letter()?.to_uppercase(),
            _ => String::new(),
        };
        let prefix = range.get::<object::String>(P).map(|prefix| decoded(prefix.as_bytes()));
        let label = prefix.unwrap_or_default().replace(char::is_control, "") + &numeral;
        (1..=LONGEST_LABEL).contains(&label.len()).then_some(label)
    }
}

/// The value of a word that could be a page's number.
pub fn page_number(word: &str) -> Option<u32> {
    match word.as_bytes() {
        [b'0'..=b'9', ..] if word.len() <= 4 => word.parse().ok(),
        letters if letters.iter().all(|letter| b"ivxl".contains(letter)) => {
            (1..90).find(|&number| roman(number).is_some_and(|numeral| numeral == word))
        }
        _ => None,
    }
}

fn roman(mut number: u32) -> Option<String> {
    (number <= LARGEST_ROMAN).then(|| {
        let mut numeral = String::new();
        for (value, letters) in NUMERALS {
            numeral += &letters.repeat((number / value) as usize);
            number %= value;
        }
        numeral
    })
}
