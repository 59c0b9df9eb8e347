//! Finds which of a report's sentences a summary quotes.
//!
//! Both texts are reduced to their letters and digits, and the summary is looked up in the report
//! in the longest quotations that it allows. So the two need not be spaced, wrapped or split alike, and
//! the neighbours of a repeated sentence say which copy is meant. A suffix array makes each
//! look-up take a few steps, however long the report is.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;

use suffix::SuffixTable;
use unicode_normalization::UnicodeNormalization;

/// A quotation of this many letters marks its sentence, however much longer that is.
const TELLING_LETTERS: usize = 30;

/// A report's sentences, ready to be searched.
pub struct Source {
    letters: SuffixTable<'static, 'static>,
    /// Where each sentence starts in `letters`, and then the end.
    edges: Vec<usize>,
    /// How many places in the report have been looked at.
    visits: Cell<usize>,
}

/// What one summary came to.
#[derive(Debug, PartialEq)]
pub struct Matches {
    /// For each of the report's sentences.
    pub quoted: Vec<bool>,
    /// The summary's sentences that match nothing, as ranges of its bytes.
    pub unmatched: Vec<Range<usize>>,
}

/// A stretch of a summary.
struct Piece {
    span: Range<usize>,
    letters: String,
}

/// Consecutive pieces, and where the report has them together.
struct Quotation {
    span: Range<usize>,
    found: Occurrences,
}

/// All the places that have some letters: a stretch of the suffix array, and their length.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Occurrences {
    suffixes: Range<usize>,
    length: usize,
}

/// Some places, and whether they count only where they are whole sentences.
type Key = (Occurrences, bool);
/// Whether a piece ends with a word, given the blanks after it.
type Ends = fn(&str, &str) -> bool;

/// The sentences that a summary has marked so far.
struct Marks {
    quoted: Vec<bool>,
    /// The sentences that each quotation touches, so that a repeated one is visited only once.
    touched: HashMap<Key, Vec<usize>>,
}

impl Source {
    pub fn new(sentences: &[String]) -> Self {
        let (mut all, mut edges) = (String::new(), vec![0]);
        for sentence in sentences {
            all += &letters(sentence);
            edges.push(all.len());
        }
        Self { letters: SuffixTable::new(all), edges, visits: Cell::new(0) }
    }

    pub fn find(&self, summary: &str) -> Matches {
        let mut marks =
            Marks { quoted: vec![false; self.edges.len() - 1], touched: HashMap::new() };
        let mut looked_up = Vec::new();
        for Quotation { span, found } in self.quotations(summary, 0..summary.len(), ends_sentence) {
            let lines = found.suffixes.is_empty().then(|| self.by_line(summary, &span, &mut marks));
            match lines.flatten() {
                Some(lines) => looked_up.extend(lines),
                None => looked_up.push((span, self.mark(found, false, &mut marks))),
            }
        }
        let Marks { quoted, mut touched } = marks;
        touched.retain(|_, sentences| sentences.iter().any(|&at| quoted[at]));
        looked_up.retain(|(_, key)| !touched.contains_key(key));
        Matches { unmatched: looked_up.into_iter().map(|(span, _)| span).collect(), quoted }
    }

    fn quotations(&self, summary: &str, span: Range<usize>, ends: Ends) -> Vec<Quotation> {
        let everywhere = Occurrences { suffixes: 0..self.letters.len(), length: 0 };
        let mut quotations: Vec<Quotation> = Vec::new();
        for Piece { span, letters } in pieces(summary, span, ends) {
            let longer =
                quotations.last_mut().map(|it| (self.followed_by(&it.found, &letters), it));
            match longer.filter(|(found, _)| !found.suffixes.is_empty()) {
                Some((found, last)) => (last.found, last.span.end) = (found, span.end),
                None => {
                    let found = self.followed_by(&everywhere, &letters);
                    quotations.push(Quotation { span, found });
                }
            }
        }
        quotations
    }

    /// Those of the places where the report goes on with these letters.
    fn followed_by(&self, found: &Occurrences, letters: &str) -> Occurrences {
        let (text, letters) = (self.letters.text().as_bytes(), letters.as_bytes());
        let next = |&start: &u32| {
            self.visits.update(|visits| visits + 1);
            let rest = &text[start as usize + found.length..];
            &rest[..rest.len().min(letters.len())]
        };
        let (first, suffixes) =
            (found.suffixes.start, &self.letters.table()[found.suffixes.clone()]);
        let start = first + suffixes.partition_point(|it| next(it) < letters);
        let end = first + suffixes.partition_point(|it| next(it) <= letters);
        Occurrences { suffixes: start..end, length: found.length + letters.len() }
    }

    /// Marks the sentences that these places quote, and gives their key in `marks`.
    fn mark(&self, found: Occurrences, whole: bool, marks: &mut Marks) -> Key {
        let Marks { quoted, touched } = marks;
        touched.entry((found.clone(), whole)).or_insert_with(|| {
            self.visits.update(|visits| visits + found.suffixes.len());
            let starts = self.letters.table()[found.suffixes.clone()].iter();
            let places = starts.map(|&start| start as usize..start as usize + found.length);
            // "Water" quotes the heading, and not every sentence that has the word.
            let best = places.clone().map(|place| self.edges_met(&place)).max();
            let wanted = if whole { Some(2) } else { best };
            let mut sentences = Vec::new();
            for place in places.filter(|place| Some(self.edges_met(place)) == wanted) {
                for sentence in self.sentences_at(&place) {
                    let (start, end) = (self.edges[sentence], self.edges[sentence + 1]);
                    let shared = end.min(place.end) - start.max(place.start);
                    quoted[sentence] |= 2 * shared >= end - start || shared >= TELLING_LETTERS;
                    sentences.push(sentence);
                }
            }
            sentences
        });
        (found, whole)
    }

    /// How many of a place's two ends are a sentence's.
    fn edges_met(&self, place: &Range<usize>) -> usize {
        [place.start, place.end].iter().filter(|at| self.edges.binary_search(at).is_ok()).count()
    }

    /// A heading has no full stop, so it runs into a sentence that the report may have elsewhere.
    /// Unless all lines are found, only whole sentences count: one line of an altered sentence
    /// proves nothing.
    fn by_line(
        &self,
        summary: &str,
        span: &Range<usize>,
        marks: &mut Marks,
    ) -> Option<Vec<(Range<usize>, Key)>> {
        let lines = self.quotations(summary, span.clone(), ends_line);
        let whole = lines.iter().any(|line| line.found.suffixes.is_empty());
        let mark = |Quotation { span, mut found }| {
            if whole && summary[span.clone()].starts_with(char::is_lowercase) {
                found.suffixes = 0..0;
            }
            (span, self.mark(found, whole, marks))
        };
        let lines: Vec<_> = lines.into_iter().map(mark).collect();
        lines.iter().any(|(_, key)| !marks.touched[key].is_empty()).then_some(lines)
    }

    fn sentences_at(&self, place: &Range<usize>) -> Range<usize> {
        let first = self.edges.partition_point(|&edge| edge <= place.start) - 1;
        first..self.edges.partition_point(|&edge| edge < place.end)
    }
}

/// Letters and digits alone, without case, accents or ligatures.
fn letters(text: &str) -> String {
    text.nfkd().filter(|c| c.is_alphanumeric()).flat_map(char::to_uppercase).collect()
}

/// Cuts a span of the text after each word that `ends`.
fn pieces(text: &str, span: Range<usize>, ends: Ends) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut rest = text[span.clone()].trim_start();
    let mut start = span.end - rest.len();
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
        rest = after.trim_start();
        if rest.is_empty() || ends(word, &after[..after.len() - rest.len()]) {
            let piece = start..span.end - after.len();
            pieces.push(Piece { letters: letters(&text[piece.clone()]), span: piece });
            start = span.end - rest.len();
        }
    }
    pieces.retain(|piece| !piece.letters.is_empty());
    pieces
}

/// Cuts too often on purpose, as after "Inc.": quotations join again what the report has together.
fn ends_sentence(word: &str, blanks: &str) -> bool {
    let is_paragraph_end = ['\n', '\r'].iter().any(|&end| blanks.matches(end).count() > 1);
    word.trim_end_matches(['"', '\'', '”', '’', ')', ']']).ends_with(['.', '!', '?'])
        || is_paragraph_end
}

fn ends_line(_: &str, blanks: &str) -> bool {
    blanks.contains(['\n', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: [&str; 9] = [
        "Water",
        "We finance wells in Côte d’Ivoire.",
        "See the annex.",
        "Acme Inc. cut CO₂ emissions by 3.5%.",
        "See the annex.",
        "Water use",
        "2021 2022 2023 14 15 19 tonnes 48 51 60 litres 7 7 9 hectares 3 1 4 share of the total \
         in per cent All of our wastewater is treated on site.",
        "Sales rose.",
        "Costs fell.",
    ];

    fn find(summary: &str) -> (Vec<usize>, Vec<&str>) {
        let matches = Source::new(&REPORT.map(String::from)).find(summary);
        let quoted = (0..REPORT.len()).filter(|&at| matches.quoted[at]).collect();
        (quoted, matches.unmatched.into_iter().map(|span| &summary[span]).collect())
    }

    #[test]
    fn spacing_case_ligatures_and_wrapping_do_not_matter() {
        for summary in [
            "We finance wells in Côte d’Ivoire. Acme Inc. cut CO₂ emissions by 3.5%.",
            "acme inc. cut co2 emis-\r\nsions by 3.5 % . we ﬁnance  wells in cote d'ivoire",
            "• WE FINANCE WELLS\nIN CÔTE D’IVOIRE\n• ACME INC. CUT CO₂\nEMISSIONS BY 3.5%\n",
        ] {
            assert_eq!(find(summary), (vec![1, 3], vec![]), "{summary}");
        }
    }

    #[test]
    fn neighbours_choose_among_the_copies_of_a_sentence() {
        assert_eq!(find("See the annex. Acme Inc. cut CO₂ emissions by 3.5%.").0, [2, 3]);
        assert_eq!(find("Acme Inc. cut CO₂ emissions by 3.5%. See the annex.").0, [3, 4]);
        assert_eq!(find("See the annex.").0, [2, 4]);
    }

    #[test]
    fn the_work_grows_about_as_the_report_does() {
        let visits = |count: usize| {
            let sentence =
                |nth| if nth % 2 == 0 { format!("Site {nth}.") } else { "See above.".into() };
            let report: Vec<_> = (0..count).map(sentence).collect();
            let quote = |nth| format!("{} We never said {nth}. See above. ", report[nth]);
            let summary: String = (0..count).step_by(10).map(quote).collect();
            let source = Source::new(&report);
            assert_eq!(source.find(&summary).unmatched.len(), count / 10);
            source.visits.get()
        };
        assert!(visits(5000) < 14 * visits(500));
    }

    #[test]
    fn a_heading_marks_only_itself() {
        assert_eq!(find("Water\nCosts fell."), (vec![0, 8], vec![]));
    }

    #[test]
    fn a_sentence_is_found_within_the_debris_of_a_table() {
        assert_eq!(find("All of our wastewater is treated on site."), (vec![6], vec![]));
    }

    #[test]
    fn what_matches_nothing_is_listed_and_marks_nothing() {
        let summary = "Sales rose. We sell\nwater. Wells. Costs fell.";
        assert_eq!(find(summary), (vec![7, 8], vec!["We sell\nwater.", "Wells."]));
        let list = "• Sales rose\n• Pay froze\n• Water use";
        assert_eq!(find(list), (vec![5, 7], vec!["• Pay froze"]));
        assert_eq!(find(" \n* * *\n"), (vec![], vec![]));
    }
}
