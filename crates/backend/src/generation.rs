//! What writing text takes: a KV cache, and operations on a vocabulary's logits.

use goalsum_base::Result;

use super::{Backend, Columns};

/// The floats that [`Generation::logits`] adds to a row, which keep the next row aligned.
pub const LOGITS_TAIL: usize = 8;

/// Decoding, one token of each row at a time, and the loss that trains it.
///
/// A KV cache is a pool of numbered entries, each the key and the value of one token. A row lists
/// the entries that it attends to. So beams share their source and their common past, nothing is
/// copied when they swap places, and one text can start while others are under way.
pub trait Generation: Backend {
    type Cache: Send + Sync;
    /// A buffer of u32.
    type Indices: Send + Sync;

    /// With unspecified contents.
    fn cache(&self, entries: usize, heads: usize, head_size: usize) -> Result<Self::Cache>;
    fn indices(&self, length: usize) -> Result<Self::Indices>;
    /// Waits for all work so far, and overwrites the start of a buffer.
    fn write_indices(&self, values: &[u32], indices: &mut Self::Indices) -> Result<()>;

    /// Copies each row's key, and the value that follows it, to the entry `entries[row]`.
    fn append_kv(
        &self,
        rows: &Self::Sequences,
        keys_and_values: Columns<'_, Self>,
        entries: &Self::Indices,
        cache: &mut Self::Cache,
    ) -> Result<()>;

    /// Attention of each row to the entries `lists[lists[2 * row]..lists[2 * row + 1]]`.
    /// The rows of a sequence are a text's beams: their lists are equally long, and not empty.
    fn decode_attention(
        &self,
        rows: &Self::Sequences,
        queries: Columns<'_, Self>,
        lists: &Self::Indices,
        cache: &Self::Cache,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// Copies each row to `out`, followed by a tail that starts with its logsumexp.
    fn logits(
        &self,
        rows: &Self::Sequences,
        logits: &Self::Tensor,
        out: &mut Self::Floats,
    ) -> Result<()>;

    /// Writes each row's cross-entropy with its target to `losses`, and overwrites the logits with
    /// the gradient of `weight` times that.
    fn token_loss(
        &self,
        rows: &Self::Sequences,
        targets: &Self::Indices,
        weight: f32,
        logits: &mut Self::Tensor,
        losses: &mut Self::Floats,
    ) -> Result<()>;
}
