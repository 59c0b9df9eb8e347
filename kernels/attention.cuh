// What attention's forward and backward kernels share. A block has four warps; each owns some rows
// of one head of one sequence, and loops over the other side in tiles of 64 rows.
#pragma once
#include "tile.cuh"

constexpr int ATTENTION_THREADS = 128, KV_TILE = 64;
constexpr uint32_t DROPOUT_KEY_STRIDE = 2048;  // `Dropout::KEY_STRIDE`

// This block's sequence. A head that is narrower than its tile is filled up with zeros.
struct Sequence {
  int start, length, head_size;

  DEVICE Sequence(const int* cu_seqlens, int head_size)
      : start(load(cu_seqlens + blockIdx.z)), length(load(cu_seqlens + blockIdx.z + 1) - start),
        head_size(head_size) {}

  // This block's head, in one of the sequence's rows.
  DEVICE Half* head(const Strided& tensor, int row) const {
    return tensor.data + ((start + row) * tensor.pitch + blockIdx.y * head_size);
  }

  template <int ROWS, int D> DEVICE void fetch(Tile<ROWS, D> tile, const Strided& tensor, int row) const {
    tile.template fetch<ATTENTION_THREADS>(head(tensor, row), tensor.pitch, length - row, head_size);
  }

  // Where a query's logsumexp and delta are kept.
  DEVICE int statistic(int query) const { return start * gridDim.y + blockIdx.y * length + query; }

  DEVICE uint32_t dropout_index(int query, int key) const {
    return (uint32_t(start + query) * gridDim.y + blockIdx.y) * DROPOUT_KEY_STRIDE + key;
  }
};

// Where element e of the j-th accumulator of a row of fragments lies.
DEVICE int fragment_row(int e) { return lane() / 4 + e / 2 * 8; }
DEVICE int fragment_column(int j, int e) { return 8 * j + lane() % 4 * 2 + e % 2; }

// A warp's 16 * M rows against the 64 of a KV tile.
template <int M> struct Scores {
  float at[M][KV_TILE / 8][4] = {};

  // Sets the columns from `valid` on.
  DEVICE void mask(int valid, float value) {
    UNROLL for (int j = 0; j < KV_TILE / 8; j++)
      UNROLL for (int e = 0; e < 4 * M; e++)
        if (8 * j + e % 2 >= valid - lane() % 4 * 2) at[e / 4][j][e % 4] = value;
  }
};

// The plain kernels are for heads of exactly D columns, whose queries see all keys alike. The
// general ones also take narrower heads, a causal mask and a relative bias.
enum Kind { PLAIN, GENERAL };

// This block's queries and keys, and what their places add to their scores. Mask and bias depend on
// the distance alone, so one table in shared memory holds both.
template <int D, Kind K> struct Pairs {
  static constexpr int BUCKETS = 32, REACH = 128;  // `RelativeBias`; no bucket starts further out
  static constexpr int BYTES = K == GENERAL ? 2 * (2 * REACH) * 4 : 0;

  Sequence queries, keys;
  bool causal;
  float scale;  // 1 / sqrt(head size)
  uint32_t table;

  DEVICE Pairs(const AttentionArguments& p, uint32_t table)
      : queries(p.cu_seqlens_q, K == GENERAL ? p.head_size : D), keys(p.cu_seqlens_k, queries.head_size),
        causal(K == GENERAL && p.causal),
        scale(K == GENERAL ? rsqrtf(p.head_size) : D == 64 ? 0.125f : 0.17677669530f), table(table) {}

  // A sequence's last query and last key share a place.
  DEVICE int shift() const { return keys.length - queries.length; }
  // The end of the keys that a block's queries see, and the first tile of queries that sees a key.
  DEVICE int keys_end(int query) const { return causal ? min(query + 64 + shift(), keys.length) : keys.length; }
  DEVICE int queries_first(int key) const { return causal ? max(key - shift(), 0) / KV_TILE * KV_TILE : 0; }

  // Writes each distance's addend, and behind those its bucket. The block must meet before it reads.
  DEVICE void fill(const float* bias) const {
    if constexpr (K == GENERAL)
      for (int i = threadIdx.x; i < 2 * REACH; i += ATTENTION_THREADS) {
        const int distance = i - REACH, far = min(max(distance, -distance), REACH - 1);
        int bucket = min(far, 8);
        for (int square = far * far / 128; square; square /= 2) bucket++;
        if (distance > 0) bucket += BUCKETS / 2;
        const float addend = bias ? load(bias + bucket * gridDim.y + blockIdx.y) / scale : 0.0f;
        store_shared(table + 4 * i, causal && distance > 0 ? -INFINITY : addend);
        store_shared(table + 4 * (2 * REACH + i), bucket);
      }
  }

  DEVICE uint32_t entry(int query, int key) const {
    return table + 4 * (min(max(key - query - shift(), -REACH), REACH - 1) + REACH);
  }
  DEVICE int bucket(int query, int key) const { return load_shared<int>(entry(query, key) + 8 * REACH); }

  // Adds to the scores whose corner is (query, key). With ROWS_ARE_KEYS they are transposed.
  template <bool ROWS_ARE_KEYS = false, int M> DEVICE void adjust(Scores<M>& s, int query, int key) const {
    static_assert(K == PLAIN || M == 1);
    if constexpr (K == GENERAL)
      UNROLL for (int j = 0; j < KV_TILE / 8; j++)
        UNROLL for (int e = 0; e < 4; e++) {
          const int row = fragment_row(e), column = fragment_column(j, e);
          s.at[0][j][e] += load_shared<float>(ROWS_ARE_KEYS ? entry(query + column, key + row)
                                                            : entry(query + row, key + column));
        }
  }
};

// A warp's 16 * M rows of one head, as A fragments.
template <Format F, int D, int M> struct HeadRows {
  uint32_t at[M][D / 16][4];

  template <int ROWS> DEVICE explicit HeadRows(Tile<ROWS, D> tile) {
    UNROLL for (int m = 0; m < M; m++)
      UNROLL for (int d = 0; d < D / 16; d++)
        tile.template load_a<K_MAJOR>(at[m][d], 16 * (warp() * M + m), 16 * d);
  }

  // These rows times the transpose of `others`.
  DEVICE Scores<M> dot(Tile<KV_TILE, D> others) const {
    Scores<M> scores;
    UNROLL for (int d = 0; d < D / 16; d++)
      UNROLL for (int j = 0; j < KV_TILE / 16; j++) {
        uint32_t b[4];
        others.template load_b<K_MAJOR>(b, 16 * j, 16 * d);
        UNROLL for (int m = 0; m < M; m++) {
          mma<F>(scores.at[m][2 * j], at[m][d], b[0], b[1]);
          mma<F>(scores.at[m][2 * j + 1], at[m][d], b[2], b[3]);
        }
      }
    return scores;
  }
};

// A warp's 16 * M rows of one head, as accumulators.
template <Format F, int D, int M> struct HeadAccumulators {
  float at[M][D / 8][4] = {};

  // Adds `weights` times `others`. Two neighbouring accumulators pack into one A fragment.
  DEVICE void add(const Scores<M>& weights, Tile<KV_TILE, D> others) {
    UNROLL for (int j = 0; j < KV_TILE / 16; j++) {
      uint32_t a[M][4];
      UNROLL for (int m = 0; m < M; m++)
        UNROLL for (int e = 0; e < 4; e++) {
          const float(&pairs)[4] = weights.at[m][2 * j + e / 2];
          a[m][e] = pack<F>(pairs[e % 2 * 2], pairs[e % 2 * 2 + 1]);
        }
      UNROLL for (int d = 0; d < D / 16; d++) {
        uint32_t b[4];
        others.template load_b<MN_MAJOR>(b, 16 * d, 16 * j);
        UNROLL for (int m = 0; m < M; m++) {
          mma<F>(at[m][2 * d], a[m], b[0], b[1]);
          mma<F>(at[m][2 * d + 1], a[m], b[2], b[3]);
        }
      }
    }
  }

  // Scales row 16m + 8h + lane/4.
  DEVICE void scale_row(int m, int h, float factor) {
    UNROLL for (int d = 0; d < D / 8; d++) at[m][d][2 * h] *= factor, at[m][d][2 * h + 1] *= factor;
  }

  // Writes the block's rows `first`.. of a sequence. They pass through the warp's own rows of
  // `staging`, so that each lane stores 16 bytes at a time.
  template <int ROWS>
  DEVICE void write(Tile<ROWS, D> staging, const Sequence& sequence, const Strided& out, int first) const {
    const int warp_row = warp() * 16 * M;
    sync_warp();
    UNROLL for (int r = 0; r < 2 * M; r++)
      UNROLL for (int d = 0; d < D / 8; d++) {
        const float(&pairs)[4] = at[r / 2][d];
        const uint32_t to = staging.at(lane() / 4, d) + (warp_row + 8 * r) * D * 2 + lane() % 4 * 4;
        store_shared(to, pack<F>(pairs[r % 2 * 2], pairs[r % 2 * 2 + 1]));
      }
    sync_warp();
    UNROLL for (int i = 0; i < 16 * M * D / 8; i += 32) {
      const int row = warp_row + (i + lane()) / (D / 8), chunk = (i + lane()) % (D / 8u);
      if (first + row < sequence.length && 8 * chunk < sequence.head_size)
        store(reinterpret_cast<Half8*>(sequence.head(out, first + row)) + chunk,
              load_shared<Half8>(staging.at(row, chunk)));
    }
  }
};

// Two buffers, each a pair of tiles: the block reads one while the next pair arrives in the other.
template <int D> struct DoubleBuffer {
  using Rows = Tile<KV_TILE, D>;
  static constexpr int BYTES = 4 * Rows::BYTES;

  uint32_t base;

  DEVICE Rows left(int row) const { return {base + (row & KV_TILE ? 2 * Rows::BYTES : 0)}; }
  DEVICE Rows right(int row) const { return {left(row).base + Rows::BYTES}; }

  DEVICE void fetch(const Sequence& sequence, const Strided& lefts, const Strided& rights, int row) const {
    sequence.fetch(left(row), lefts, row);
    sequence.fetch(right(row), rights, row);
  }
};

// After this, what was fetched has landed, and the buffer that was being read is free.
DEVICE void finish_fetching() {
  commit_copies();
  wait_for_copies<0>();
  sync_block();
}
