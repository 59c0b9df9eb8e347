// Column sums, in two launches and a fixed order, where atomics would vary from run to run.
//
// Shapes  bf16 [row][column] to f32 [part][column], which is then added to f32 [column].
// Tile    A strip of 256 columns, whose rows the eight warps take in turn.
// Grid    (strip, part), then (strip).
#include "row.cuh"

// A bias's gradient, in as many parts as the grid is high. The grid is (strip, part).
DEVICE void sum_rows(const SumRowsArguments& p) {
  const int column = blockIdx.x * Strip::COLUMNS, columns = p.columns - column, rows = load(p.rows);
  Strip sum;
  UNROLL_BY_4 for (int row = blockIdx.y * ROW_WARPS + warp(); row < rows; row += gridDim.y * ROW_WARPS)
    sum += Strip::read<BF16>(p.input + row * p.columns + column, columns);
  sum.write_block_sum(p.partial_sums + blockIdx.y * p.columns + column, columns);
}

// Adds the parts that other kernels left to a gradient, a strip to a block.
DEVICE void add_partials(const AddPartialsArguments& p) {
  const int column = blockIdx.x * Strip::COLUMNS, columns = p.columns - column;
  Strip sum;
  UNROLL_BY_4 for (int part = warp(); part < p.parts; part += ROW_WARPS)
    sum += Strip::read(p.partial_sums + part * p.columns + column, columns);
  sum.write_block_sum<true>(p.total + column, columns);
}

// The same for one column.
DEVICE void add_losses(const AddPartialsArguments& p) { add_up(p.total, p.partial_sums, p.parts, 1); }

KERNEL(sum_rows_bf16, SUMS_STRIPS, sum_rows)
KERNEL(add_partials_f32, SUMS_STRIPS, add_partials)
KERNEL(add_losses_f32, SUMS_STRIPS, add_losses)
