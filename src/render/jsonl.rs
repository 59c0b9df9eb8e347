//! One JSON object a line, for every sentence.

use std::io::{self, Write};

use goalsum_core::details::{Statement, Target};
use goalsum_core::labels::Goal;
use goalsum_document::Language;
use serde::Serialize;

use super::{Marked, Render, Report};

pub struct Jsonl {
    pub has_targets: bool,
}

#[derive(Serialize)]
struct Record<'a> {
    document: &'a str,
    index: usize,
    text: &'a str,
    scores: &'a [f32],
    goals: &'a [Goal],
    split: bool,
    kind: &'static str,
    counted: bool,
    language: Option<&'static str>,
    statement: Option<Statement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    statement_scores: Option<[f32; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    targets: Option<&'a [Target]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    with_headings: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    printed_page: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    foreign_language: Option<&'static str>,
}

impl Render for Jsonl {
    fn sentences(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        sentences: Vec<Marked>,
    ) -> io::Result<()> {
        // Through memory, since each of a record's hundred small writes would be a dynamic call.
        let mut lines = Vec::new();
        sentences.iter().try_for_each(|Marked { sentence, goals, targets, is_counted }| {
            let record = Record {
                document: &report.name,
                index: sentence.index,
                text: &sentence.text,
                scores: &sentence.scores,
                goals,
                split: sentence.split,
                kind: sentence.kind.name(),
                counted: *is_counted,
                language: sentence.language.map(Language::code),
                statement: sentence.statement,
                statement_scores: sentence.statement_scores,
                targets: self.has_targets.then_some(targets),
                with_headings: sentence.headed.as_deref(),
                page: sentence.page.as_ref().map(|page| page.number),
                printed_page: sentence.page.as_ref().and_then(|page| page.printed.as_deref()),
                foreign_language: sentence.foreign_language.map(Language::code),
            };
            serde_json::to_writer(&mut lines, &record).map(|()| lines.push(b'\n'))
        })?;
        out.write_all(&lines)
    }
}
