//! Finds which of a report's sentences a summary quotes.
//!
//! Both texts are reduced to their letters and digits, and the summary is looked up in the report
//! in the longest runs that it allows. So the two need not be spaced, wrapped or split alike, and
//! the neighbours of a repeated sentence say which copy is meant.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

/// A quotation of this many letters marks its sentence, however much longer that is.
const TELLING_LETTERS: usize = 30;

/// A report's sentences, ready to be searched.
pub struct Source {
    letters: String,
    /// Where each sentence starts in `letters`, and then the end.
    edges: Vec<usize>,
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

/// Consecutive pieces, and the places where the report has them together.
struct Run {
    span: Range<usize>,
    places: Vec<Range<usize>>,
}

impl Source {
    pub fn new(sentences: &[String]) -> Self {
        let mut source = Self { letters: String::new(), edges: vec![0] };
        for sentence in sentences {
            source.letters += &letters(sentence);
            source.edges.push(source.letters.len());
        }
        source
    }

    pub fn find(&self, summary: &str) -> Matches {
        let runs = self.runs(&pieces(summary, 0..summary.len(), ends_sentence));
        let runs: Vec<_> = runs.into_iter().flat_map(|run| self.by_line(summary, run)).collect();
        let mut quoted = vec![false; self.edges.len() - 1];
        for place in runs.iter().flat_map(|run| &run.places) {
            for sentence in self.sentences_at(place) {
                let (start, end) = (self.edges[sentence], self.edges[sentence + 1]);
                let shared = end.min(place.end) - start.max(place.start);
                quoted[sentence] |= 2 * shared >= end - start || shared >= TELLING_LETTERS;
            }
        }
        let is_matched = |run: &Run| {
            run.places.iter().flat_map(|place| self.sentences_at(place)).any(|at| quoted[at])
        };
        let unmatched = runs.into_iter().filter(|run| !is_matched(run)).map(|run| run.span);
        Matches { unmatched: unmatched.collect(), quoted }
    }

    fn runs(&self, pieces: &[Piece]) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for piece in pieces {
            if !runs.last_mut().is_some_and(|run| self.extend(run, piece)) {
                let found = self.letters.match_indices(&piece.letters);
                let places = found.map(|(at, found)| at..at + found.len()).collect();
                runs.push(Run { span: piece.span.clone(), places });
            }
        }
        runs.iter_mut().for_each(|run| self.prefer_whole_sentences(&mut run.places));
        runs
    }

    /// Adds a piece to a run, if the report goes on with it at any of the run's places.
    fn extend(&self, run: &mut Run, piece: &Piece) -> bool {
        let goes_on = |place: &Range<usize>| self.letters[place.end..].starts_with(&piece.letters);
        let extends = run.places.iter().any(goes_on);
        if extends {
            run.places.retain(goes_on);
            run.places.iter_mut().for_each(|place| place.end += piece.letters.len());
            run.span.end = piece.span.end;
        }
        extends
    }

    /// "Water" quotes the heading, and not every sentence that has the word.
    fn prefer_whole_sentences(&self, places: &mut Vec<Range<usize>>) {
        let best = places.iter().map(|place| self.edges_met(place)).max();
        places.retain(|place| Some(self.edges_met(place)) == best);
    }

    /// How many of a place's two ends are a sentence's.
    fn edges_met(&self, place: &Range<usize>) -> usize {
        [place.start, place.end].iter().filter(|at| self.edges.binary_search(at).is_ok()).count()
    }

    /// A heading has no full stop, so it runs into a sentence that the report may have elsewhere.
    /// Unless all lines are found, only whole sentences count: one line of an altered sentence
    /// proves nothing.
    fn by_line(&self, summary: &str, run: Run) -> Vec<Run> {
        if run.places.is_empty() {
            let mut lines = self.runs(&pieces(summary, run.span.clone(), ends_line));
            if lines.iter().any(|line| line.places.is_empty()) {
                for Run { span, places } in &mut lines {
                    let goes_on = summary[span.clone()].starts_with(char::is_lowercase);
                    places.retain(|place| !goes_on && self.edges_met(place) == 2);
                }
            }
            if lines.iter().any(|line| !line.places.is_empty()) {
                return lines;
            }
        }
        vec![run]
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

/// Cuts a span of the text after each word that `ends`, given the word and the blanks after it.
fn pieces(text: &str, span: Range<usize>, ends: fn(&str, &str) -> bool) -> Vec<Piece> {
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

/// Cuts too often on purpose, as after "Inc.": runs join again what the report has together.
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
