// mma.sync and ldmatrix: the emulator's instructions, then the kernels' fragments that rest on them.
#pragma once
#include "attention.cuh"
#include "epilogue.cuh"
#include "harness.h"

template <bool TRANSPOSE> void check_ldmatrix() {
  check(TRANSPOSE ? "ldmatrix.trans" : "ldmatrix", 32, [] {
    // Each half holds its own name, in rows that are out of order.
    const uint32_t row = shared_memory() + lane() * 5 % 32 * 16;
    Vector<Half, 8> halves;
    for (int i = 0; i < 8; i++) halves.at[i] = 8 * lane() + i;
    store_shared(row, halves);
    sync_warp();
    uint32_t registers[4];
    ldmatrix<TRANSPOSE>(registers, row);
    for (int value = 0; value < 8; value++) {
      const auto [giver, nth] = oracle::ldmatrix_source(TRANSPOSE, lane(), value);
      expect("a half's source", Half(registers[value / 2] >> value % 2 * 16), 8 * giver + nth);
    }
  });
}

template <Format F> void check_mma() {
  const Matrix<F> a(16, 16), b(8, 16), c(16, 8);
  check("mma", 32, [&] {
    const auto pair = [](const Matrix<F>& matrix, auto place, int nth) {
      return pack<F>(matrix(place(lane(), 2 * nth)), matrix(place(lane(), 2 * nth + 1)));
    };
    uint32_t a_registers[4];
    float d[4];
    for (int i = 0; i < 4; i++) a_registers[i] = pair(a, oracle::mma_a, i), d[i] = c(oracle::mma_c(lane(), i));
    mma<F>(d, a_registers, pair(b, oracle::mma_b, 0), pair(b, oracle::mma_b, 1));
    for (int e = 0; e < 4; e++) {
      const auto [m, n] = oracle::mma_c(lane(), e);
      expect("an accumulator", d[e], c(m, n) + a.times(b, m, n));
    }
  });
}

template <int COLUMNS> void check_swizzle() {
  check("the swizzle of a tile of " + std::to_string(COLUMNS), 32, [] {
    for (int chunk = 0; chunk < COLUMNS / 8; chunk++)
      expect("an offset", Tile<32, COLUMNS>{0}.at(lane(), chunk), oracle::swizzled(COLUMNS, lane(), 8 * chunk));
  });
}

template <int ROWS, int COLUMNS> Tile<ROWS, COLUMNS> fetched(const Matrix<F16>& matrix, uint32_t offset = 0) {
  const Tile<ROWS, COLUMNS> tile{shared_memory() + offset};
  tile.template fetch<128>(matrix.data, matrix.pitch(), ROWS);
  finish_fetching();
  return tile;
}

template <int COLUMNS, Layout L> void check_operands() {
  const Matrix<F16> matrix(L == K_MAJOR ? 64 : COLUMNS, L == K_MAJOR ? COLUMNS : 64, L == MN_MAJOR);
  const std::string order = L == K_MAJOR ? "K-major" : "MN-major";
  check("the fragments of a " + order + " tile of " + std::to_string(COLUMNS), 128, [&] {
    const auto tile = fetched<64, COLUMNS>(matrix);
    for (int mn = 0; mn < matrix.extent; mn += 16)
      for (int k = 0; k < matrix.depth; k += 16) {
        uint32_t a[4], b[4];
        tile.template load_a<L>(a, mn, k);
        tile.template load_b<L>(b, mn, k);
        for (int value = 0; value < 8; value++) {
          const auto in_a = oracle::mma_a(lane(), value), in_b = oracle::mma_b(lane(), value % 4);
          expect("a half of A", half_of<F16>(a[value / 2], value % 2), matrix(mn + in_a.row, k + in_a.column));
          expect("a half of B", half_of<F16>(b[value / 2], value % 2),
                 matrix(mn + value / 4 * 8 + in_b.row, k + in_b.column));
        }
      }
  });
}

// Calls `visit` with each of this lane's accumulators in a row of fragments, and its row and column.
template <int FRAGMENTS, class Visit> void each_accumulator(float (&fragments)[FRAGMENTS][4], Visit visit) {
  for (int j = 0; j < FRAGMENTS; j++)
    for (int e = 0; e < 4; e++) {
      const auto [row, column] = oracle::mma_c(lane(), e);
      visit(fragments[j][e], row, 8 * j + column);
    }
}

inline void check_epilogue() {
  check("the epilogue's slab", 32, [] {
    float fragments[8][4];
    each_accumulator(fragments, [](float& value, int row, int column) { value = 64 * row + column; });
    const Slab slab{shared_memory()};
    slab.put(fragments);
    sync_warp();
    for (int i = 0; i < 4; i++)
      for (int c = 0; c < 8; c++)
        expect("an element's index", slab.take(i).at[c], 64 * (4 * i + lane() / 8) + lane() % 8 * 8 + c);
  });
}

inline void check_score_coordinates() {
  check("attention's coordinates and mask", 32, [] {
    for (int e = 0; e < 4; e++) {
      expect("a row", fragment_row(e), oracle::mma_c(lane(), e).row);
      expect("a column", fragment_column(0, e), oracle::mma_c(lane(), e).column);
    }
    for (int valid = 0; valid <= KV_TILE; valid++) {
      Scores<1> scores;
      scores.mask(valid, 1);
      each_accumulator(scores.at[0], [&](float value, int, int key) { expect("a mask", value, key >= valid); });
    }
  });
}

// Its two GEMMs, between which accumulators become A fragments, and the way out of the second.
template <int D, int M> void check_attention() {
  const Matrix<F16> q(64 * M, D), k(KV_TILE, D), p(64 * M, KV_TILE), v(D, KV_TILE, true), out(64 * M, D);
  int* const cu_seqlens = static_cast<int*>(emulator::device_memory.allocate(8));
  cu_seqlens[0] = 0, cu_seqlens[1] = 64 * M;
  check("attention's fragments for heads of " + std::to_string(D), 128, [&] {
    const auto each = [](auto& slabs, auto visit) {
      for (int m = 0; m < M; m++)
        each_accumulator(slabs[m], [&](float& value, int row, int column) {
          visit(value, 16 * (warp() * M + m) + row, column);
        });
    };
    const auto queries = fetched<64 * M, D>(q);
    Scores<M> scores = HeadRows<F16, D, M>(queries).dot(fetched<KV_TILE, D>(k, 32768));
    each(scores.at, [&](float value, int query, int key) { expect("a score", value, q.times(k, query, key)); });

    each(scores.at, [&](float& value, int query, int key) { value = p(query, key); });
    HeadAccumulators<F16, D, M> sums;
    sums.add(scores, fetched<KV_TILE, D>(v, 65536));
    for (int m = 0; m < M; m++) sums.scale_row(m, 1, 2);
    each(sums.at, [&](float& value, int query, int d) {
      expect("an output", value, p.times(v, query, d) * (query % 16 < 8 ? 1 : 2));
      value = q(query, d);
    });

    sums.write(queries, Sequence(cu_seqlens, D), {out.data, D}, 0);
    sync_block();
    for (int i = threadIdx.x; i < 64 * M * D; i += 128) expect("a stored output", out(i / D, i % D), q(i / D, i % D));
  });
}

template <int... COLUMNS> void check_tiles() {
  (..., (check_operands<COLUMNS, K_MAJOR>(), check_operands<COLUMNS, MN_MAJOR>()));
}

inline void check_sm80() {
  check_ldmatrix<false>(), check_ldmatrix<true>();
  check_mma<F16>(), check_mma<BF16>();
  // Rows of 96 are no power of two, so CuTe has no swizzle for them; their fragments are checked.
  check_swizzle<32>(), check_swizzle<64>(), check_swizzle<128>();
  check_tiles<32, 64, 96, 128>();
  check_epilogue();
  check_score_coordinates();
  check_attention<32, 2>(), check_attention<64, 1>(), check_attention<96, 1>();
}
