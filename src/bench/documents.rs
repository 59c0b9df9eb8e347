//! Whole documents through the pipeline: tokenizing, windows, the device and merging.

use std::fmt;
use std::time::Duration;

use goalsum_backend::DeviceInfo;
use goalsum_base::Result;
use goalsum_core::pipeline::{Input, Pipeline, Resume, Totals, block_on};
use goalsum_core::window::Stride;
use serde::Serialize;
use tokio_stream::StreamExt;

use super::latency::Latency;
use super::{Document, time_runs};

#[derive(Serialize)]
pub struct DocumentsReport {
    model: String,
    device: DeviceInfo,
    stride: Stride,
    documents: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    document: String,
    #[serde(flatten)]
    totals: Totals,
    runs: usize,
    /// The median run.
    seconds: f64,
    sentences_per_second: f64,
    tokens_per_second: f64,
}

/// Scores each document alone: once to warm up, and then for `budget`.
pub fn run(
    pipeline: &Pipeline,
    documents: Vec<Document>,
    budget: Duration,
) -> Result<DocumentsReport> {
    let measure = |Document { name, sentences }| {
        let totals = score(pipeline, &sentences)?;
        let times = Latency::of(time_runs(budget, || score(pipeline, &sentences).map(drop))?);
        Ok(Row {
            document: name,
            totals,
            runs: times.count,
            seconds: times.p50,
            sentences_per_second: totals.sentences as f64 / times.p50,
            tokens_per_second: totals.tokens as f64 / times.p50,
        })
    };
    Ok(DocumentsReport {
        model: pipeline.settings().description.clone(),
        device: pipeline.engine().info().clone(),
        stride: pipeline.settings().stride,
        documents: documents.into_iter().map(measure).collect::<Result<_>>()?,
    })
}

fn score(pipeline: &Pipeline, sentences: &[String]) -> Result<Totals> {
    let input = tokio_stream::once(Ok(Input::Sentences(sentences.to_vec())));
    let mut scoring = pipeline.score(input, Resume::default());
    block_on(async {
        while scoring.try_next().await?.is_some() {}
        Ok(scoring.totals())
    })
}

impl fmt::Display for DocumentsReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, stride {}\n{}\n", self.model, self.stride, self.device)?;
        write!(
            f,
            "sentences  windows    tokens  runs   seconds  sentences/s   tokens/s  document"
        )?;
        self.documents.iter().try_for_each(|row| {
            let Totals { sentences, windows, tokens } = row.totals;
            write!(f, "\n{sentences:>9} {windows:>8} {tokens:>9} {:>5}", row.runs)?;
            write!(f, " {:>9.3} {:>12.1}", row.seconds, row.sentences_per_second)?;
            write!(f, " {:>10.0}  {}", row.tokens_per_second, row.document)
        })
    }
}
