//! One JSON object a line, for every sentence.

use std::io::{self, Write};

use serde::Serialize;

use super::Render;
use crate::labels::Goal;
use crate::pipeline::{ScoredSentence, Selection};

pub struct Jsonl(pub Selection);

#[derive(Serialize)]
struct Record<'a> {
    document: &'a str,
    index: usize,
    text: &'a str,
    scores: &'a [f32],
    goals: Vec<Goal>,
    split: bool,
}

impl Render for Jsonl {
    fn sentences(
        &mut self,
        out: &mut dyn Write,
        document: &str,
        sentences: &[ScoredSentence],
    ) -> io::Result<()> {
        sentences.iter().try_for_each(|sentence| {
            let &ScoredSentence { index, ref text, ref scores, split, .. } = sentence;
            let goals = self.0.goals(sentence).collect();
            serde_json::to_writer(
                &mut *out,
                &Record { document, index, text, scores, goals, split },
            )?;
            writeln!(out)
        })
    }
}
