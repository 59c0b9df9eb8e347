//! One row for every sentence, with a column of scores for each label.

use std::io::{self, Write};

use super::Render;
use crate::corpus::{as_text, spreadsheet_writer};
use crate::pipeline::{ScoredSentence, Selection};

pub struct Csv(pub Selection);

impl Render for Csv {
    fn header(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let fixed = ["document", "index", "text", "goals", "split"].map(String::from);
        let scores = self.0.labels().names().iter().map(|name| format!("score_{name}"));
        write_rows(out, [fixed.into_iter().chain(scores)])
    }

    fn sentences(
        &mut self,
        out: &mut dyn Write,
        document: &str,
        sentences: &[ScoredSentence],
    ) -> io::Result<()> {
        let rows = sentences.iter().map(|sentence| {
            let goals: Vec<_> = self.0.goals(sentence).map(|goal| goal.to_string()).collect();
            let fixed = [
                as_text(document).into_owned(),
                sentence.index.to_string(),
                as_text(&sentence.text).into_owned(),
                goals.join(" "),
                sentence.split.to_string(),
            ];
            fixed.into_iter().chain(sentence.scores.iter().map(f32::to_string))
        });
        write_rows(out, rows)
    }
}

fn write_rows(
    out: &mut dyn Write,
    rows: impl IntoIterator<Item = impl Iterator<Item = String>>,
) -> io::Result<()> {
    // Through memory, since the library's errors would hide that a pipe has closed.
    let mut writer = spreadsheet_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
}
