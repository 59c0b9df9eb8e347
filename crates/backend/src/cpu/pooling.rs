//! A sentence's rows into one vector, and back.

use std::ops::Range;

use super::memory::Tensor;
use super::{Slot, math};
use crate::{Pooled, Pooling};

impl Slot {
    /// The rows whose mean is a sentence's vector.
    pub(super) fn pooled_rows(&self, sentence: usize, pooled: Pooled) -> Range<usize> {
        let tokens = self.sentences.sequence(sentence);
        match pooled {
            Pooled::Tokens(Pooling::Cls) => tokens.start..tokens.start + 1,
            Pooled::Tokens(Pooling::Mean) => tokens,
            Pooled::Sentences => sentence..sentence + 1,
        }
    }
}

pub fn mean(hidden: &Tensor, rows: Range<usize>, vector: &mut [f32]) {
    let count = rows.len() as f32;
    vector.fill(0.0);
    rows.for_each(|row| math::add(hidden.row(row), vector));
    vector.iter_mut().for_each(|sum| *sum /= count);
}

pub fn backward(slot: &Slot, gradients: &[f32], pooled: Pooled, out: &mut Tensor) {
    let hidden = out.columns;
    let rows = if pooled == Pooled::Sentences { &slot.sentence_rows } else { &slot.windows };
    out.values[..rows.rows() * hidden].fill(0.0);
    for sentence in 0..slot.sentences.count() {
        let gradient = &gradients[sentence * hidden..][..hidden];
        let rows = slot.pooled_rows(sentence, pooled);
        let share = 1.0 / rows.len() as f32;
        rows.for_each(|row| math::add_scaled(share, gradient, &mut out.values[row * hidden..]));
    }
}
