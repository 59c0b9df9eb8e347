// A row in one warp's registers: what norms, embeddings, pooling and column sums are made of.
#pragma once
#include "common.cuh"

constexpr int ROW_WARPS = 8, ROW_THREADS = 32 * ROW_WARPS;

// Up to 256 * CHUNKS columns. Those past the row's end hold zeros.
template <int CHUNKS> struct RowOf {
  static constexpr int COLUMNS = 256 * CHUNKS, SHARED_BYTES = ROW_WARPS * COLUMNS * 4;

  Chunk chunks[CHUNKS] = {};

  DEVICE static int column(int chunk) { return 256 * chunk + 8 * lane(); }
  DEVICE float& operator[](int i) { return chunks[i / 8].at[i % 8]; }
  DEVICE float operator[](int i) const { return chunks[i / 8].at[i % 8]; }

  // Calls `visit` with the index of each of this lane's numbers.
  template <class Visit> DEVICE static void each(int columns, Visit visit) {
    UNROLL for (int c = 0; c < CHUNKS; c++)
      if (column(c) < columns) UNROLL for (int i = 8 * c; i < 8 * c + 8; i++) visit(i);
  }

  template <Format F> DEVICE static RowOf read(const Half* from, int columns) {
    Half8 halves[CHUNKS] = {};  // so that every load is in flight before the first is used
    UNROLL for (int c = 0; c < CHUNKS; c++)
      if (column(c) < columns) halves[c] = load_halves(from + column(c));
    RowOf row;
    UNROLL for (int c = 0; c < CHUNKS; c++) row.chunks[c] = widen<F>(halves[c]);
    return row;
  }

  DEVICE static RowOf read(const float* from, int columns) {
    RowOf row;
    UNROLL for (int c = 0; c < CHUNKS; c++)
      if (column(c) < columns) row.chunks[c] = load_chunk(from + column(c));
    return row;
  }

  template <Format F> DEVICE void write(Half* to, int columns) const {
    UNROLL for (int c = 0; c < CHUNKS; c++)
      if (column(c) < columns) store_chunk<F>(to + column(c), chunks[c]);
  }

  DEVICE void operator+=(const RowOf& other) {
    UNROLL for (int c = 0; c < CHUNKS; c++) chunks[c] += other.chunks[c];
  }

  DEVICE void add_scaled(float factor, const RowOf& other) {
    UNROLL for (int i = 0; i < 8 * CHUNKS; i++) (*this)[i] = fmaf(factor, other[i], (*this)[i]);
  }

  DEVICE float sum() const {
    float total = 0;
    UNROLL for (int i = 0; i < 8 * CHUNKS; i++) total += (*this)[i];
    return lane_sum(total);
  }

  DEVICE float dot(const RowOf& other) const {
    float total = 0;
    UNROLL for (int i = 0; i < 8 * CHUNKS; i++) total = fmaf((*this)[i], other[i], total);
    return lane_sum(total);
  }

  // Each lane keeps its numbers where only its twins in other warps look, four to an access.
  DEVICE static uint32_t shared_quad(int of_warp, int quad) {
    return shared_memory() + of_warp * COLUMNS * 4 + quad * 512 + lane() * 16;
  }

  // Puts every warp's row in shared memory, for `shared_sum`.
  DEVICE void share() const {
    sync_block();  // the rows shared before have been read
    UNROLL for (int q = 0; q < 2 * CHUNKS; q++) {
      const RowOf& r = *this;
      store_shared(shared_quad(warp(), q), Float4{r[4 * q], r[4 * q + 1], r[4 * q + 2], r[4 * q + 3]});
    }
    sync_block();
  }

  // One chunk of the sum of the shared rows, in a fixed order.
  DEVICE static Chunk shared_sum(int chunk) {
    Chunk total = {};
    UNROLL for (int w = 0; w < ROW_WARPS; w++)
      total += Chunk::of(load_shared<Float4>(shared_quad(w, 2 * chunk)),
                         load_shared<Float4>(shared_quad(w, 2 * chunk + 1)));
    return total;
  }

  // The sum of all the block's warps' rows, in each of them.
  DEVICE RowOf block_sum(int columns) const {
    share();
    RowOf total;
    UNROLL for (int c = 0; c < CHUNKS; c++)
      if (column(c) < columns) total.chunks[c] = shared_sum(c);
    return total;
  }

  // Writes the sum of all the block's warps' rows, or with ADD adds it.
  template <bool ADD = false> DEVICE void write_block_sum(float* to, int columns) const {
    share();
    if (warp() >= CHUNKS || column(warp()) >= columns) return;
    Chunk total = shared_sum(warp());
    if (ADD) total += load_chunk(to + column(warp()));
    store_chunk(to + column(warp()), total);
  }
};

using Row = RowOf<4>;    // a whole hidden vector
using Strip = RowOf<1>;  // 256 columns of a row of any width

constexpr Geometry WARP_A_ROW = {ROW_THREADS, 2, 0, ROW_WARPS, Row::COLUMNS};
constexpr Geometry SUMS_ROWS = {ROW_THREADS, 1, Row::SHARED_BYTES, ROW_WARPS, Row::COLUMNS};
constexpr Geometry SUMS_STRIPS = {ROW_THREADS, 4, Strip::SHARED_BYTES, ROW_WARPS, Strip::COLUMNS};

// Joins one number from each thread of the block, and gives the result to all of them.
template <class Join> DEVICE float across_block(float x, Join join) {
  UNROLL for (int mask = 1; mask < 32; mask *= 2) x = join(x, shuffle_xor(x, mask));
  sync_block();
  if (lane() == 0) store_shared(shared_memory() + 4 * warp(), x);
  sync_block();
  x = load_shared<float>(shared_memory() + 4 * (lane() % ROW_WARPS));
  UNROLL for (int mask = 1; mask < ROW_WARPS; mask *= 2) x = join(x, shuffle_xor(x, mask));
  return x;
}

DEVICE float block_sum(float x) { return across_block(x, [](float a, float b) { return a + b; }); }
DEVICE float block_max(float x) { return across_block(x, [](float a, float b) { return fmaxf(a, b); }); }

// Below every score. It is finite, so that a difference of two is never a NaN.
constexpr float LOWEST = -1e30f;

// Adds `count` numbers that lie `stride` apart to a total.
DEVICE void add_up(float* total, const float* pairs, int count, int stride) {
  float sum = 0;
  for (int i = threadIdx.x; i < count; i += ROW_THREADS) sum += load(pairs + i * stride);
  sum = block_sum(sum);
  if (threadIdx.x == 0) store(total, load(total) + sum);
}

DEVICE float logit(const Heads& heads, int label, const Row& vector, int columns) {
  return vector.dot(Row::read(heads.weight + label * columns, columns)) + load(heads.bias + label);
}

// Centres and scales a row to unit variance, and returns the factor. The variance is taken about
// the mean, because BERT's rows have outliers that would cancel in a sum of squares.
DEVICE float standardize(Row& x, int columns, float epsilon) {
  const float share = fast_reciprocal(columns), mean = x.sum() * share;
  Row::each(columns, [&](int i) { x[i] -= mean; });
  const float factor = rsqrtf(fmaf(x.dot(x), share, epsilon));
  Row::each(columns, [&](int i) { x[i] *= factor; });
  return factor;
}

template <Format F> DEVICE void write_normalized(Row x, const NormWeights& norm, Half* out, int columns) {
  standardize(x, columns, norm.epsilon);
  UNROLL for (int c = 0; c < 4; c++) {
    const int column = Row::column(c);
    if (column >= columns) break;
    const Chunk scale = load_chunk(norm.scale + column);
    Chunk y = load_chunk(norm.shift + column);
    UNROLL for (int i = 0; i < 8; i++) y.at[i] = fmaf(x.chunks[c].at[i], scale.at[i], y.at[i]);
    store_chunk<F>(out + column, y);
  }
}
