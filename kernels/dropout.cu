// Dropout on its own, where no product's epilogue can apply it. It is its own backward pass.
#include "common.cuh"

constexpr Geometry CHUNK_A_THREAD = {256, 4, 0, 1, 256 * 8};

// `out` may be `input`.
DEVICE void dropout(const DropoutArguments& p) {
  const int index = blockIdx.x * CHUNK_A_THREAD.columns + threadIdx.x * 8;
  if (index >= load(p.rows) * p.columns) return;
  Chunk chunk = widen<BF16>(load_halves(p.input + index));
  drop(chunk, p.mask, index);
  store_chunk<BF16>(p.out + index, chunk);
}

KERNEL(dropout_bf16, CHUNK_A_THREAD, dropout)
