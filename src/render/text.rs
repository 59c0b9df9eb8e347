//! Each goal's summary, for a terminal.

use std::io::{self, Write};

use super::Render;
use crate::pipeline::{ScoredSentence, Selection, Summary};

pub struct Text {
    selection: Selection,
    summaries: Vec<Summary>,
    sentences: usize,
    selected: usize,
    is_first: bool,
}

impl Text {
    pub fn new(selection: Selection) -> Self {
        Self { selection, summaries: Vec::new(), sentences: 0, selected: 0, is_first: true }
    }
}

impl Render for Text {
    fn begin(&mut self) {
        (self.summaries, self.sentences, self.selected) = (self.selection.summaries(), 0, 0);
    }

    fn sentences(&mut self, _: &mut dyn Write, _: &str, all: &[ScoredSentence]) -> io::Result<()> {
        for sentence in all {
            self.sentences += 1;
            self.selected += self.selection.extract(sentence, &mut self.summaries).min(1);
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, document: &str) -> io::Result<()> {
        if self.sentences == 0 {
            return Ok(());
        }
        if !std::mem::take(&mut self.is_first) {
            writeln!(out)?;
        }
        let (selected, sentences) = (self.selected, self.sentences);
        writeln!(out, "{}: {selected} of {sentences} sentences selected", printable(document))?;
        for summary in self.summaries.iter().filter(|summary| !summary.extracts.is_empty()) {
            writeln!(out, "\nGoal {}: {}", summary.goal, printable(&summary.title))?;
            for extract in &summary.extracts {
                writeln!(out, "  {:.2}  {}", extract.score, printable(&extract.text))?;
            }
        }
        Ok(())
    }
}

/// Text that cannot command a terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
