//! The reader: an encoder that marks the words which answer a query, or says that none do.
//!
//! It joins the thesis's two methods: the query goes in front of each window, and the span selector
//! takes each token for a sentence. That is also `RobertaForQuestionAnswering`, so training starts
//! from a model of SQuAD 2.0. RoBERTa has BART's vocabulary, so it reads a transcript's own tokens.

use std::ops::Range;
use std::path::Path;

use goalsum_backend::{self as backend, Batch, DeviceOptions, Opened, Pooling, Purpose};
use goalsum_base::files::{read_json, write_json};
use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bart::Tokenizer;
use super::config::Family;
use super::encoder::CONFIG;
use super::location::parse_versioned;
use super::network::Head;
use super::scorer::{self, Plan};
use super::tensors::{self, Storage, Tensor, TensorFile, Tensors};
use super::{Config, Location, Place, Scorer, Source, Weights, names, workload};

pub const SQUAD: &str = "deepset/roberta-base-squad2@adc3b06f79f797d1c575d5479d6f5efe54a9e3b4";

const FORMAT_VERSION: u32 = 1;
const ADAPTER: &str = "reader.safetensors";
/// What a checkpoint calls the heads for a span's start and its end.
const OWN_HEADS: &str = "qa_outputs";
/// As it was trained on SQuAD.
const WINDOW_TOKENS: usize = 384;
/// Of a longer query, the reader sees the start.
const QUERY_TOKENS: usize = 64;
/// So that an answer, and the question before it, are together in some window.
const OVERLAP_TOKENS: usize = 96;
const ANSWER_TOKENS: usize = 40;

/// `reader.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    pub checkpoint: Source,
    #[serde(default)]
    pub training: Value,
}

/// What training added to a checkpoint, which is opened only when it is needed.
#[derive(Clone)]
pub struct Reader {
    pub manifest: Manifest,
    pub tuned: Tensors,
}

impl Reader {
    pub const FILE: &str = "reader.json";
    /// The room that a window takes on a device, where a sentence has at least two tokens.
    pub const WINDOW_ROOM: usize = WINDOW_TOKENS * Batch::MIN_SENTENCE_TOKENS;

    /// A published model, from a folder or the hub, with its own heads.
    pub fn published(name: &str) -> Result<Self> {
        let place = Place::named(name)?;
        let (config, base) = open(&place)?;
        let heads = names::heads(&config, 2).into_iter().zip(names::weight_and_bias(OWN_HEADS));
        let head = |((name, shape), own): ((String, Vec<usize>), String)| {
            Ok((name, Tensor { values: base.get(&own, &shape)?, shape }))
        };
        let tuned = heads.map(head).collect::<Result<_>>()?;
        let mut checkpoint = Source::unpinned(place);
        checkpoint.sha256 = Some(base.sha256()?);
        let manifest =
            Manifest { format_version: FORMAT_VERSION, checkpoint, training: Value::Null };
        Ok(Self { manifest, tuned })
    }

    pub fn load(location: Location<'_>) -> Result<Self> {
        let mut manifest: Manifest =
            location.json(Self::FILE, |json| parse_versioned(json, FORMAT_VERSION))?;
        // It is opened later, and may be saved elsewhere.
        if let Place::Local { folder } = &mut manifest.checkpoint.place {
            let path = location.home().join(&*folder);
            *folder = std::path::absolute(&path).map_err(Error::io(&path))?;
        }
        Ok(Self { manifest, tuned: location.tensors(ADAPTER)?.tensors()? })
    }

    pub fn save(&self, folder: &Path, storage: Storage) -> Result<()> {
        tensors::save(&folder.join(ADAPTER), &self.tuned, storage, None)?;
        write_json(&folder.join(Self::FILE), &self.manifest)
    }

    /// In the smallest format that changes no weight, since refusals were fitted to these.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        let mut values = self.tuned.values().flat_map(|tensor| &tensor.values);
        let fits_halves = values.all(|&value| Storage::F16.round(value) == value);
        self.save(folder, if fits_halves { Storage::F16 } else { Storage::F32 })
    }

    /// Opens the checkpoint, to read this tokenizer's ids.
    pub fn weights(&self, tokenizer: &Tokenizer) -> Result<Weights> {
        let Source { place, sha256, .. } = &self.manifest.checkpoint;
        let (config, base) = open(place)?;
        // bart-large-cnn lacks only `<mask>`.
        if config.family != Family::Roberta
            || !matches!(config.vocab_size.checked_sub(tokenizer.vocabulary()), Some(0 | 1))
            || config.positions() < WINDOW_TOKENS
        {
            return Err(Error::model(format_args!(
                "{place} is no RoBERTa with BART's vocabulary and {WINDOW_TOKENS} positions"
            )));
        }
        if *sha256 != Some(base.sha256()?) {
            return Err(Error::model(format_args!(
                "{} does not have the SHA-256 that the reader was trained on",
                base.place()
            )));
        }
        let weights = Weights::new(config, base)?.with(self.tuned.clone());
        weights.check_tuned(Head::Span.tensors(&weights.config, 1))?;
        Ok(weights)
    }

    pub fn plan(weights: &Weights) -> Plan<'_> {
        Plan { weights, head: Head::Span, labels: 1, pooling: Pooling::Cls }
    }

    /// It gives each token's probabilities of starting and of ending the answer.
    pub fn scorer(&self, tokenizer: &Tokenizer, device: DeviceOptions) -> Result<Box<dyn Scorer>> {
        scorer::open(device, &[Self::plan(&self.weights(tokenizer)?)], Self::WINDOW_ROOM)
    }

    pub fn open_for_training(weights: &Weights, device: DeviceOptions) -> Result<Opened> {
        let workload = workload::of_encoder(weights, Head::Span, [weights]);
        backend::open_for(Purpose::Training, device, &workload)
    }
}

fn open(place: &Place) -> Result<(Config, TensorFile)> {
    let checkpoint = place.checkpoint(Path::new("."))?;
    let path = checkpoint.file(CONFIG)?;
    let config = Config::parse(&read_json(&path)?).map_err(|error| error.within(path.display()))?;
    Ok((config, checkpoint.weights()?))
}

/// `<s> query </s></s> text </s>`. Marking the first token means that the text has no answer.
#[derive(Clone)]
pub struct Window {
    pub ids: Vec<u32>,
    /// The part of the whole text that it holds.
    pub text: Range<usize>,
}

impl Window {
    /// Windows of one length, which cover the text.
    pub fn all(query: &[u32], text: &[u32], [start, end]: [u32; 2]) -> Vec<Self> {
        let opening = [&[start], &query[..query.len().min(QUERY_TOKENS)], &[end, end]].concat();
        let fresh = WINDOW_TOKENS - opening.len() - 1 - OVERLAP_TOKENS;
        let beyond = text.len().saturating_sub(OVERLAP_TOKENS);
        let count = beyond.div_ceil(fresh).max(1);
        let window = |nth: usize| {
            let own =
                nth * beyond / count..text.len().min((nth + 1) * beyond / count + OVERLAP_TOKENS);
            Self { ids: [&opening[..], &text[own.clone()], &[end]].concat(), text: own }
        };
        (0..count).map(window).collect()
    }

    /// Where among the ids a token of the whole text is.
    pub fn row(&self, token: usize) -> usize {
        self.ids.len() - 1 - (self.text.end - token)
    }

    pub fn push_to(&self, batch: &mut Batch) {
        batch.push_window(self.ids.chunks(1));
        // Sentences would take two segments by turns.
        batch.segments.fill(0);
    }

    /// The likeliest span that lies within one of `stretches`, and its log-odds against none.
    pub fn answer(
        &self,
        scores: &[[f32; 2]],
        stretches: &[Range<usize>],
    ) -> Option<(Range<usize>, f32)> {
        let logs: Vec<_> =
            scores.iter().map(|pair| pair.map(|it| it.max(f32::MIN_POSITIVE).ln())).collect();
        let spans = stretches.iter().flat_map(|stretch| {
            let end = stretch.end.min(self.text.end);
            (stretch.start.max(self.text.start)..end).flat_map(move |first| {
                (first..end.min(first + ANSWER_TOKENS)).map(move |last| (first, last))
            })
        });
        let none = logs[0][0] + logs[0][1];
        let scored = |(first, last)| {
            (first..last + 1, logs[self.row(first)][0] + logs[self.row(last)][1] - none)
        };
        spans.map(scored).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_span_is_whole_in_a_window_that_fits() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let (query, text) =
                (vec![7; random.usize(1..90)], Vec::from_iter(10..random.u32(11..1200)));
            let windows = Window::all(&query, &text, [0, 2]);
            assert!(windows.iter().all(|it| it.ids.len() <= WINDOW_TOKENS));
            for first in 0..text.len() {
                let end = text.len().min(first + OVERLAP_TOKENS);
                let own = windows.iter().find(|it| it.text.start <= first && end <= it.text.end);
                assert_eq!(own.map(|it| it.ids[it.row(first)]), Some(text[first]));
            }
        }
    }

    #[test]
    fn an_answer_keeps_to_one_stretch_and_is_weighed_against_none() {
        let window = Window::all(&[7], &[10, 11, 12, 13], [0, 2]).remove(0);
        let mut scores = [[0.0; 2]; 9];
        scores[0] = [0.1, 0.2];
        scores[4..8].copy_from_slice(&[[0.5, 0.0], [0.0, 0.1], [0.4, 0.0], [0.0, 0.7]]);
        let (span, odds) = window.answer(&scores, &[0..2, 2..4]).unwrap();
        assert_eq!(span, 2..4);
        assert!((odds - 14_f32.ln()).abs() < 1e-5, "{odds}");
    }
}
