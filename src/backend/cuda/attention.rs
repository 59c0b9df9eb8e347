//! Launches attention, forward and backward.

use super::Cuda;
use super::arguments::{AttentionArguments, AttentionBackwardArguments, Pointer};
use super::memory::{Buffer, Tensor, unsupported};
use super::module::{Kernel, Module};
use super::settings::Tile;
use super::slot::Spans;
use crate::backend::{Attention, Columns};
use crate::error::Result;

/// One kernel, for each head size.
pub struct BySize<A>([Kernel<A>; 2]);

impl<A> BySize<A> {
    pub fn load(module: &Module, name: &str) -> Result<Self> {
        let kernel = |size| module.kernel(&format!("{name}_{size}"));
        Ok(Self([kernel(32)?, kernel(64)?]))
    }

    fn of(&self, head_size: usize) -> Result<&Kernel<A>> {
        let kernel = self.0.iter().find(|kernel| kernel.tile()[1] == head_size);
        kernel.ok_or_else(|| unsupported(format_args!("heads of size 32 or 64, not {head_size}")))
    }
}

/// A block for each tile of each head of each span.
fn grid<A>(kernel: &Kernel<A>, spans: &Spans, heads: usize) -> [usize; 3] {
    [kernel.blocks_down(spans.bucket.longest), heads, spans.bucket.spans]
}

fn arguments(
    attention: &Attention<Cuda>,
    log_sums: Option<&Buffer<f32>>,
    out: &Tensor,
) -> AttentionArguments {
    let &Attention { query_spans, key_spans, heads, .. } = attention;
    let strided = |part: &Columns<Cuda>, spans: &Spans| part.tensor.strided(spans.rows, part.first);
    AttentionArguments {
        query_offsets: query_spans.offsets(),
        key_offsets: key_spans.offsets(),
        queries: strided(&attention.queries, query_spans),
        keys: strided(&attention.keys, key_spans),
        values: strided(&attention.values, key_spans),
        out: out.strided(query_spans.rows, 0),
        log_sums: log_sums.map_or(Pointer::default(), |sums| sums.first(query_spans.rows * heads)),
        dropout: attention.dropout.into(),
    }
}

impl Cuda {
    pub(super) fn attend(
        &self,
        attention: &Attention<Self>,
        log_sums: Option<&Buffer<f32>>,
        out: &Tensor,
    ) -> Result<()> {
        let &Attention { query_spans: spans, heads, head_size, .. } = attention;
        let large = self.kernels.large_attention.of(head_size)?;
        let small = self.kernels.small_attention.of(head_size)?;
        let large_pays = spans.bucket.longest >= large.tile()[0]
            && large.blocks_down(spans.bucket.rows) * heads >= large.resident_blocks(&self.card);
        let wants_large = self.tile.map_or(large_pays, |only| only == Tile::Large);
        // The large tile has no registers to spare for dropout.
        let kernel = if wants_large && attention.dropout.is_none() { large } else { small };
        kernel.launch(grid(kernel, spans, heads), &arguments(attention, log_sums, out))
    }

    pub(super) fn attend_backward(
        &self,
        attention: &Attention<Self>,
        log_sums: &Buffer<f32>,
        output: &Tensor,
        gradient: &Tensor,
        out: &Tensor,
    ) -> Result<()> {
        let (backward, &Attention { query_spans, key_spans, heads, head_size, .. }) =
            (self.backward(), attention);
        let arguments = AttentionBackwardArguments {
            forward: arguments(attention, Some(log_sums), output),
            gradient: gradient.strided(query_spans.rows, 0),
            query_gradient: out.strided(query_spans.rows, attention.queries.first),
            key_gradient: out.strided(key_spans.rows, attention.keys.first),
            value_gradient: out.strided(key_spans.rows, attention.values.first),
            deltas: backward.scratch_for(query_spans.rows * heads)?,
        };
        // The first leaves the deltas that the second reads.
        for (kernels, spans) in
            [(&backward.query_gradient, query_spans), (&backward.key_value_gradient, key_spans)]
        {
            let kernel = kernels.of(head_size)?;
            kernel.launch(grid(kernel, spans, heads), &arguments)?;
        }
        Ok(())
    }
}
