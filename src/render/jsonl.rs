//! One JSON object a line, for every sentence.

use std::io::{self, Write};

use goalsum_core::labels::Goal;
use serde::Serialize;

use super::{Marked, Render, Report};

pub struct Jsonl;

#[derive(Serialize)]
struct Record<'a> {
    document: &'a str,
    index: usize,
    text: &'a str,
    scores: &'a [f32],
    goals: &'a [Goal],
    split: bool,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    printed_page: Option<&'a str>,
}

impl Render for Jsonl {
    fn sentences(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        sentences: Vec<Marked>,
    ) -> io::Result<()> {
        sentences.iter().try_for_each(|Marked { sentence, goals }| {
            let record = Record {
                document: &report.name,
                index: sentence.index,
                text: &sentence.text,
                scores: &sentence.scores,
                goals,
                split: sentence.split,
                kind: sentence.kind.name(),
                page: sentence.page.as_ref().map(|page| page.number),
                printed_page: sentence.page.as_ref().and_then(|page| page.printed.as_deref()),
            };
            serde_json::to_writer(&mut *out, &record)?;
            writeln!(out)
        })
    }
}
