//! The decoder on a device, a token of each beam at a time over its caches.

use goalsum_backend::{Batch, Columns, DeviceInfo, Epilogue, Generation, LOGITS_TAIL};
use goalsum_base::Result;

use super::Weights;
use super::config::{MAX_SOURCE_TOKENS, Side};
use super::cross::CrossAttention;
use super::encoder::one_text;
use super::settings::{MAX_BEAMS, MAX_LENGTH};
use super::stack::Stack;
use super::words::Words;
use crate::model::network::{Builder, FeedForwardBuffers, Layer, Pass, Site, residual};

/// The most beams in a step, of all texts together. By then a CPU waits on sums, not on weights.
pub const ROWS: usize = 32;
/// The tokens in the caches: enough for the largest search, and 0.8 GB of bart-large's in f32.
pub const ENTRIES: usize = MAX_SOURCE_TOKENS + MAX_BEAMS * MAX_LENGTH;

/// One token of each beam. A window of the batch is a text, and its rows are the beams.
#[derive(Default)]
pub struct Step {
    pub batch: Batch,
    /// The entry that each row fills.
    pub entries: Vec<u32>,
    /// The entries of each row's tokens so far, and of its source, as lists for
    /// [`Generation::decode_attention`].
    pub past: Vec<u32>,
    pub source: Vec<u32>,
}

pub trait Decode: Send {
    fn info(&self) -> DeviceInfo;

    /// Puts the keys and values of the encoder's output in these entries, for all beams to share.
    fn cache_source(&mut self, hidden: &[f32], entries: &[u32]) -> Result<()>;

    /// Each row's logits, as [`Generation::logits`] lays them out.
    fn step(&mut self, step: &Step) -> Result<&[f32]>;
}

pub struct Decoder<B: Generation> {
    words: Words<B>,
    stack: Stack<B>,
    /// One for each layer.
    caches: Vec<B::Cache>,
    buffers: Buffers<B>,
    slot: B::Slot,
    source_slot: B::Slot,
    source: B::Tensor,
    source_keys_and_values: B::Tensor,
    logits: B::Tensor,
    results: B::Floats,
    results_a_row: usize,
    backend: B,
}

/// What a layer reads and writes in a step.
struct Buffers<B: Generation> {
    width: usize,
    entries: B::Indices,
    past: B::Indices,
    source: B::Indices,
    hidden: B::Tensor,
    qkv: B::Tensor,
    queries: B::Tensor,
    context: B::Tensor,
    sum: B::Tensor,
    feed_forward: FeedForwardBuffers<B>,
}

impl<B: Generation> Buffers<B> {
    fn run_layer(
        &mut self,
        pass @ &Pass { backend, rows, .. }: &Pass<'_, B>,
        layer: &Layer<B>,
        cross: &CrossAttention<B>,
        cache: &mut B::Cache,
    ) -> Result<()> {
        let Self { width, entries, past, source, hidden, qkv, queries, context, sum, feed_forward } =
            self;
        layer.attention.qkv.forward(pass, hidden, Epilogue::default(), qkv)?;
        backend.append_kv(rows, Columns { tensor: qkv, first: *width }, entries, cache)?;
        backend.decode_attention(rows, Columns { tensor: qkv, first: 0 }, past, cache, context)?;
        layer.attention.output.forward(
            pass,
            context,
            residual(pass, Site::AttentionOutput, hidden),
            sum,
        )?;
        layer.attention_norm.forward(pass, sum, hidden)?;

        cross.query.forward(pass, hidden, Epilogue::default(), queries)?;
        backend.decode_attention(
            rows,
            Columns { tensor: queries, first: 0 },
            source,
            cache,
            context,
        )?;
        cross.output.forward(
            pass,
            context,
            residual(pass, Site::CrossAttentionOutput, hidden),
            sum,
        )?;
        cross.norm.forward(pass, sum, hidden)?;

        layer.feed_forward.forward(pass, hidden, feed_forward, sum)?;
        layer.output_norm.forward(pass, sum, hidden)
    }
}

impl<B: Generation> Decoder<B> {
    pub fn new(backend: B, weights: &Weights) -> Result<Self> {
        let (config, sizes) = (&weights.config, weights.config.sizes(Side::Decoder));
        let [builder, source] =
            &[ROWS, MAX_SOURCE_TOKENS].map(|it| Builder::new(&backend, weights, it));
        let (width, results_a_row) = (config.d_model, config.padded_vocabulary() + LOGITS_TAIL);
        let cache = |_| backend.cache(ENTRIES, sizes.heads, sizes.head_size);
        let lists = || backend.indices(2 * ROWS + ENTRIES);
        let buffers = Buffers {
            width,
            entries: backend.indices(MAX_SOURCE_TOKENS)?,
            past: lists()?,
            source: lists()?,
            hidden: builder.tensor(width)?,
            qkv: builder.tensor(3 * width)?,
            queries: builder.tensor(width)?,
            context: builder.tensor(width)?,
            sum: builder.tensor(width)?,
            feed_forward: FeedForwardBuffers::new(builder, sizes.feed_forward, false)?,
        };
        Ok(Self {
            caches: (0..sizes.layers).map(cache).collect::<Result<_>>()?,
            words: Words::new(builder)?,
            stack: Stack::new(Side::Decoder, [builder, source])?,
            buffers,
            slot: backend.slot(ROWS, ROWS * results_a_row)?,
            source_slot: backend.slot(MAX_SOURCE_TOKENS, 1)?,
            source: source.tensor(width)?,
            source_keys_and_values: source.tensor(2 * width)?,
            logits: builder.tensor(config.padded_vocabulary())?,
            results: builder.zeros(ROWS * results_a_row)?,
            results_a_row,
            backend,
        })
    }
}

fn layers<B: Generation>(
    stack: &Stack<B>,
) -> impl Iterator<Item = (&Layer<B>, &CrossAttention<B>)> {
    stack.layers.iter().map(|(layer, cross)| (layer, cross.as_ref().expect("it is a decoder")))
}

impl<B: Generation> Decode for Decoder<B> {
    fn info(&self) -> DeviceInfo {
        self.backend.info()
    }

    fn cache_source(&mut self, hidden: &[f32], entries: &[u32]) -> Result<()> {
        let Self { backend, source_slot: slot, source_keys_and_values: tensor, buffers, .. } = self;
        // Only the number of rows matters.
        backend.load(&one_text(entries), slot)?;
        backend.write_tensor(hidden, &mut self.source)?;
        backend.write_indices(entries, &mut buffers.entries)?;
        let pass = Pass::new(&*backend, slot, None);
        for ((_, cross), cache) in layers(&self.stack).zip(&mut self.caches) {
            cross.key_value.forward(&pass, &self.source, Epilogue::default(), tensor)?;
            backend.append_kv(pass.rows, Columns { tensor, first: 0 }, &buffers.entries, cache)?;
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<&[f32]> {
        let Self { backend, words, stack, caches, buffers, slot, logits, results, .. } = self;
        backend.load(&step.batch, slot)?;
        backend.write_indices(&step.entries, &mut buffers.entries)?;
        backend.write_indices(&step.past, &mut buffers.past)?;
        backend.write_indices(&step.source, &mut buffers.source)?;
        let pass = &Pass::new(&*backend, slot, None);
        backend.replay(slot, || {
            backend.embed(slot, stack.embeddings(&words.table), None, &mut buffers.hidden)?;
            for ((layer, cross), cache) in layers(stack).zip(caches) {
                buffers.run_layer(pass, layer, cross, cache)?;
            }
            words.logits(pass, &buffers.hidden, logits)?;
            backend.logits(pass.rows, logits, results)
        })?;
        backend.download(results, step.batch.tokens() * self.results_a_row, slot)?;
        backend.wait(slot)
    }
}
