//! A pipeline for tests: three labels, one token a word, and arithmetic for a device.

use std::sync::Arc;

use goalsum_backend::Batch;
use goalsum_base::Result;

use super::{Pipeline, Settings};
use crate::engine::testing::engine;
use crate::labels::Labels;
use crate::window::{Alignment, Stride};

pub const MAX_TOKENS: usize = 24;

pub fn parts(sentence: &str) -> Vec<Vec<u32>> {
    let id = |word: &str| word.bytes().map(u32::from).sum();
    let ids: Vec<u32> = sentence.split(' ').map(id).collect();
    ids.chunks(MAX_TOKENS - 2).map(|part| [&[1], part, &[2]].concat()).collect()
}

/// `inspect` sees each batch, and may hold the device up or fail it.
pub fn pipeline(
    stride: Stride,
    inspect: impl FnMut(&Batch) -> Result<()> + Send + 'static,
) -> Pipeline {
    Pipeline {
        settings: Settings {
            labels: Labels::new(["6", "7", "13"].map(String::from).into()).unwrap(),
            thresholds: vec![0.5; 3],
            details: Default::default(),
            untrained: Vec::new(),
            languages: Default::default(),
            alignments: Alignment::ALL.into(),
            max_tokens: MAX_TOKENS,
            stride,
            has_context: true,
            passes: 1,
            fingerprint: "arithmetic".into(),
            description: String::new(),
        },
        engine: Arc::new(engine(3, 2 * MAX_TOKENS, inspect)),
        tokenize: Arc::new(|sentence| Ok(parts(sentence))),
    }
}
