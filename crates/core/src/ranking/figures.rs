//! What makes a statement concrete: a quantity, or a deadline.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::words::{CURRENCIES, WordList, is_unspaced};

/// A number after one of these names something, and measures nothing.
static NAMERS: WordList = WordList::new(
    "scope scopes iso sdg sdgs goal goals page pages p pp tier phase gri esrs ifrs ias section \
     sections article articles chapter note table figure no category categories level role \
     principle class type version step annex appendix paragraph para ohsas regulation directive \
     treaty iec cop seite ziel",
);
static MONTHS: WordList = WordList::new(
    "january february march april may june july august september october november december \
     jan feb aug sept oct nov dec",
);
static FINGERS: WordList = WordList::new("three four five six seven eight nine ten eleven twelve");
static QUANTITIES: WordList = WordList::new(
    "fifteen twenty thirty forty fifty \
     sixty seventy eighty ninety hundred thousand million billion percent half halve halved \
     halving doubled tripled two-thirds one-third thirds fifths millionen milliarden prozent \
     hälfte drittel milliards moitié millones mitad",
);
/// What stands before a deadline's year.
static LIMITS: WordList = WordList::new("by until till before bis d'ici hasta para entro até tot");
static ON_THE_WAY: WordList =
    WordList::new("the end of year fiscal financial calendar fy mid early ende zum fin año");

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    /// Any number that counts or measures.
    pub quantities: usize,
    /// Whether one is a share or a sum of money, or is above what anyone counts on their fingers.
    pub has_measure: bool,
    pub has_deadline: bool,
    /// The same for two sentences that give the same measures, and 0 for one without any.
    pub digest: u64,
}

impl Figures {
    pub fn of(words: &[&str]) -> Self {
        let mut figures = Self::default();
        // Whether this is still a list of names, as in "scopes 1, 2 and 3".
        let mut is_named = false;
        for (at, &word) in words.iter().enumerate() {
            let (before, next) = (&words[..at], words.get(at + 1).copied().unwrap_or_default());
            if word.contains(is_unspaced) {
                figures.add_unspaced(word);
            } else if word.contains(['%', '％']) || word.contains(CURRENCIES) {
                figures.add(word, true);
            } else if is_year(word) {
                let mut lead = before.iter().rev().skip_while(|word| is_on_the_way(word));
                figures.has_deadline |= lead.next().is_some_and(|word| LIMITS.has(word))
                    || matches!(next, "target" | "goal" | "ambition" | "commitment");
            } else if word.starts_with(|c: char| c.is_ascii_digit()) {
                let is_day = word.len() <= 2
                    && (MONTHS.has(next) || before.last().is_some_and(|it| MONTHS.has(it)));
                let is_ordinal = ["st", "nd", "rd", "th"].iter().any(|it| word.ends_with(it));
                let is_idiom = word == "24/7" || word.ends_with("-degree") || word.contains('°');
                if !(is_named || is_day || is_ordinal || is_idiom) {
                    figures.add(word, word.len() > 1);
                }
                continue;
            } else if QUANTITIES.has(word) || FINGERS.has(word) {
                figures.add(word, !FINGERS.has(word));
            }
            is_named = NAMERS.has(word) || is_named && matches!(word, "and" | "or");
        }
        figures
    }

    pub fn is_any(self) -> bool {
        self.quantities > 0 || self.has_deadline
    }

    fn add(&mut self, word: &str, is_measure: bool) {
        self.quantities += 1;
        if is_measure {
            self.has_measure = true;
            self.digest = self.digest.wrapping_add(FxBuildHasher.hash_one(word));
        }
    }

    fn add_unspaced(&mut self, text: &str) {
        let mut rest = text;
        while let Some(start) = rest.find(char::is_numeric) {
            let is_part = |c: char| c.is_numeric() || matches!(c, '.' | ',');
            let length = rest[start..].find(|c| !is_part(c)).unwrap_or(rest.len() - start);
            let (before, number) = (&rest[..start], &rest[start..start + length]);
            rest = &rest[start + length..];
            if !rest.starts_with('年') {
                self.add(number, number.len() > 1);
            } else if before.ends_with(['到', '至'])
                || ["年まで", "年度まで", "年前", "年底前"].iter().any(|it| rest.starts_with(it))
            {
                self.has_deadline = true;
            }
        }
    }
}

/// As "2030", "2018/19" and "fy2025" are.
pub fn is_year(word: &str) -> bool {
    let word = word.trim_start_matches("fy").trim_start_matches("mid-");
    let digits = word.bytes().take_while(u8::is_ascii_digit).count();
    digits == 4 && (word.starts_with("19") || word.starts_with("20"))
}

fn is_on_the_way(word: &str) -> bool {
    ON_THE_WAY.has(word) || MONTHS.has(word) || word.len() <= 2 && word.parse::<u8>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::super::words::{fold, words};
    use super::*;

    #[test]
    fn a_figure_measures_and_a_deadline_limits() {
        for (text, quantities, has_deadline) in [
            ("We cut Scope 1, 2 and 3 emissions by 12% in 2023.", 1, false),
            ("On 31 March 2019 our ISO 14001 sites met SDG 6 (page 12).", 0, false),
            ("CO2 fell during COVID-19, in our 3rd year and in 2018/19.", 0, false),
            ("We gave £6.9m to forty schools and 2,000 pupils.", 3, false),
            ("We will be carbon neutral by the end of March 2030.", 0, true),
            ("Bis Ende 2030 senken wir den Verbrauch um 20 %.", 2, true),
            ("2030年までに排出量を46%削減します。", 1, true),
        ] {
            let figures = Figures::of(&words(&fold(text)).collect::<Vec<_>>());
            let found = (figures.quantities, figures.has_deadline);
            assert_eq!(found, (quantities, has_deadline), "{text}");
        }
    }
}
