//! What a run leaves: `predictions.csv`, and then `run.json` with its settings and its cost.

use std::path::Path;

use goalsum_base::files;
use goalsum_base::{Error, Result};
use goalsum_core::window::Alignment;
use serde::{Deserialize, Serialize};

use crate::corpus::{BYTE_ORDER_MARK, Corpus, as_text, spreadsheet_writer};

const RUN: &str = "run.json";
const PREDICTIONS: &str = "predictions.csv";
const LEADING_COLUMNS: [&str; 3] = ["document", "nth", "sentence"];

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub cost: Cost,
    pub predictions: Vec<Prediction>,
}

/// What a method made of one label.
#[derive(Serialize, Deserialize)]
pub struct Prediction {
    pub label: String,
    #[serde(flatten)]
    pub setting: Setting,
    /// For the test documents, end to end.
    #[serde(skip)]
    pub selected: Vec<bool>,
}

/// What was tuned for one label; each method has one or two of these.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Setting {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<Alignment>,
}

/// Wall time depends on the machine and its load. Tokens do not.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    pub train_seconds: f64,
    pub tune_seconds: f64,
    pub test_seconds: f64,
    /// Through an encoder, forward and backward.
    pub tokens_trained: usize,
    /// Through an encoder, to score the test documents.
    pub tokens_encoded: usize,
}

impl Cost {
    /// The sum of some costs, shared among `count`.
    pub fn shared(costs: &[Self], count: usize) -> Self {
        let seconds = |of: fn(&Self) -> f64| costs.iter().map(of).sum::<f64>() / count as f64;
        let tokens = |of: fn(&Self) -> usize| costs.iter().map(of).sum::<usize>() / count;
        Self {
            train_seconds: seconds(|cost| cost.train_seconds),
            tune_seconds: seconds(|cost| cost.tune_seconds),
            test_seconds: seconds(|cost| cost.test_seconds),
            tokens_trained: tokens(|cost| cost.tokens_trained),
            tokens_encoded: tokens(|cost| cost.tokens_encoded),
        }
    }

    pub fn seconds(&self) -> f64 {
        self.train_seconds + self.tune_seconds + self.test_seconds
    }
}

impl Outcome {
    /// Several runs as one, with the predictions for just these labels.
    pub fn join(outcomes: Vec<Self>, labels: &[&String]) -> Self {
        let cost = Cost::shared(&outcomes.iter().map(|it| it.cost).collect::<Vec<_>>(), 1);
        let predictions = outcomes.into_iter().flat_map(|outcome| outcome.predictions);
        let wanted = predictions.filter(|prediction| labels.contains(&&prediction.label));
        Self { cost, predictions: wanted.collect() }
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(RUN).exists()
    }

    pub fn save(&self, folder: &Path, test: &Corpus) -> Result<()> {
        let path = folder.join(PREDICTIONS);
        files::replace(&path, |file| self.write_table(file, test)).map_err(Error::io(&path))?;
        files::write_json(&folder.join(RUN), self)
    }

    fn write_table(&self, mut out: impl std::io::Write, test: &Corpus) -> std::io::Result<()> {
        out.write_all(BYTE_ORDER_MARK)?;
        let mut writer = spreadsheet_writer(out);
        let labels = self.predictions.iter().map(|it| as_text(&it.label).into_owned());
        writer.write_record(LEADING_COLUMNS.map(String::from).into_iter().chain(labels))?;
        let rows = test.documents.iter().flat_map(|document| {
            (1..).zip(&document.sentences).map(|(nth, text)| (&document.name, nth, text))
        });
        for (row, (name, nth, text)) in rows.enumerate() {
            let marks: Vec<_> =
                self.predictions.iter().map(|it| u8::from(it.selected[row])).collect();
            writer.serialize((as_text(name), nth, as_text(text), marks))?;
        }
        writer.flush()
    }

    pub fn load(folder: &Path, test: &Corpus) -> Result<Self> {
        Self::read(folder, test).map_err(|cause| {
            let advice = format_args!("this kept run is damaged ({cause}); delete it to redo it");
            Error::input(advice).within(folder.display())
        })
    }

    fn read(folder: &Path, test: &Corpus) -> Result<Self> {
        let json = files::read_json(&folder.join(RUN))?;
        let mut outcome: Self = serde_json::from_slice(&json).map_err(Error::input)?;
        if !outcome.predictions.iter().map(|it| &it.label).eq(test.labels.names()) {
            return Err(Error::input(format_args!("{RUN} has other labels")));
        }
        let table = files::read(&folder.join(PREDICTIONS))?;
        // Sorted in a spreadsheet, the marks would pass for those of other sentences.
        let mut sentences = test.documents.iter().flat_map(|document| &document.sentences);
        let changed = || Error::input(format_args!("{PREDICTIONS} has been changed"));
        for row in csv::Reader::from_reader(&table[..]).records() {
            let row = row.map_err(|_| changed())?;
            if row.get(2) != sentences.next().map(|text| as_text(text)).as_deref() {
                return Err(changed());
            }
            for (prediction, column) in outcome.predictions.iter_mut().zip(LEADING_COLUMNS.len()..)
            {
                let mark = row.get(column).filter(|mark| ["0", "1"].contains(mark));
                prediction.selected.push(mark.ok_or_else(changed)? == "1");
            }
        }
        sentences.next().map_or(Ok(outcome), |_| Err(changed()))
    }
}
