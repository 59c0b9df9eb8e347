//! The kernels that a backend holds, by the names that `kernels/*.cu` give them.

use super::arguments::*;
use super::attention::BySize;
use super::card::Card;
use super::memory::Buffer;
use super::module::{Kernel, Module};
use super::product::Product;
use crate::error::{Error, Result};

/// 64 MiB: six splits of BERT-base's largest weight gradient.
const SCRATCH_FLOATS: usize = 1 << 24;

pub struct Forward {
    pub embed: Kernel<EmbedArguments>,
    pub product: Product,
    pub large_attention: BySize<AttentionArguments>,
    pub small_attention: BySize<AttentionArguments>,
    pub norm: Kernel<NormArguments>,
    pub score: Kernel<ScoreArguments>,
}

impl Forward {
    pub fn load(module: &Module) -> Result<Self> {
        Ok(Self {
            embed: module.kernel("embed")?,
            product: Product::load(module, "product")?,
            large_attention: BySize::load(module, "attention_large")?,
            small_attention: BySize::load(module, "attention_small")?,
            norm: module.kernel("norm")?,
            score: module.kernel("score")?,
        })
    }
}

pub struct Backward {
    pub dropout: Kernel<DropoutArguments>,
    pub input_gradient: Product,
    pub weight_gradient: Product,
    pub sum_rows: Kernel<SumRowsArguments>,
    pub add_partials: Kernel<AddPartialsArguments>,
    pub query_gradient: BySize<AttentionBackwardArguments>,
    pub key_value_gradient: BySize<AttentionBackwardArguments>,
    pub norm: Kernel<NormBackwardArguments>,
    pub table_gradient: Kernel<TableGradientArguments>,
    pub pool: Kernel<PoolArguments>,
    pub pool_backward: Kernel<PoolArguments>,
    pub heads_loss: Kernel<HeadsLossArguments>,
    pub heads_gradient: Kernel<HeadsLossArguments>,
    pub gradient_squares: Kernel<AdamWArguments>,
    pub gradient_norm: Kernel<GradientNormArguments>,
    pub adamw: Kernel<AdamWArguments>,
    /// What one launch of an operation leaves for its next. All operations take turns in it.
    pub scratch: Buffer<f32>,
}

impl Backward {
    pub fn load(card: &Card, module: &Module) -> Result<Self> {
        Ok(Self {
            dropout: module.kernel("dropout")?,
            input_gradient: Product::load(module, "input_gradient")?,
            weight_gradient: Product::load(module, "weight_gradient")?,
            sum_rows: module.kernel("sum_rows")?,
            add_partials: module.f32_kernel("add_partials")?,
            query_gradient: BySize::load(module, "query_gradient")?,
            key_value_gradient: BySize::load(module, "key_value_gradient")?,
            norm: module.kernel("norm_backward")?,
            table_gradient: module.kernel("table_gradient")?,
            pool: module.kernel("pool")?,
            pool_backward: module.kernel("pool_backward")?,
            heads_loss: module.f32_kernel("heads_loss")?,
            heads_gradient: module.f32_kernel("heads_gradient")?,
            gradient_squares: module.f32_kernel("gradient_squares")?,
            gradient_norm: module.f32_kernel("gradient_norm")?,
            adamw: module.f32_kernel("adamw")?,
            scratch: Buffer::new(card, SCRATCH_FLOATS)?,
        })
    }

    pub fn scratch_for(&self, floats: usize) -> Result<Pointer<f32>> {
        if floats > SCRATCH_FLOATS {
            return Err(Error::limit(format!(
                "this batch needs {floats} partial sums, and a GPU has room for {SCRATCH_FLOATS}"
            )));
        }
        Ok(self.scratch.pointer())
    }
}
