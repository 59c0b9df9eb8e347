// LayerNorm, forward and backward.
//
// Shapes  [token][hidden] in f16 or bf16, with f32 weights and statistics. The hidden size is at most
//         1,024. The weights' gradients leave as f32 [scale or shift][block][hidden], for reduce.cu.
// Tile    A row in each warp's registers, read once.
// Grid    (8 rows); backward, blocks take rows in turn.
#include "row.cuh"

template <Format F> DEVICE void layer_norm(const NormArguments& p) {
  const int row = blockIdx.x * ROW_WARPS + warp(), at = row * p.columns;
  if (row >= load(p.rows)) return;
  write_normalized<F>(Row::read<F>(p.input + at, p.columns), p.norm, p.out + at, p.columns);
}

// With x standardised and g the gradient times the scale, dx = (g - mean(g) - x mean(g x)) / sigma.
// Each block also leaves its rows' share of the scale's and the shift's gradients.
DEVICE void layer_norm_backward(const NormBackwardArguments& p) {
  const NormArguments& f = p.forward;
  const int rows = load(f.rows), columns = f.columns;
  const float share = fast_reciprocal(columns);
  const Row scale = Row::read(f.norm.scale, columns);
  Row d_scale, d_shift;

  for (int row = blockIdx.x * ROW_WARPS + warp(); row < rows; row += gridDim.x * ROW_WARPS) {
    Row x = Row::read<BF16>(f.input + row * columns, columns);
    Row g = Row::read<BF16>(p.gradient + row * columns, columns);
    const float factor = standardize(x, columns, f.norm.epsilon);
    d_shift += g;
    Row::each(columns, [&](int i) {
      d_scale[i] = fmaf(g[i], x[i], d_scale[i]);
      g[i] *= scale[i];
    });
    const float mean = g.sum() * share, slope = g.dot(x) * share;
    Row::each(columns, [&](int i) { g[i] = (g[i] - mean - x[i] * slope) * factor; });
    g.write<BF16>(f.out + row * columns, columns);
  }

  if (!p.partial_sums) return;
  d_scale.write_block_sum(p.partial_sums + blockIdx.x * columns, columns);
  d_shift.write_block_sum(p.partial_sums + (gridDim.x + blockIdx.x) * columns, columns);
}

KERNEL(norm_f16, WARP_A_ROW, layer_norm<F16>)
KERNEL(norm_bf16, WARP_A_ROW, layer_norm<BF16>)
KERNEL(norm_backward_bf16, SUMS_ROWS, layer_norm_backward)
