// The KV cache's append, and decode attention: one query a row, over the entries that the row lists.
//
// Shapes  The cache is [entry][K or V][head][D] in f16 or bf16; D is a multiple of 8 up to 64.
//         Queries and results are [row][head][D].
// Tile    Append: a row for each warp. Attention: KV tiles of 32 entries, on eight lanes each.
// Grid    Append: (8 rows). Attention: (row, head).
#include "row.cuh"

// Eight lanes take one entry's key or value, so a block reads 32 entries at a time.
constexpr int ENTRY_LANES = 8, KV_TILE_ENTRIES = ROW_THREADS / ENTRY_LANES;
constexpr Geometry BLOCK_A_HEAD = {ROW_THREADS, 4, Strip::SHARED_BYTES, 1, 8 * ENTRY_LANES};

DEVICE void append_kv(const AppendKvArguments& p) {
  const int row = blockIdx.x * ROW_WARPS + warp();
  if (row >= load(p.rows)) return;
  const Half* from = p.keys_and_values.data + row * p.keys_and_values.pitch;
  Half* to = p.cache.data + load(p.entries + row) * p.cache.pitch;
  for (int column = 8 * lane(); column < p.cache.pitch; column += 256)
    store(reinterpret_cast<Half8*>(to + column), load_halves(from + column));
}

// One row's attention. Each group of lanes keeps an online softmax over its share of the entries,
// and the block joins them at the end. The grid is (row, head), so that beams, which list the same
// entries, run together and meet in L2.
template <Format F> DEVICE void decode_attention(const DecodeAttentionArguments& p) {
  const int row = blockIdx.x;
  if (row >= load(p.rows)) return;
  const int part = 8 * (lane() % ENTRY_LANES), column = blockIdx.y * p.head_size + part;
  const bool in_head = part < p.head_size;
  const Chunk query =
      widen<F>(in_head ? load_halves(p.queries.data + row * p.queries.pitch + column) : Half8{});
  const float scale = LOG2_E * rsqrtf(float(p.head_size));

  float row_max = LOWEST, total = 0;
  Strip sum;
  const int end = load(p.lists + 2 * row + 1);
  for (int turn = load(p.lists + 2 * row); turn < end; turn += KV_TILE_ENTRIES) {
    const int place = turn + threadIdx.x / ENTRY_LANES;
    Half8 key_halves = {}, value_halves = {};
    if (place < end && in_head) {
      const Half* entry = p.cache.data + load(p.lists + place) * p.cache.pitch + column;
      key_halves = load_halves(entry), value_halves = load_halves(entry + p.cache.pitch / 2);
    }
    const Chunk key = widen<F>(key_halves), value = widen<F>(value_halves);
    float score = 0;
    UNROLL for (int i = 0; i < 8; i++) score = fmaf(query.at[i], key.at[i], score);
    score = lane_sum<ENTRY_LANES>(score) * scale;
    if (place >= end) continue;
    const float higher = fmaxf(row_max, score);
    const float kept = fast_exp2(row_max - higher), weight = fast_exp2(score - higher);
    row_max = higher, total = fmaf(total, kept, weight);
    UNROLL for (int i = 0; i < 8; i++) sum[i] = fmaf(sum[i], kept, weight * value.at[i]);
  }

  const float kept = fast_exp2(row_max - block_max(row_max));
  const float share = kept * ENTRY_LANES / block_sum(total * kept);
  UNROLL for (int i = 0; i < 8; i++) sum[i] *= share;
  sum = sum.block_sum(Strip::COLUMNS);
  UNROLL for (int i = 0; i < 8; i++)
    UNROLL for (int mask = ENTRY_LANES; mask < 32; mask *= 2) sum[i] += shuffle_xor(sum[i], mask);
  if (threadIdx.x < ENTRY_LANES && in_head)
    store_chunk<F>(p.out + row * (p.cache.pitch / 2) + column, sum.chunks[0]);
}

KERNEL(append_kv_f16, WARP_A_ROW, append_kv)
KERNEL(append_kv_bf16, WARP_A_ROW, append_kv)
KERNEL(decode_attention_f16, BLOCK_A_HEAD, decode_attention<F16>)
KERNEL(decode_attention_bf16, BLOCK_A_HEAD, decode_attention<BF16>)
