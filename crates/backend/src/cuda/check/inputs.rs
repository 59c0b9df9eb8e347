//! A probe's seeded inputs, which are the same numbers on every backend and at every precision.

use std::cell::RefCell;

use goalsum_base::Result;

use crate::{Attention, Backend, Batch, Columns, Dropout, Shape};

/// The first crosses the edge of every tile, and the second starts inside one.
pub const SEQUENCES: &[usize] = &[131, 6];
/// Of a table. It covers every id and position of [`SEQUENCES`].
pub const ENTRIES: usize = 136;
pub const DROPOUT: Dropout = Dropout { rate: 0.125, key: 1 };
const SENTENCE_TOKENS: usize = 20;

/// A loaded batch, and buffers with a row for each of its tokens.
pub struct Inputs<'a, B: Backend> {
    pub backend: &'a B,
    pub slot: B::Slot,
    pub tokens: usize,
    pub sentences: usize,
    random: RefCell<fastrand::Rng>,
}

impl<'a, B: Backend> Inputs<'a, B> {
    pub fn new(backend: &'a B, sequences: &[usize]) -> Result<Self> {
        let (mut random, mut batch) = (fastrand::Rng::with_seed(0), Batch::default());
        for &length in sequences {
            let ids: Vec<_> = (0..length).map(|_| random.u32(..ENTRIES as u32)).collect();
            batch.push_window(ids.chunks(SENTENCE_TOKENS));
        }
        let (tokens, sentences) = (batch.tokens(), batch.sentences());
        let mut slot = backend.slot(tokens, tokens)?;
        backend.load(&batch, &mut slot)?;
        Ok(Self { backend, slot, tokens, sentences, random: random.into() })
    }

    pub fn rows(&self) -> &B::Sequences {
        B::windows(&self.slot)
    }

    /// Numbers within `±reach`, which is a power of two. They have eight bits, as a bf16 does.
    pub fn values(&self, count: usize, reach: f32) -> Vec<f32> {
        let mut bytes = vec![0; count];
        self.random.borrow_mut().fill(&mut bytes);
        bytes.into_iter().map(|byte| f32::from(byte as i8) * (reach / 128.0)).collect()
    }

    /// Weights that keep a GEMM's outputs about as large as its inputs.
    pub fn weights(&self, Shape { outputs, inputs }: Shape) -> Vec<f32> {
        self.values(outputs * inputs, 2.0 / (1 << (inputs.ilog2() / 2)) as f32)
    }

    pub fn matrix(&self, shape: Shape) -> Result<B::Matrix> {
        self.backend.matrix(shape, &self.weights(shape))
    }

    pub fn floats(&self, count: usize) -> Result<B::Floats> {
        self.backend.adopt(self.values(count, 1.0))
    }

    /// From 0 to 1.
    pub fn shares(&self, count: usize) -> Result<B::Floats> {
        self.backend.adopt(self.values(count, 1.0).into_iter().map(f32::abs).collect())
    }

    pub fn tensor(&self, columns: usize) -> Result<B::Tensor> {
        self.filled(columns, &self.values(self.tokens * columns, 2.0))
    }

    /// All NaN, so that no kernel passes on what an earlier one left in the same memory.
    pub fn output(&self, columns: usize) -> Result<B::Tensor> {
        self.filled(columns, &vec![f32::NAN; self.tokens * columns])
    }

    pub fn output_floats(&self, count: usize) -> Result<B::Floats> {
        self.backend.adopt(vec![f32::NAN; count])
    }

    pub fn filled(&self, columns: usize, values: &[f32]) -> Result<B::Tensor> {
        let mut tensor = self.backend.tensor(values.len() / columns, columns)?;
        self.backend.write_tensor(values, &mut tensor)?;
        Ok(tensor)
    }

    pub fn read(&self, tensors: &[&B::Tensor], floats: &[&B::Floats]) -> Result<Vec<Vec<f32>>> {
        let tensors = tensors.iter().map(|tensor| self.backend.read_tensor(tensor));
        tensors.chain(floats.iter().map(|floats| self.backend.read(floats))).collect()
    }
}

/// Self-attention over rows of queries, keys and values side by side.
pub fn packed_attention<'a, B: Backend>(
    heads: usize,
    head_size: usize,
    rows: &'a B::Sequences,
    qkv: &'a B::Tensor,
) -> Attention<'a, B> {
    let third = |nth| Columns { tensor: qkv, first: nth * heads * head_size };
    Attention {
        queries: third(0),
        keys: third(1),
        values: third(2),
        query_sequences: rows,
        key_sequences: rows,
        heads,
        head_size,
        causal: false,
        bias: None,
        dropout: None,
    }
}
