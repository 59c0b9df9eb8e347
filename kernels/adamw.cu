// AdamW with clipping over many parameters a launch: the gradients' squares, their norm, the step.
// The norm never leaves the device, so the host does not wait between the three.
//
// Shapes  Up to 64 parameters, each four flat f32 arrays and an optional bf16 copy of the values.
// Tile    8,192 numbers of one parameter.
// Grid    (the tiles of all parameters, end to end).
#include "row.cuh"

constexpr int ADAMW_PIECE = 32 * ROW_THREADS;  // the numbers that one block takes
constexpr Geometry PIECE_A_BLOCK = {ROW_THREADS, 4, 4 * ROW_WARPS, 1, ADAMW_PIECE};

// This block's numbers of this block's parameter.
struct Piece {
  Parameter parameter;
  int first, end;

  DEVICE explicit Piece(const AdamWArguments& p) {
    int index = 0;
    while (index + 1 < p.count && p.parameters[index + 1].first_block <= int(blockIdx.x)) index++;
    parameter = p.parameters[index];
    first = (blockIdx.x - parameter.first_block) * ADAMW_PIECE;
    end = min(first + ADAMW_PIECE, parameter.length);
  }
};

DEVICE void gradient_squares(const AdamWArguments& p) {
  const Piece piece(p);
  float sum = 0;
  UNROLL_BY_4 for (int i = piece.first + threadIdx.x; i < piece.end; i += ROW_THREADS) {
    const float gradient = load(piece.parameter.gradient + i);
    sum = fmaf(gradient, gradient, sum);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) store(p.squares + blockIdx.x, sum);
}

// One block.
DEVICE void gradient_norm(const GradientNormArguments& p) {
  float sum = 0;
  UNROLL_BY_4 for (int i = threadIdx.x; i < p.count; i += ROW_THREADS) sum += load(p.squares + i);
  sum = block_sum(sum);
  if (threadIdx.x == 0) store(p.norm, sqrtf(sum));
}

DEVICE void adamw(const AdamWArguments& p) {
  const Piece piece(p);
  const Parameter& w = piece.parameter;
  const float norm = load(p.norm), clip = fminf(1.0f, p.max_norm / (norm + 1e-6f));
  const bool finite = norm < INFINITY;

  // Two numbers a turn, all read before any is written, keep eight loads of a thread in flight.
  for (int first = piece.first + threadIdx.x; first < piece.end; first += 2 * ROW_THREADS) {
    float gradient[2], mean[2], variance[2], value[2];
    UNROLL for (int n = 0; n < 2; n++) {
      const int i = first + n * ROW_THREADS < piece.end ? first + n * ROW_THREADS : first;
      gradient[n] = load(w.gradient + i), mean[n] = load(w.mean + i);
      variance[n] = load(w.variance + i), value[n] = load(w.values + i);
    }
    UNROLL for (int n = 0; n < 2; n++) {
      const int i = first + n * ROW_THREADS;
      if (i >= piece.end) break;
      store(w.gradient + i, 0.0f);
      if (!finite) continue;
      const float g = gradient[n] * clip;
      const float m = p.beta1 * mean[n] + (1.0f - p.beta1) * g;
      const float v = p.beta2 * variance[n] + (1.0f - p.beta2) * g * g;
      const float step = m * p.mean_correction / (sqrtf(v * p.variance_correction) + p.epsilon);
      const float next = value[n] * (1.0f - w.rate * w.decay) - w.rate * step;
      store(w.mean + i, m), store(w.variance + i, v), store(w.values + i, next);
      if (w.matrix) store(w.matrix + i, Half(pack<BF16>(next, 0.0f)));
    }
  }
}

KERNEL(gradient_squares_f32, PIECE_A_BLOCK, gradient_squares)
KERNEL(gradient_norm_f32, PIECE_A_BLOCK, gradient_norm)
KERNEL(adamw_f32, PIECE_A_BLOCK, adamw)
