//! Launches the kernels of [`Generation`].

use goalsum_base::Result;

use super::Cuda;
use super::arguments::{
    AppendKvArguments, DecodeAttentionArguments, LogitsArguments, TokenLossArguments,
};
use super::memory::{Buffer, Tensor, unsupported};
use super::module::{Kernel, Module};
use super::slot::Sequences;
use crate::{Columns, Generation, LOGITS_TAIL};

pub struct Decoding {
    append_kv: Kernel<AppendKvArguments>,
    decode_attention: Kernel<DecodeAttentionArguments>,
    logits: Kernel<LogitsArguments>,
    token_loss: Kernel<TokenLossArguments>,
}

impl Decoding {
    pub fn load(module: &Module) -> Result<Self> {
        Ok(Self {
            append_kv: module.kernel("append_kv")?,
            decode_attention: module.kernel("decode_attention")?,
            logits: module.kernel("logits")?,
            token_loss: module.kernel("token_loss")?,
        })
    }
}

pub struct KvCache {
    entries: Tensor,
    heads: usize,
    head_size: usize,
}

impl Generation for Cuda {
    type Cache = KvCache;
    type Indices = Buffer<u32>;

    fn cache(&self, entries: usize, heads: usize, head_size: usize) -> Result<KvCache> {
        let [_, most] = self.kernels.decoding.decode_attention.tile();
        if head_size > most || !head_size.is_multiple_of(8) {
            let sizes = format_args!("decoder heads of 8, 16 and so on to {most}, not {head_size}");
            return Err(unsupported(sizes));
        }
        Ok(KvCache {
            entries: Tensor::new(&self.gpu, entries, 2 * heads * head_size)?,
            heads,
            head_size,
        })
    }

    fn indices(&self, length: usize) -> Result<Buffer<u32>> {
        Buffer::new(&self.gpu, length)
    }

    fn write_indices(&self, values: &[u32], indices: &mut Buffer<u32>) -> Result<()> {
        indices.write(values)
    }

    fn append_kv(
        &self,
        rows: &Sequences,
        Columns { tensor, first }: Columns<'_, Self>,
        entries: &Buffer<u32>,
        cache: &mut KvCache,
    ) -> Result<()> {
        let kernel = &self.kernels.decoding.append_kv;
        let arguments = AppendKvArguments {
            rows: rows.rows_there(),
            keys_and_values: tensor.strided(rows.rows, first),
            entries: entries.first(rows.rows),
            cache: cache.entries.strided(0, 0),
        };
        kernel.launch([kernel.blocks_down(rows.bucket.rows), 1, 1], &arguments)
    }

    fn decode_attention(
        &self,
        rows: &Sequences,
        Columns { tensor, first }: Columns<'_, Self>,
        lists: &Buffer<u32>,
        cache: &KvCache,
        out: &mut Tensor,
    ) -> Result<()> {
        let arguments = DecodeAttentionArguments {
            rows: rows.rows_there(),
            queries: tensor.strided(rows.rows, first),
            lists: lists.first(2 * rows.rows),
            cache: cache.entries.strided(0, 0),
            out: out.shaped(rows.rows, cache.heads * cache.head_size),
            head_size: cache.head_size as u32,
        };
        self.kernels
            .decoding
            .decode_attention
            .launch([rows.bucket.rows, cache.heads, 1], &arguments)
    }

    fn logits(&self, rows: &Sequences, logits: &Tensor, out: &mut Buffer<f32>) -> Result<()> {
        let arguments = LogitsArguments {
            rows: rows.rows_there(),
            logits: logits.shaped(rows.rows, logits.columns),
            out: out.first(rows.rows * (logits.columns + LOGITS_TAIL)),
            columns: logits.columns as u32,
        };
        self.kernels.decoding.logits.launch([rows.bucket.rows, 1, 1], &arguments)
    }

    fn token_loss(
        &self,
        rows: &Sequences,
        targets: &Buffer<u32>,
        weight: f32,
        logits: &mut Tensor,
        losses: &mut Buffer<f32>,
    ) -> Result<()> {
        let arguments = TokenLossArguments {
            rows: rows.rows_there(),
            logits: logits.shaped(rows.rows, logits.columns),
            targets: targets.first(rows.rows),
            losses: losses.first(rows.rows),
            columns: logits.columns as u32,
            weight,
        };
        self.kernels.decoding.token_loss.launch([rows.bucket.rows, 1, 1], &arguments)
    }
}
