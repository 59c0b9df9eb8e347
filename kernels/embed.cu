// An encoder's lookups and their LayerNorm in one pass, a table's gradient, and sentence positions.
//
// Shapes  Ids [token] and f32 tables [entry][hidden] give [token][hidden] in f16 or bf16. The hidden
//         size is at most 1,024.
// Tile    A row in each warp's registers; for the gradient, 256 columns of one id's tokens.
// Grid    (8 rows); for the gradient, (ids in turn, strip); for positions, (window).
#include "row.cuh"

template <Format F> DEVICE void embed(const EmbedArguments& p) {
  const int row = blockIdx.x * ROW_WARPS + warp(), columns = p.columns;
  if (row >= load(p.rows)) return;
  Row sum;
  UNROLL for (int t = 0; t < 3; t++)
    if (t < 2 || p.tables[t]) sum += Row::read(p.tables[t] + load(p.ids[t] + row) * columns, columns);
  if (p.sum) sum.write<F>(p.sum + row * columns, columns);
  write_normalized<F>(sum, p.norm, p.out + row * columns, columns);
}

// The host has grouped the tokens by id. One block sums a strip of a group, so no two blocks add to
// the same number and none needs an atomic. The grid is (groups in turn, strip).
DEVICE void table_gradient(const TableGradientArguments& p) {
  const int column = blockIdx.y * Strip::COLUMNS, columns = p.columns - column;
  for (int group = blockIdx.x, groups = load(p.groups.count); group < groups; group += gridDim.x) {
    const int first = load(p.groups.offsets + group), end = load(p.groups.offsets + group + 1);
    Strip sum;
    UNROLL_BY_4 for (int i = first + warp(); i < end; i += ROW_WARPS)
      sum += Strip::read<BF16>(p.gradient + load(p.tokens + i) * p.columns + column, columns);
    const int entry = load(p.ids + load(p.tokens + first));
    sum.write_block_sum<true>(p.table_gradient + entry * p.columns + column, columns);
  }
}

template <Format F> DEVICE void add_positions(const PositionsArguments& p) {
  const int first = load(p.offsets + blockIdx.x), end = load(p.offsets + blockIdx.x + 1);
  for (int row = first + warp(); row < end; row += ROW_WARPS) {
    Row sum = Row::read(p.vectors + row * p.columns, p.columns);
    sum += Row::read(p.positions + (row - first) * p.columns, p.columns);
    sum.write<F>(p.out + row * p.columns, p.columns);
  }
}

KERNEL(embed_f16, WARP_A_ROW, embed<F16>)
KERNEL(embed_bf16, WARP_A_ROW, embed<BF16>)
KERNEL(table_gradient_bf16, SUMS_STRIPS, table_gradient)
KERNEL(add_positions_f16, WARP_A_ROW, add_positions<F16>)
KERNEL(add_positions_bf16, WARP_A_ROW, add_positions<BF16>)
