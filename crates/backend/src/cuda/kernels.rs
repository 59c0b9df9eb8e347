//! The kernels that a backend holds, by the names that `kernels/*.cu` give them.

use goalsum_base::{Error, Result};

use super::arguments::*;
use super::attention::{BySize, Variants};
use super::gemm::Gemm;
use super::generation::Decoding;
use super::gpu::Gpu;
use super::memory::Buffer;
use super::module::{Kernel, Module};

/// 64 MiB: six splits of BERT-base's largest weight gradient.
const SCRATCH_FLOATS: usize = 1 << 24;

pub struct Forward {
    pub decoding: Decoding,
    pub embed: Kernel<EmbedArguments>,
    pub gemm: Gemm,
    pub large_attention: BySize<AttentionArguments>,
    pub small_attention: Variants<AttentionArguments>,
    pub norm: Kernel<NormArguments>,
    pub tanh_gelu: Kernel<ElementwiseArguments>,
    pub pool: Kernel<PoolArguments>,
    pub add_positions: Kernel<PositionsArguments>,
    pub score: Kernel<ScoreArguments>,
    pub span_softmax: Kernel<SpanArguments>,
}

impl Forward {
    pub fn load(module: &Module) -> Result<Self> {
        Ok(Self {
            decoding: Decoding::load(module)?,
            embed: module.kernel("embed")?,
            gemm: Gemm::load(module, "gemm")?,
            large_attention: BySize::load(module, "attention_large", [32, 64])?,
            small_attention: Variants::load(module, "attention_small", "attention_general")?,
            norm: module.kernel("norm")?,
            tanh_gelu: module.kernel("tanh_gelu")?,
            pool: module.kernel("pool")?,
            add_positions: module.kernel("add_positions")?,
            score: module.kernel("score")?,
            span_softmax: module.f32_kernel("span_softmax")?,
        })
    }
}

pub struct Backward {
    pub dropout: Kernel<ElementwiseArguments>,
    pub add: Kernel<ElementwiseArguments>,
    pub tanh_gelu: Kernel<ElementwiseArguments>,
    pub input_gradient: Gemm,
    pub weight_gradient: Gemm,
    pub sum_rows: Kernel<SumRowsArguments>,
    pub add_partials: Kernel<AddPartialsArguments>,
    pub query_gradient: Variants<AttentionBackwardArguments>,
    pub key_value_gradient: Variants<AttentionBackwardArguments>,
    pub norm: Kernel<NormBackwardArguments>,
    pub table_gradient: Kernel<TableGradientArguments>,
    pub pool_backward: Kernel<PoolArguments>,
    pub heads_loss: Kernel<HeadsLossArguments>,
    pub heads_gradient: Kernel<HeadsLossArguments>,
    pub cosine_loss: Kernel<CosineLossArguments>,
    pub add_losses: Kernel<AddPartialsArguments>,
    pub gradient_squares: Kernel<AdamWArguments>,
    pub gradient_norm: Kernel<GradientNormArguments>,
    pub adamw: Kernel<AdamWArguments>,
    /// What one launch of an operation leaves for its next. All operations take turns in it.
    pub scratch: Buffer<f32>,
}

impl Backward {
    pub fn load(gpu: &Gpu, module: &Module) -> Result<Self> {
        Ok(Self {
            dropout: module.kernel("dropout")?,
            add: module.kernel("add")?,
            tanh_gelu: module.kernel("tanh_gelu_backward")?,
            input_gradient: Gemm::load(module, "input_gradient")?,
            weight_gradient: Gemm::load(module, "weight_gradient")?,
            sum_rows: module.kernel("sum_rows")?,
            add_partials: module.f32_kernel("add_partials")?,
            query_gradient: Variants::load(module, "query_gradient", "query_gradient_general")?,
            key_value_gradient: Variants::load(
                module,
                "key_value_gradient",
                "key_value_gradient_general",
            )?,
            norm: module.kernel("norm_backward")?,
            table_gradient: module.kernel("table_gradient")?,
            pool_backward: module.kernel("pool_backward")?,
            heads_loss: module.f32_kernel("heads_loss")?,
            heads_gradient: module.f32_kernel("heads_gradient")?,
            cosine_loss: module.f32_kernel("cosine_loss")?,
            add_losses: module.f32_kernel("add_losses")?,
            gradient_squares: module.f32_kernel("gradient_squares")?,
            gradient_norm: module.f32_kernel("gradient_norm")?,
            adamw: module.f32_kernel("adamw")?,
            scratch: Buffer::new(gpu, SCRATCH_FLOATS)?,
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
