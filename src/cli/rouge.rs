//! `goalsum rouge`: summaries scored against their references.

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_core::meeting::read_text;
use goalsum_train::metrics::rouge::Rouge;

use super::print;

/// Score summaries against references with stemmed ROUGE, from 0 to 100
#[derive(clap::Args)]
pub struct Args {
    /// A text file with one summary a line
    predictions: PathBuf,
    /// Their references, in the same order
    references: PathBuf,
    /// How to print the figures
    #[arg(long, default_value = "table")]
    format: super::figures::Layout,
}

pub fn run(args: Args) -> Result<()> {
    let [predictions, references] = [&args.predictions, &args.references];
    let pairs = pair(lines(predictions)?, lines(references)?).map_err(|error| {
        error.within(format_args!("{} and {}", predictions.display(), references.display()))
    })?;
    let scores = pairs.iter().zip(1..).map(|((prediction, reference), number)| {
        Rouge::of(prediction, reference).map_err(|it| it.within(format_args!("summary {number}")))
    });
    let mean = Rouge::mean(&scores.collect::<Result<Vec<_>>>()?);
    let empty = pairs.iter().filter(|(prediction, _)| prediction.is_empty()).count();
    if empty > 0 {
        tracing::warn!("{empty} of the {} predictions are empty, and score 0", pairs.len());
    }
    print(match args.format {
        super::figures::Layout::Json => serde_json::to_string_pretty(&mean).expect("plain data"),
        _ => {
            let rows = Rouge::<f64>::NAMES.iter().zip(mean.figures());
            rows.map(|(name, figure)| format!("{name:<10}{figure:>6.2}"))
                .collect::<Vec<_>>()
                .join("\n")
        }
    })
}

fn lines(path: &Path) -> Result<Vec<String>> {
    Ok(read_text(path)?.lines().map(|line| line.trim().into()).collect())
}

/// Empty lines are spacing if the files match without them, and otherwise empty predictions.
fn pair(predictions: Vec<String>, references: Vec<String>) -> Result<Vec<(String, String)>> {
    let filled = |lines: &[String]| -> Vec<String> {
        lines.iter().filter(|line| !line.is_empty()).cloned().collect()
    };
    let (written, wanted) = (filled(&predictions), filled(&references));
    if wanted.is_empty() {
        return Err(Error::input("there are no references"));
    } else if written.len() == wanted.len() {
        if predictions.iter().zip(&references).any(|(a, b)| a.is_empty() != b.is_empty()) {
            tracing::warn!(
                "the files' empty lines differ; summaries are paired by order, not by line"
            );
        }
        return Ok(written.into_iter().zip(wanted).collect());
    }
    let lines = predictions.into_iter().zip(references);
    let pairs: Vec<_> = lines.filter(|(_, reference)| !reference.is_empty()).collect();
    let paired = pairs.iter().filter(|(prediction, _)| !prediction.is_empty()).count();
    if (paired, pairs.len()) != (written.len(), wanted.len()) {
        return Err(Error::input(format_args!(
            "there are {} predictions for {} references; give one of each a line",
            written.len(),
            wanted.len()
        )));
    }
    Ok(pairs)
}
