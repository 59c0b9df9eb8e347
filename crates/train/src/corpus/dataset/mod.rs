//! The thesis's section 3.3: reports and their per-goal summaries become a split corpus.

mod files;
mod matching;
mod split;
mod statistics;

use std::path::Path;

use serde::Serialize;

pub use split::Split;
pub use statistics::Statistics;

use super::{Corpus, Document, Part};
use files::ReportFiles;
use goalsum_base::files::UNFINISHED;
use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_document::{Splitter, Splitting};
use matching::Source;

/// A split corpus, with what could not be placed in it.
pub struct Dataset {
    /// In the order of [`Part::ALL`].
    parts: [Corpus; 3],
    unmatched: Vec<Unmatched>,
}

/// A sentence of a summary that its report does not have.
#[derive(Clone, Debug, Serialize)]
struct Unmatched {
    file: String,
    line: usize,
    text: String,
}

impl Dataset {
    /// Labels the reports of a folder that has a folder for each.
    pub fn build(
        folder: &Path,
        labels: &Labels,
        splitting: Splitting,
        split: Split,
        seed: u64,
    ) -> Result<Self> {
        let mut unmatched = Vec::new();
        let label = |files| label(files, labels, splitting, &mut unmatched);
        let documents =
            files::list(folder, labels)?.into_iter().map(label).collect::<Result<_>>()?;
        let parts = split.deal(documents, seed)?;
        Ok(Self {
            parts: parts.map(|documents| Corpus { labels: labels.clone(), documents }),
            unmatched,
        })
    }

    /// Writes a folder of tables for each part. Old tables are never mixed in: after another split,
    /// a report could stand in both training and test.
    pub fn save(&self, out: &Path) -> Result<()> {
        if let Some(part) = Part::ALL.iter().find(|part| out.join(part.name()).exists()) {
            return Err(Error::input("this is there already; remove it, or choose another --out")
                .within(out.join(part.name()).display()));
        }
        let made: Vec<_> = out.ancestors().take_while(|folder| !folder.exists()).collect();
        self.write_whole(out).inspect_err(|_| {
            // None of them was there before.
            Part::ALL.iter().for_each(|part| drop(std::fs::remove_dir_all(out.join(part.name()))));
            made.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
        })
    }

    /// No part takes its name until all are written.
    fn write_whole(&self, out: &Path) -> Result<()> {
        std::fs::create_dir_all(out).map_err(Error::io(out))?;
        let stage = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(out);
        let stage = stage.map_err(Error::io(out))?;
        let parts = Part::ALL.iter().map(|part| part.name()).zip(&self.parts);
        let mut parts = parts.filter(|(_, corpus)| !corpus.documents.is_empty());
        parts.clone().try_for_each(|(name, corpus)| corpus.save(&stage.path().join(name)))?;
        parts.try_for_each(|(name, _)| {
            std::fs::rename(stage.path().join(name), out.join(name)).map_err(Error::io(out))
        })
    }
}

fn label(
    files: ReportFiles,
    labels: &Labels,
    splitting: Splitting,
    unmatched: &mut Vec<Unmatched>,
) -> Result<Document> {
    let sentences = sentences(&files::read(&files.source)?, splitting)
        .map_err(|error| error.within(files.source.display()))?;
    let source = Source::new(&sentences);
    let mut targets = vec![false; sentences.len() * labels.count()];
    for (path, columns) in &files.summaries {
        let summary = files::read(path)?;
        let matches = source.find(&summary);
        for (row, quoted) in targets.chunks_mut(labels.count()).zip(matches.quoted) {
            columns.iter().for_each(|&column| row[column] |= quoted);
        }
        let line_ends: Vec<_> = summary.match_indices('\n').map(|(at, _)| at).collect();
        unmatched.extend(matches.unmatched.into_iter().map(|span| Unmatched {
            file: path.display().to_string(),
            line: 1 + line_ends.partition_point(|&end| end < span.start),
            text: summary[span].split_whitespace().collect::<Vec<_>>().join(" "),
        }));
    }
    Ok(Document { name: files.name, sentences, targets, ..Document::default() })
}

fn sentences(text: &str, splitting: Splitting) -> Result<Vec<String>> {
    let mut splitter = Splitter::new(splitting, 0);
    splitter.push(text);
    splitter.end();
    let found = std::iter::from_fn(|| splitter.pop().transpose());
    let sentences: Vec<_> = found.map(|sentence| Ok(sentence?.text)).collect::<Result<_>>()?;
    if sentences.is_empty() { Err(Error::input("there are no sentences")) } else { Ok(sentences) }
}
