//! What crosses to a kernel: the structs of `kernels/arguments.h`, which explains their fields.

use std::marker::PhantomData;

use bytemuck::Zeroable;

use crate::Dropout;

/// The bits of an f16 or a bf16.
pub type Half = u16;

/// An address on the device. The default is null.
#[derive(Clone, Copy, Default, Zeroable)]
#[repr(transparent)]
pub struct Pointer<T>(pub u64, PhantomData<T>);

impl<T> Pointer<T> {
    pub fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    pub fn offset(self, elements: usize) -> Self {
        Self::new(self.0 + (elements * size_of::<T>()) as u64)
    }
}

/// The driver's `CUtensorMap`.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct TensorMap([u64; 16]);

/// Declares structs in C's layout, and for tests the C++ that asserts the header's to be the same.
macro_rules! shared_with_kernels {
    ($(struct $name:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            #[derive(Clone, Copy, Zeroable)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }
        )*

        #[cfg(test)]
        pub fn layout_assertions() -> String {
            let mut facts = Vec::new();
            $(
                let name = stringify!($name);
                facts.push(format!("sizeof({name}) == {}", size_of::<$name>()));
                $(
                    let (field, offset) = (stringify!($field), std::mem::offset_of!($name, $field));
                    facts.push(format!("offsetof({name}, {field}) == {offset}"));
                    facts.push(format!("sizeof({name}::{field}) == {}", size_of::<$type>()));
                )*
            )*
            facts.iter().map(|fact| format!("static_assert({fact});\n")).collect()
        }
    };
}

pub const PARAMETERS_A_LAUNCH: usize = 64;

shared_with_kernels! {
    struct Geometry {
        threads: u32,
        blocks_per_sm: u32,
        shared_bytes: u32,
        rows: u32,
        columns: u32,
    }
    struct Signature {
        geometry: Geometry,
        argument_bytes: u32,
    }
    struct DropoutMask {
        key: u32,
        cutoff: u32,
        kept: f32,
    }
    struct Ranges {
        count: Pointer<u32>,
        offsets: Pointer<u32>,
    }
    struct Strided {
        data: Pointer<Half>,
        pitch: u32,
    }
    struct NormWeights {
        scale: Pointer<f32>,
        shift: Pointer<f32>,
        epsilon: f32,
    }
    struct EmbedArguments {
        rows: Pointer<u32>,
        ids: [Pointer<u32>; 3],
        tables: [Pointer<f32>; 3],
        norm: NormWeights,
        sum: Pointer<Half>,
        out: Pointer<Half>,
        columns: u32,
    }
    struct TableGradientArguments {
        groups: Ranges,
        tokens: Pointer<u32>,
        ids: Pointer<u32>,
        gradient: Pointer<Half>,
        table_gradient: Pointer<f32>,
        columns: u32,
    }
    struct AppendKvArguments {
        rows: Pointer<u32>,
        keys_and_values: Strided,
        entries: Pointer<u32>,
        cache: Strided,
    }
    struct DecodeAttentionArguments {
        rows: Pointer<u32>,
        queries: Strided,
        lists: Pointer<u32>,
        cache: Strided,
        out: Pointer<Half>,
        head_size: u32,
    }
    struct LogitsArguments {
        rows: Pointer<u32>,
        logits: Pointer<Half>,
        out: Pointer<f32>,
        columns: u32,
    }
    struct TokenLossArguments {
        rows: Pointer<u32>,
        logits: Pointer<Half>,
        targets: Pointer<u32>,
        losses: Pointer<f32>,
        columns: u32,
        weight: f32,
    }
    struct NormArguments {
        rows: Pointer<u32>,
        input: Pointer<Half>,
        norm: NormWeights,
        out: Pointer<Half>,
        columns: u32,
    }
    struct NormBackwardArguments {
        forward: NormArguments,
        gradient: Pointer<Half>,
        partial_sums: Pointer<f32>,
    }
    struct ElementwiseArguments {
        rows: Pointer<u32>,
        input: Pointer<Half>,
        out: Pointer<Half>,
        mask: DropoutMask,
        columns: u32,
    }
    struct SumRowsArguments {
        rows: Pointer<u32>,
        input: Pointer<Half>,
        partial_sums: Pointer<f32>,
        columns: u32,
    }
    struct AddPartialsArguments {
        partial_sums: Pointer<f32>,
        total: Pointer<f32>,
        parts: u32,
        columns: u32,
    }
    struct OperandPair {
        a: Pointer<Half>,
        b: Pointer<Half>,
        k: u32,
    }
    struct Epilogue {
        bias: Pointer<f32>,
        pre_activation: Pointer<Half>,
        gelu_input: Pointer<Half>,
        residual: Pointer<Half>,
        out: Pointer<Half>,
        dropout: DropoutMask,
        gelu: u32,
    }
    struct GemmArguments {
        rows: Pointer<u32>,
        pairs: [OperandPair; 2],
        columns: u32,
        epilogue: Epilogue,
        gradient: Pointer<f32>,
        outputs: u32,
        splits: u32,
    }
    struct AttentionArguments {
        cu_seqlens_q: Pointer<u32>,
        cu_seqlens_k: Pointer<u32>,
        queries: Strided,
        keys: Strided,
        values: Strided,
        out: Strided,
        logsumexp: Pointer<f32>,
        dropout: DropoutMask,
        bias: Pointer<f32>,
        head_size: u32,
        causal: u32,
    }
    struct AttentionBackwardArguments {
        forward: AttentionArguments,
        gradient: Strided,
        query_gradient: Strided,
        key_gradient: Strided,
        value_gradient: Strided,
        deltas: Pointer<f32>,
        bias_sums: Pointer<f32>,
    }
    struct Pooling {
        sentences: Ranges,
        columns: u32,
        mean: u32,
    }
    struct Heads {
        weight: Pointer<f32>,
        bias: Pointer<f32>,
        labels: u32,
    }
    struct ScoreArguments {
        pooling: Pooling,
        hidden: Pointer<Half>,
        heads: Heads,
        scores: Pointer<f32>,
    }
    struct PoolArguments {
        pooling: Pooling,
        hidden: Pointer<Half>,
        vectors: Pointer<f32>,
    }
    struct HeadsLossArguments {
        sentences: Pointer<u32>,
        vectors: Pointer<f32>,
        heads: Heads,
        targets: Pointer<f32>,
        weights: Pointer<f32>,
        logit_gradients: Pointer<f32>,
        losses: Pointer<f32>,
        vector_gradients: Pointer<f32>,
        weight_gradient: Pointer<f32>,
        bias_gradient: Pointer<f32>,
        loss: Pointer<f32>,
        columns: u32,
    }
    struct PositionsArguments {
        offsets: Pointer<u32>,
        vectors: Pointer<f32>,
        positions: Pointer<f32>,
        out: Pointer<Half>,
        columns: u32,
    }
    struct SpanArguments {
        offsets: Pointer<u32>,
        vectors: Pointer<f32>,
        heads: Heads,
        out: Pointer<f32>,
        targets: Pointer<f32>,
        weights: Pointer<f32>,
        losses: Pointer<f32>,
        columns: u32,
    }
    struct CosineLossArguments {
        sentences: Pointer<u32>,
        vectors: Pointer<f32>,
        targets: Pointer<f32>,
        weights: Pointer<f32>,
        losses: Pointer<f32>,
        vector_gradients: Pointer<f32>,
        labels: u32,
        columns: u32,
    }
    struct Parameter {
        values: Pointer<f32>,
        gradient: Pointer<f32>,
        mean: Pointer<f32>,
        variance: Pointer<f32>,
        matrix: Pointer<Half>,
        length: u32,
        first_block: u32,
        rate: f32,
        decay: f32,
    }
    struct GradientNormArguments {
        squares: Pointer<f32>,
        norm: Pointer<f32>,
        count: u32,
    }
    struct HopperGemmArguments {
        a: [TensorMap; 2],
        b: [TensorMap; 2],
        gemm: GemmArguments,
    }
    struct AdamWArguments {
        parameters: [Parameter; PARAMETERS_A_LAUNCH],
        count: u32,
        squares: Pointer<f32>,
        norm: Pointer<f32>,
        beta1: f32,
        beta2: f32,
        epsilon: f32,
        max_norm: f32,
        mean_correction: f32,
        variance_correction: f32,
    }
}

impl From<Option<Dropout>> for DropoutMask {
    fn from(dropout: Option<Dropout>) -> Self {
        dropout.map_or_else(Self::zeroed, |dropout| Self {
            key: dropout.key,
            cutoff: dropout.cutoff(),
            kept: 1.0 / (1.0 - dropout.rate),
        })
    }
}
