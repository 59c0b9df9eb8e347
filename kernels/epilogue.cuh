// The three GEMMs of a linear layer, and the epilogue of their accumulators. Both kernel sets use it.
#pragma once
#include "tile.cuh"

//                  out[m][n]    A            B
// FORWARD          Y  = X W^T   X  K-major   W  K-major
// INPUT_GRADIENT   dX = dY W    dY K-major   W  MN-major
// WEIGHT_GRADIENT  dW = dY^T X  dY MN-major  X  MN-major
// So none needs a transposed copy.
enum Pass { FORWARD, INPUT_GRADIENT, WEIGHT_GRADIENT };

template <Pass P> constexpr Layout A_LAYOUT = P == WEIGHT_GRADIENT ? MN_MAJOR : K_MAJOR;
template <Pass P> constexpr Layout B_LAYOUT = P == FORWARD ? K_MAJOR : MN_MAJOR;

// The part of a pair's K that one split takes. It may be empty.
struct KRange {
  int first, end;
};

// Splits start at a multiple of every tile's K, so that all tiles add the same numbers together.
constexpr int SPLIT_K_GRAIN = 64;

template <Pass P> DEVICE KRange k_range(const GemmArguments& p, int pair, int rows, int split) {
  if constexpr (P != WEIGHT_GRADIENT) return {0, p.pairs[pair].k};
  const int share = ceil_div(rows, SPLIT_K_GRAIN * p.splits) * SPLIT_K_GRAIN;
  return {min(split * share, rows), min(split * share + share, rows)};
}

// Asks L2 for what the epilogue will read of one row's next 64 columns, during the mainloop.
template <Pass P> DEVICE void prefetch_epilogue(const GemmArguments& p, int row, int column, int rows) {
  if (P == WEIGHT_GRADIENT || row >= rows || column >= p.columns) return;
  const Epilogue& e = p.epilogue;
  if (e.residual) prefetch(e.residual + (row * p.columns + column));
  if (P == INPUT_GRADIENT && e.gelu_input) prefetch(e.gelu_input + (row * p.columns + column));
}

// One warp's 16x64 accumulators, on their way through shared memory. Fragments scatter a row over lanes two
// columns at a time; here each lane takes 8 neighbouring columns, and a warp moves whole lines.
// They stay f32, so a result is rounded once.
struct Slab {
  static constexpr int BYTES = 16 * 64 * 4;

  uint32_t base;

  // The address of 4 columns, permuted so that neither `put` nor `take` has a bank conflict.
  DEVICE uint32_t at(uint32_t row, uint32_t quad) const {
    return base + row * 256 + (quad ^ quad / 8 ^ row % 4 * 2) * 16;
  }

  // `fragments` are eight neighbouring accumulators.
  DEVICE void put(const float (*fragments)[4]) const {
    UNROLL for (int j = 0; j < 8; j++) {
      const uint32_t to = at(lane() / 4, 2 * j + lane() % 4 / 2) + lane() % 2 * 8;
      store_shared(to, Float2{fragments[j][0], fragments[j][1]});
      store_shared(to + 8 * 256, Float2{fragments[j][2], fragments[j][3]});
    }
  }

  // This lane's chunk of row 4i + lane/8.
  DEVICE Chunk take(int i) const {
    const uint32_t low = at(lane() / 8, lane() % 8 * 2) + i * 4 * 256;
    const uint32_t high = at(lane() / 8, lane() % 8 * 2 + 1) + i * 4 * 256;
    return Chunk::of(load_shared<Float4>(low), load_shared<Float4>(high));
  }

  // Writes the slab whose corner is (row, column) of an output with `rows` rows.
  template <Format F, Pass P>
  DEVICE void finish(const GemmArguments& p, int row, int column, int rows, int split) const {
    row += lane() / 8, column += lane() % 8 * 8;
    const int rows_left = column < p.columns ? rows - row : 0, first = row * p.columns + column;
    if (rows_left <= 0) return;
    if constexpr (P == WEIGHT_GRADIENT) accumulate(p, first + split * rows * p.columns, rows_left);
    else apply<F, P>(p.epilogue, first, p.columns, column, rows_left);
  }

  // The branches are uniform and each covers 8 numbers, so one kernel serves every epilogue.
  template <Format F, Pass P>
  DEVICE void apply(const Epilogue& e, int first, int pitch, int column, int rows_left) const {
    // All loads come first: the compiler may not move them past a store.
    Half8 residual[4] = {}, gelu_input[4] = {};
    UNROLL for (int i = 0; i < 4; i++) {
      const int index = first + 4 * i * pitch;
      if (4 * i < rows_left && e.residual) residual[i] = load_halves(e.residual + index);
      if (4 * i < rows_left && P == INPUT_GRADIENT && e.gelu_input)
        gelu_input[i] = load_halves(e.gelu_input + index);
    }
    const Chunk bias = P == FORWARD && e.bias ? load_chunk(e.bias + column) : Chunk{};

    UNROLL for (int i = 0; i < 4; i++) {
      if (4 * i >= rows_left) break;
      const int index = first + 4 * i * pitch;
      Chunk z = take(i);
      if constexpr (P == FORWARD) {
        z += bias;
        if (e.pre_activation) store_chunk<F>(e.pre_activation + index, z);
        if (e.gelu) UNROLL for (int c = 0; c < 8; c++) z.at[c] = gelu(z.at[c]);
        if (e.dropout.cutoff) drop(z, e.dropout, index);
      } else if (e.gelu_input) {
        const Chunk x = widen<F>(gelu_input[i]);
        UNROLL for (int c = 0; c < 8; c++) z.at[c] *= gelu_slope(x.at[c]);
      }
      if (e.residual) z += widen<F>(residual[i]);
      store_chunk<F>(e.out + index, z);
    }
  }

  DEVICE void accumulate(const GemmArguments& p, int first, int rows_left) const {
    UNROLL for (int i = 0; i < 4; i++) {
      if (4 * i >= rows_left) break;
      float* total = p.gradient + (first + 4 * i * p.columns);
      Chunk sum = take(i);
      if (p.splits == 1) sum += load_chunk(total);
      store_chunk(total, sum);
    }
  }
};
