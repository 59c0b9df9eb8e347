// FlashAttention over unpadded sequences, on mma.sync. No probability is ever stored: the forward pass
// keeps an online softmax, and the backward pass recomputes from each row's logsumexp.
//
// Shapes  Q, K, V and O are [token][head][D], as columns of wider tensors, in f16 or bf16. Sequence i
//         is rows cu_seqlens[i]..cu_seqlens[i + 1]. D is 32 or 64, or in the general kernels any
//         multiple of 8 up to 96. The logsumexp is f32 [sequence][head][query], to base 2.
// Tile    64 or 128 queries against KV tiles of 64 keys, on four warps. For dK and dV, 64 keys
//         against tiles of 64 queries.
// Memory  The block's own rows, and a double buffer of K and V tiles, XOR-swizzled (tile.cuh).
// Grid    (tile of the sequence, head, sequence).
#include "attention.cuh"

// A block takes 64 * M queries. Two fragments a warp halve the reads of keys and values, but leave
// no registers for dropout.
template <Format F, int D, int M, Kind K = PLAIN> struct Attention {
  using Queries = Tile<64 * M, D>;
  static constexpr int TILE_BYTES = Queries::BYTES + DoubleBuffer<D>::BYTES;
  static constexpr Geometry GEOMETRY = {ATTENTION_THREADS, M * D > 64 ? 2 : 3,
                                        TILE_BYTES + Pairs<D, K>::BYTES, 64 * M, D};

  HeadAccumulators<F, D, M> out;
  float row_max[M][2];       // of each row's unscaled scores so far
  float row_sum[M][2] = {};  // of this lane's columns alone, until the end

  // Turns scores into unnormalised probabilities, and rescales what came before to the new row max.
  DEVICE void softmax(Scores<M>& s, float scale) {
    UNROLL for (int m = 0; m < M; m++)
      UNROLL for (int h = 0; h < 2; h++) {
        float next = row_max[m][h];
        UNROLL for (int j = 0; j < KV_TILE / 8; j++)
          next = fmaxf(next, fmaxf(s.at[m][j][2 * h], s.at[m][j][2 * h + 1]));
        next = fmaxf(next, shuffle_xor(next, 1));
        next = fmaxf(next, shuffle_xor(next, 2));
        const float shrink = fast_exp2((row_max[m][h] - next) * scale), shift = -next * scale;
        row_max[m][h] = next;
        row_sum[m][h] *= shrink;
        out.scale_row(m, h, shrink);
        UNROLL for (int j = 0; j < KV_TILE / 8; j++)
          UNROLL for (int e = 2 * h; e < 2 * h + 2; e++)
            row_sum[m][h] += s.at[m][j][e] = fast_exp2(fmaf(s.at[m][j][e], scale, shift));
      }
  }

  DEVICE void mainloop(const AttentionArguments& p, const Pairs<D, K>& pairs, int first) {
    const Sequence &queries = pairs.queries, &keys = pairs.keys;
    const float scale = pairs.scale * LOG2_E;
    const Queries query_tile{shared_memory()};
    const DoubleBuffer<D> tiles{shared_memory() + Queries::BYTES};
    queries.fetch(query_tile, p.queries, first);
    tiles.fetch(keys, p.keys, p.values, 0);
    pairs.fill(p.bias);
    finish_fetching();

    const HeadRows<F, D, M> q(query_tile);
    const int warp_query = first + warp() * 16 * M;
    const auto attend = [&](int key, bool ragged) {
      Scores<M> s = q.dot(tiles.left(key));
      pairs.adjust(s, warp_query, key);
      if (ragged) s.mask(keys.length - key, -INFINITY);
      softmax(s, scale);
      if (M == 1 && p.dropout.cutoff)
        UNROLL for (int j = 0; j < KV_TILE / 8; j++)
          UNROLL for (int e = 0; e < 4; e++)
            s.at[0][j][e] *= dropout_factor(
                p.dropout,
                queries.dropout_index(warp_query + fragment_row(e), key + fragment_column(j, e)));
      out.add(s, tiles.right(key));
    };

    UNROLL for (int m = 0; m < M; m++) row_max[m][0] = row_max[m][1] = -INFINITY;
    int key = 0;
    for (const int end = pairs.keys_end(first); key + KV_TILE < end; key += KV_TILE) {
      tiles.fetch(keys, p.keys, p.values, key + KV_TILE);
      attend(key, false);
      finish_fetching();
    }
    attend(key, true);

    UNROLL for (int m = 0; m < M; m++)
      UNROLL for (int h = 0; h < 2; h++) {
        const float total = lane_sum<4>(row_sum[m][h]);
        out.scale_row(m, h, fast_reciprocal(total));
        const int query = warp_query + 16 * m + fragment_row(2 * h);
        if (p.logsumexp && lane() % 4 == 0 && query < queries.length)
          store(p.logsumexp + queries.statistic(query), fmaf(row_max[m][h], scale, log2f(total)));
      }
    out.write(query_tile, queries, p.out, first);
  }

  DEVICE static void run(const AttentionArguments& p) {
    const Pairs<D, K> pairs(p, shared_memory() + TILE_BYTES);
    const int first = blockIdx.x * 64 * M;
    if (first < pairs.queries.length) Attention().mainloop(p, pairs, first);
  }
};

template <int D> constexpr int BACKWARD_BLOCKS = D == 32 ? 3 : D == 64 ? 2 : 1;

// With P the probabilities, K their dropout factors and delta the sum of dO * O over a row,
//   dS = P * (K * dO V^T - delta),  dQ = dS K / sqrt(D),  dK = dS^T Q / sqrt(D),  dV = (K * P)^T dO.
// One kernel owns queries and a second owns keys. Both recompute dS, so that neither needs atomics.
template <int D, Kind K = PLAIN> struct QueryGradient {
  using Own = Tile<64, D>;
  // Wider heads leave no shared memory for the bias's gradient.
  static constexpr bool SUMS_BIAS = K == GENERAL && D == 64;
  static constexpr int BUCKETS = Pairs<D, K>::BUCKETS, TILE_BYTES = 3 * Own::BYTES + DoubleBuffer<D>::BYTES;
  static constexpr int SUMS = TILE_BYTES + Pairs<D, K>::BYTES;
  static constexpr Geometry GEOMETRY = {ATTENTION_THREADS, BACKWARD_BLOCKS<D>,
                                        SUMS + SUMS_BIAS * BUCKETS * ATTENTION_THREADS * 4, 64, D};

  // The gradient of the bias is the sum of dS over each bucket. Each thread keeps its own sums.
  DEVICE static uint32_t bias_sum(int bucket, int thread = threadIdx.x) {
    return shared_memory() + SUMS + (bucket * ATTENTION_THREADS + thread) * 4;
  }

  DEVICE static void add_to_bias_sums(const Pairs<D, K>& pairs, const Scores<1>& d_s, int query, int key) {
    UNROLL for (int j = 0; j < KV_TILE / 8; j++)
      UNROLL for (int e = 0; e < 4; e++) {
        const uint32_t sum = bias_sum(pairs.bucket(query + fragment_row(e), key + fragment_column(j, e)));
        store_shared(sum, load_shared<float>(sum) + d_s.at[0][j][e]);
      }
  }

  // Adds up the threads' sums; a block without queries has none, and writes zeros.
  DEVICE static void write_bias_sums(float* parts, bool has_sums) {
    float* part = parts + (blockIdx.z * gridDim.x + blockIdx.x) * BUCKETS * gridDim.y + blockIdx.y;
    for (int bucket = warp(); bucket < BUCKETS; bucket += ATTENTION_THREADS / 32) {
      float sum = 0;
      for (int thread = lane(); has_sums && thread < ATTENTION_THREADS; thread += 32)
        sum += load_shared<float>(bias_sum(bucket, thread));
      sum = lane_sum(sum);
      if (lane() == 0) store(part + bucket * gridDim.y, sum);
    }
  }

  // The sum of a * b over row 8h + lane/4.
  DEVICE static float row_dot(const HeadRows<BF16, D, 1>& a, const HeadRows<BF16, D, 1>& b, int h) {
    float sum = 0;
    UNROLL for (int d = 0; d < D / 16; d++)
      UNROLL for (int e = h; e < 4; e += 2) {
        float a0, a1, b0, b1;
        unpack<BF16>(a.at[0][d][e], a0, a1);
        unpack<BF16>(b.at[0][d][e], b0, b1);
        sum += a0 * b0 + a1 * b1;
      }
    return lane_sum<4>(sum);
  }

  DEVICE static void run(const AttentionBackwardArguments& p) {
    const AttentionArguments& f = p.forward;
    const Pairs<D, K> pairs(f, shared_memory() + TILE_BYTES);
    const Sequence &queries = pairs.queries, &keys = pairs.keys;
    const int first = blockIdx.x * 64, warp_query = first + warp() * 16;
    const bool sums_bias = SUMS_BIAS && p.bias_sums;
    if (first >= queries.length) {
      if (sums_bias) write_bias_sums(p.bias_sums, false);
      return;
    }

    const auto own = [](int i) { return Own{shared_memory() + i * Own::BYTES}; };
    const DoubleBuffer<D> tiles{own(3).base};
    queries.fetch(own(0), f.queries, first);
    queries.fetch(own(1), p.gradient, first);
    queries.fetch(own(2), f.out, first);
    tiles.fetch(keys, f.keys, f.values, 0);
    pairs.fill(f.bias);
    for (int bucket = 0; sums_bias && bucket < BUCKETS; bucket++) store_shared(bias_sum(bucket), 0.0f);
    finish_fetching();

    const HeadRows<BF16, D, 1> q(own(0)), d_out(own(1)), out(own(2));
    float logsumexp[2] = {}, delta[2];
    UNROLL for (int h = 0; h < 2; h++) {
      delta[h] = row_dot(d_out, out, h);
      const int query = warp_query + fragment_row(2 * h);
      if (query >= queries.length) continue;
      logsumexp[h] = load(f.logsumexp + queries.statistic(query));
      if (lane() % 4 == 0) store(p.deltas + queries.statistic(query), delta[h]);
    }

    HeadAccumulators<BF16, D, 1> d_q;
    for (int key = 0, end = pairs.keys_end(first); key < end; key += KV_TILE) {
      if (key + KV_TILE < end) tiles.fetch(keys, f.keys, f.values, key + KV_TILE);
      Scores<1> s = q.dot(tiles.left(key)), d_p = d_out.dot(tiles.right(key));
      pairs.adjust(s, warp_query, key);
      if (f.dropout.cutoff)
        UNROLL for (int j = 0; j < KV_TILE / 8; j++)
          UNROLL for (int e = 0; e < 4; e++)
            d_p.at[0][j][e] *= dropout_factor(
                f.dropout,
                queries.dropout_index(warp_query + fragment_row(e), key + fragment_column(j, e)));
      if (key + KV_TILE > keys.length) s.mask(keys.length - key, -INFINITY);
      UNROLL for (int j = 0; j < KV_TILE / 8; j++)
        UNROLL for (int e = 0; e < 4; e++) {
          float& score = s.at[0][j][e];
          const float probability = fast_exp2(fmaf(score, pairs.scale * LOG2_E, -logsumexp[e / 2]));
          score = probability * (d_p.at[0][j][e] - delta[e / 2]);
        }
      if (sums_bias) add_to_bias_sums(pairs, s, warp_query, key);
      d_q.add(s, tiles.left(key));
      finish_fetching();
    }
    UNROLL for (int h = 0; h < 2; h++) d_q.scale_row(0, h, pairs.scale);
    d_q.write(own(0), queries, p.query_gradient, first);
    if (sums_bias) write_bias_sums(p.bias_sums, true);
  }
};

// Here a row is a key and a column a query. Queries past the sequence arrive as zeros and add nothing.
template <int D, Kind K = PLAIN> struct KeyValueGradient {
  using Own = Tile<64, D>;
  static constexpr int TILE_BYTES = 2 * Own::BYTES + DoubleBuffer<D>::BYTES, STATISTICS_BYTES = 2 * KV_TILE * 4;
  static constexpr int PAIRS = TILE_BYTES + 2 * STATISTICS_BYTES;
  static constexpr Geometry GEOMETRY = {ATTENTION_THREADS, BACKWARD_BLOCKS<D>,
                                        PAIRS + Pairs<D, K>::BYTES, 64, D};

  // The logsumexp, then the deltas, of the 64 queries from `query` on.
  DEVICE static uint32_t statistics(int query) {
    return shared_memory() + TILE_BYTES + (query & KV_TILE ? STATISTICS_BYTES : 0);
  }

  DEVICE static void run(const AttentionBackwardArguments& p) {
    const AttentionArguments& f = p.forward;
    const Pairs<D, K> pairs(f, shared_memory() + PAIRS);
    const Sequence &queries = pairs.queries, &keys = pairs.keys;
    const int first = blockIdx.x * 64, warp_key = first + warp() * 16;
    if (first >= keys.length) return;

    const auto own = [](int i) { return Own{shared_memory() + i * Own::BYTES}; };
    const DoubleBuffer<D> tiles{own(2).base};
    const auto fetch_queries = [&](int query) {
      tiles.fetch(queries, f.queries, p.gradient, query);
      const int mine = query + threadIdx.x % KV_TILE;
      const float* from = (threadIdx.x < KV_TILE ? f.logsumexp : p.deltas) + queries.statistic(mine);
      copy_async<4>(statistics(query) + threadIdx.x * 4, from, mine < queries.length);
    };
    keys.fetch(own(0), f.keys, first);
    keys.fetch(own(1), f.values, first);
    fetch_queries(pairs.queries_first(first));
    pairs.fill(f.bias);
    finish_fetching();

    HeadRows<BF16, D, 1> k(own(0)), v(own(1));
    HeadAccumulators<BF16, D, 1> d_k, d_v;
    for (int query = pairs.queries_first(first); query < queries.length; query += KV_TILE) {
      if (query + KV_TILE < queries.length) fetch_queries(query + KV_TILE);
      // The widest heads leave no registers to keep these in.
      if (D > 64) k = HeadRows<BF16, D, 1>(own(0)), v = HeadRows<BF16, D, 1>(own(1));
      Scores<1> s = k.dot(tiles.left(query)), d_s = v.dot(tiles.right(query));
      pairs.template adjust<true>(s, query, warp_key);
      UNROLL for (int j = 0; j < KV_TILE / 8; j++) {
        const uint32_t pair = statistics(query) + fragment_column(j, 0) * 4;
        const auto logsumexp = load_shared<Float2>(pair), delta = load_shared<Float2>(pair + KV_TILE * 4);
        float factors[4] = {1, 1, 1, 1};
        if (f.dropout.cutoff)
          UNROLL for (int e = 0; e < 4; e++)
            factors[e] = dropout_factor(
                f.dropout,
                queries.dropout_index(query + fragment_column(j, e), warp_key + fragment_row(e)));
        UNROLL for (int e = 0; e < 4; e++) {
          const float probability =
              fast_exp2(fmaf(s.at[0][j][e], pairs.scale * LOG2_E, -logsumexp.at[e % 2]));
          s.at[0][j][e] = probability * factors[e];
          d_s.at[0][j][e] = probability * fmaf(d_s.at[0][j][e], factors[e], -delta.at[e % 2]);
        }
      }
      d_v.add(s, tiles.right(query));
      d_k.add(d_s, tiles.left(query));
      finish_fetching();
    }
    UNROLL for (int h = 0; h < 2; h++) d_k.scale_row(0, h, pairs.scale);
    d_k.write(own(0), keys, p.key_gradient, first);
    d_v.write(own(1), keys, p.value_gradient, first);
  }
};

KERNEL_OF(attention_large_32_f16, Attention<F16, 32, 2>)
KERNEL_OF(attention_small_32_f16, Attention<F16, 32, 1>)
KERNEL_OF(attention_large_64_f16, Attention<F16, 64, 2>)
KERNEL_OF(attention_small_64_f16, Attention<F16, 64, 1>)
KERNEL_OF(attention_large_32_bf16, Attention<BF16, 32, 2>)
KERNEL_OF(attention_small_32_bf16, Attention<BF16, 32, 1>)
KERNEL_OF(attention_large_64_bf16, Attention<BF16, 64, 2>)
KERNEL_OF(attention_small_64_bf16, Attention<BF16, 64, 1>)
KERNEL_OF(query_gradient_32_bf16, QueryGradient<32>)
KERNEL_OF(query_gradient_64_bf16, QueryGradient<64>)
KERNEL_OF(key_value_gradient_32_bf16, KeyValueGradient<32>)
KERNEL_OF(key_value_gradient_64_bf16, KeyValueGradient<64>)

KERNEL_OF(attention_general_64_f16, Attention<F16, 64, 1, GENERAL>)
KERNEL_OF(attention_general_96_f16, Attention<F16, 96, 1, GENERAL>)
KERNEL_OF(attention_general_64_bf16, Attention<BF16, 64, 1, GENERAL>)
KERNEL_OF(attention_general_96_bf16, Attention<BF16, 96, 1, GENERAL>)
KERNEL_OF(query_gradient_general_64_bf16, QueryGradient<64, GENERAL>)
KERNEL_OF(query_gradient_general_96_bf16, QueryGradient<96, GENERAL>)
KERNEL_OF(key_value_gradient_general_64_bf16, KeyValueGradient<64, GENERAL>)
KERNEL_OF(key_value_gradient_general_96_bf16, KeyValueGradient<96, GENERAL>)
