// Dropout, tanh GELU and residual sums, where no GEMM's epilogue does them. Each ends in dropout.
//
// Shapes  [token][column] in f16 or bf16, taken as one flat array.
// Tile    16 bytes for each of 256 threads.
// Grid    (2,048 elements).
#include "common.cuh"

constexpr Geometry CHUNK_A_THREAD = {256, 4, 0, 1, 256 * 8};

// (1 + tanh(u)) / 2 is sigmoid(2u), and these are the factors of x and x^3 in 2u.
constexpr float TANH_GELU_1 = 1.5957691216f, TANH_GELU_3 = 0.0713548163f;

// What GELU's tanh approximation takes for Phi(x).
DEVICE float tanh_share(float x) {
  return fast_reciprocal(1.0f + fast_exp2(-LOG2_E * x * fmaf(x * x, TANH_GELU_3, TANH_GELU_1)));
}

// Functions of an element of the input, and of the one that the output held.
DEVICE float copied(float x, float) { return x; }
DEVICE float added(float x, float out) { return x + out; }
DEVICE float tanh_gelu(float x, float) { return x * tanh_share(x); }
DEVICE float through_tanh_gelu(float x, float gradient) {
  const float share = tanh_share(x), inner = fmaf(x * x, 3 * TANH_GELU_3, TANH_GELU_1);
  return gradient * fmaf(x * share * (1.0f - share), inner, share);
}

// `out` may be `input`. The compiler drops the load of `out` where it goes unused.
template <Format F, float (*FUNCTION)(float, float)> DEVICE void elementwise(const ElementwiseArguments& p) {
  const int index = blockIdx.x * CHUNK_A_THREAD.columns + threadIdx.x * 8;
  if (index >= load(p.rows) * p.columns) return;
  const Chunk input = widen<F>(load_halves(p.input + index));
  Chunk out = widen<F>(load_halves(p.out + index));
  UNROLL for (int i = 0; i < 8; i++) out.at[i] = FUNCTION(input.at[i], out.at[i]);
  if (p.mask.cutoff) drop(out, p.mask, index);
  store_chunk<F>(p.out + index, out);
}

KERNEL(dropout_bf16, CHUNK_A_THREAD, elementwise<BF16, copied>)
KERNEL(add_bf16, CHUNK_A_THREAD, elementwise<BF16, added>)
KERNEL(tanh_gelu_f16, CHUNK_A_THREAD, elementwise<F16, tanh_gelu>)
KERNEL(tanh_gelu_bf16, CHUNK_A_THREAD, elementwise<BF16, tanh_gelu>)
KERNEL(tanh_gelu_backward_bf16, CHUNK_A_THREAD, elementwise<BF16, through_tanh_gelu>)
