// A vocabulary's logits: their way to the host with their logsumexp, and their cross-entropy.
//
// Shapes  Logits are [row][vocabulary] in f16 or bf16; the host's copy is f32 [row][vocabulary + 8].
// Tile    A row for each block, 2,048 columns at a time.
// Grid    (row).
#include "row.cuh"

constexpr Geometry BLOCK_A_ROW = {ROW_THREADS, 4, 4 * ROW_WARPS, 1, 8 * ROW_THREADS};
constexpr int LOGITS_TAIL = 8;  // as in crates/backend/src/generation.rs

// Calls `visit` with each of this thread's chunks of a row, and its first column.
template <Format F, class Visit> DEVICE void each_chunk(const Half* row, int columns, Visit visit) {
  for (int column = 8 * threadIdx.x; column < columns; column += BLOCK_A_ROW.columns)
    visit(widen<F>(load_halves(row + column)), column);
}

// ln(sum(exp(row))), in every thread.
template <Format F> DEVICE float logsumexp(const Half* row, int columns) {
  float row_max = LOWEST, total = 0;
  each_chunk<F>(row, columns, [&](const Chunk& chunk, int) {
    UNROLL for (int i = 0; i < 8; i++) row_max = fmaxf(row_max, chunk.at[i]);
  });
  row_max = block_max(row_max);
  each_chunk<F>(row, columns, [&](const Chunk& chunk, int) {
    UNROLL for (int i = 0; i < 8; i++) total += fast_exp2((chunk.at[i] - row_max) * LOG2_E);
  });
  return row_max + logf(block_sum(total));
}

template <Format F> DEVICE void logits(const LogitsArguments& p) {
  if (int(blockIdx.x) >= load(p.rows)) return;
  const Half* row = p.logits + blockIdx.x * p.columns;
  float* out = p.out + blockIdx.x * (p.columns + LOGITS_TAIL);
  each_chunk<F>(row, p.columns, [&](const Chunk& chunk, int column) { store_chunk(out + column, chunk); });
  const float lse = logsumexp<F>(row, p.columns);
  if (threadIdx.x == 0) store(out + p.columns, lse);
}

template <Format F> DEVICE void token_loss(const TokenLossArguments& p) {
  if (int(blockIdx.x) >= load(p.rows)) return;
  Half* row = p.logits + blockIdx.x * p.columns;
  const int target = load(p.targets + blockIdx.x);
  const float lse = logsumexp<F>(row, p.columns);
  each_chunk<F>(row, p.columns, [&](Chunk chunk, int column) {
    UNROLL for (int i = 0; i < 8; i++) {
      const bool is_target = column + i == target;
      if (is_target) store(p.losses + blockIdx.x, lse - chunk.at[i]);
      chunk.at[i] = p.weight * (fast_exp2((chunk.at[i] - lse) * LOG2_E) - is_target);
    }
    store_chunk<F>(row + column, chunk);
  });
}

KERNEL(logits_f16, BLOCK_A_ROW, logits<F16>)
KERNEL(logits_bf16, BLOCK_A_ROW, logits<BF16>)
KERNEL(token_loss_f16, BLOCK_A_ROW, token_loss<F16>)
KERNEL(token_loss_bf16, BLOCK_A_ROW, token_loss<BF16>)
