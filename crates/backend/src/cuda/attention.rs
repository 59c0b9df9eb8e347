//! Launches attention, forward and backward.

use goalsum_base::Result;

use super::Cuda;
use super::arguments::{AttentionArguments, AttentionBackwardArguments, Pointer};
use super::memory::{Buffer, Tensor, unsupported};
use super::module::{Kernel, Module};
use super::slot::Sequences;
use super::tiles::{Operation, Tile};
use crate::{Attention, AttentionGradients, Columns, RelativeBias};

/// A grid is less than 65,536 deep.
const SEQUENCES_A_LAUNCH: usize = 1 << 15;
/// The widest head whose kernel sums the gradient of a relative bias.
const MAX_BIASED_HEAD: usize = 64;

/// One kernel, for two head sizes.
pub struct BySize<A>([Kernel<A>; 2]);

impl<A> BySize<A> {
    pub fn load(module: &Module, name: &str, sizes: [usize; 2]) -> Result<Self> {
        let [narrow, wide] = sizes.map(|size| module.kernel(&format!("{name}_{size}")));
        Ok(Self([narrow?, wide?]))
    }

    /// The one that does this attention, out of kernels with no mask, bias or spare columns.
    fn plain(&self, attention: &Attention<Cuda>) -> Option<&Kernel<A>> {
        let kernel = self.0.iter().find(|kernel| kernel.tile()[1] == attention.head_size);
        kernel.filter(|_| !attention.causal && attention.bias.is_none())
    }
}

/// The plain kernels, and the general ones that do whatever those cannot.
pub struct Variants<A> {
    plain: BySize<A>,
    general: BySize<A>,
}

impl<A> Variants<A> {
    pub fn load(module: &Module, plain: &str, general: &str) -> Result<Self> {
        Ok(Self {
            plain: BySize::load(module, plain, [32, 64])?,
            general: BySize::load(module, general, [64, 96])?,
        })
    }

    fn of(&self, attention: &Attention<Cuda>) -> Result<&Kernel<A>> {
        let size = attention.head_size;
        let most = attention.bias.map_or(self.general.0[1].tile()[1], |_| MAX_BIASED_HEAD);
        if size > most || !size.is_multiple_of(8) {
            return Err(unsupported(format_args!(
                "heads whose size is a multiple of 8 up to {most}, not {size}"
            )));
        }
        let general = &self.general.0[usize::from(size > self.general.0[0].tile()[1])];
        Ok(self.plain.plain(attention).unwrap_or(general))
    }
}

/// A block for each tile of each head of each sequence: the grids, with the first sequence of each.
fn grids<A>(
    kernel: &Kernel<A>,
    attention: &Attention<Cuda>,
    tiled: &Sequences,
) -> impl Iterator<Item = (usize, [usize; 3])> {
    // Two slots may round one count of sequences up differently.
    let sequences =
        attention.query_sequences.bucket.sequences.min(attention.key_sequences.bucket.sequences);
    let (tiles, heads) = (kernel.blocks_down(tiled.bucket.longest), attention.heads);
    let firsts = (0..sequences).step_by(SEQUENCES_A_LAUNCH);
    firsts.map(move |first| (first, [tiles, heads, SEQUENCES_A_LAUNCH.min(sequences - first)]))
}

fn arguments(
    attention: &Attention<Cuda>,
    first_sequence: usize,
    logsumexp: Option<&Buffer<f32>>,
    out: &Tensor,
) -> AttentionArguments {
    let &Attention { query_sequences, key_sequences, heads, bias, .. } = attention;
    let strided = |part: &Columns<Cuda>, sequences: &Sequences| {
        part.tensor.strided(sequences.rows, part.first)
    };
    AttentionArguments {
        cu_seqlens_q: query_sequences.cu_seqlens().offset(first_sequence),
        cu_seqlens_k: key_sequences.cu_seqlens().offset(first_sequence),
        queries: strided(&attention.queries, query_sequences),
        keys: strided(&attention.keys, key_sequences),
        values: strided(&attention.values, key_sequences),
        out: out.strided(query_sequences.rows, 0),
        logsumexp: logsumexp
            .map_or(Pointer::default(), |sums| sums.first(query_sequences.rows * heads)),
        dropout: attention.dropout.into(),
        bias: bias.map_or(Pointer::default(), |table| table.first(RelativeBias::BUCKETS * heads)),
        head_size: attention.head_size as u32,
        causal: attention.causal.into(),
    }
}

impl Cuda {
    pub(super) fn attend(
        &self,
        attention: &Attention<Self>,
        logsumexp: Option<&Buffer<f32>>,
        out: &Tensor,
    ) -> Result<()> {
        let &Attention { query_sequences: sequences, heads, head_size, .. } = attention;
        let small = self.kernels.small_attention.of(attention)?;
        let tile = self.tile_for(Operation::Attention { heads, head_size }, sequences.bucket.rows);
        // The large tile has no registers to spare for dropout, and short sequences half fill it.
        let large = self.kernels.large_attention.plain(attention).filter(|large| {
            let is_filled = sequences.bucket.longest >= large.tile()[0];
            tile == Tile::Large && is_filled && attention.dropout.is_none()
        });
        let kernel = large.unwrap_or(small);
        grids(kernel, attention, sequences).try_for_each(|(first, grid)| {
            kernel.launch(grid, &arguments(attention, first, logsumexp, out))
        })
    }

    pub(super) fn attend_backward(
        &self,
        attention: &Attention<Self>,
        logsumexp: &Buffer<f32>,
        output: &Tensor,
        gradient: &Tensor,
        out: AttentionGradients<Self>,
    ) -> Result<()> {
        let (backward, &Attention { query_sequences, key_sequences, heads, .. }) =
            (self.backward(), attention);
        let others = out.keys_and_values.as_deref().unwrap_or(out.queries);
        // Scratch holds the deltas, and behind them the parts of the bias's gradient.
        let (deltas, table) =
            ((query_sequences.rows * heads).next_multiple_of(8), RelativeBias::BUCKETS * heads);
        let arguments = |first_sequence, bias_sums| -> Result<_> {
            Ok(AttentionBackwardArguments {
                forward: arguments(attention, first_sequence, Some(logsumexp), output),
                gradient: gradient.strided(query_sequences.rows, 0),
                query_gradient: out.queries.strided(query_sequences.rows, attention.queries.first),
                key_gradient: others.strided(key_sequences.rows, attention.keys.first),
                value_gradient: others.strided(key_sequences.rows, attention.values.first),
                deltas: backward.scratch_for(deltas)?,
                bias_sums,
            })
        };

        let kernel = backward.query_gradient.of(attention)?;
        for (first, grid @ [tiles, _, sequences]) in grids(kernel, attention, query_sequences) {
            let Some(total) = &out.bias else {
                kernel.launch(grid, &arguments(first, Pointer::default())?)?;
                continue;
            };
            let sums = backward.scratch_for(deltas + tiles * sequences * table)?.offset(deltas);
            kernel.launch(grid, &arguments(first, sums)?)?;
            self.add_partials(sums, tiles * sequences, total, table)?;
        }
        // It reads the deltas that the first kernel left.
        let kernel = backward.key_value_gradient.of(attention)?;
        grids(kernel, attention, key_sequences).try_for_each(|(first, grid)| {
            kernel.launch(grid, &arguments(first, Pointer::default())?)
        })
    }
}
