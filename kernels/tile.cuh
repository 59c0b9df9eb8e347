// A tile of halves in shared memory, and its way from there into tensor-core fragments.
#pragma once
#include "common.cuh"

// A GEMM's operand is stored [m or n][k], which is K-major, or [k][m or n].
enum Layout { K_MAJOR, MN_MAJOR };

template <int ROWS, int COLUMNS> struct Tile {
  static_assert(ROWS % 16 == 0 && COLUMNS % 32 == 0);
  static constexpr int PITCH = COLUMNS * 2, BYTES = ROWS * PITCH;
  // Whether a row is whole turns of the banks. If not, it is laid out and copied 32 columns at a time.
  static constexpr bool WHOLE_TURNS = COLUMNS % 64 == 0;
  static constexpr int CHUNKS = WHOLE_TURNS ? COLUMNS / 8 : 4;

  uint32_t base;

  // The 16-byte chunks of a row are permuted, so that the 8 rows of an ldmatrix cover all 32
  // banks. The pattern repeats every 8 rows.
  DEVICE uint32_t at(uint32_t row, uint32_t chunk) const {
    return base + row * PITCH + (chunk ^ (WHOLE_TURNS ? row % 8 : row / 2 % 4)) * 16;
  }

  // The whole block starts copying the tile whose first element is `corner`. What lies past `rows`
  // or `columns` becomes zero, because a stale NaN would survive a weight of zero.
  template <int THREADS>
  DEVICE void fetch(const Half* corner, int pitch, int rows, int columns = COLUMNS) const {
    constexpr int STEP = THREADS / CHUNKS;
    static_assert(STEP % 8 == 0 && ROWS % STEP == 0);
    UNROLL for (int first = 0; first < COLUMNS / 8; first += CHUNKS) {
      const int row = threadIdx.x / CHUNKS, chunk = first + threadIdx.x % CHUNKS;
      const Half* from = corner + (row * pitch + chunk * 8);
      const int rows_left = chunk * 8 < columns ? rows - row : 0;
      UNROLL for (int i = 0; i < ROWS; i += STEP)
        copy_async<16>(at(row, chunk) + i * PITCH, from + i * pitch, i < rows_left);
    }
  }

  // The A fragment of the 16x16 block at (m, k).
  template <Layout L> DEVICE void load_a(uint32_t (&a)[4], int m, int k) const {
    if constexpr (L == K_MAJOR) ldmatrix<false>(a, down_first(m, k));
    else ldmatrix<true>(a, across_first(k, m));
  }

  // The B fragments of the 16x16 block at (n, k): b[0..2] for 8 of its n, and b[2..4] for the rest.
  template <Layout L> DEVICE void load_b(uint32_t (&b)[4], int n, int k) const {
    if constexpr (L == K_MAJOR) ldmatrix<false>(b, across_first(n, k));
    else ldmatrix<true>(b, down_first(k, n));
  }

  // This lane's address, for the two orders in which ldmatrix can take a block's four quarters.
  DEVICE uint32_t down_first(int row, int column) const {
    return at(lane() % 16, column / 8 + lane() / 16) + row * PITCH;
  }
  DEVICE uint32_t across_first(int row, int column) const {
    return at(lane() / 16 * 8 + lane() % 8, column / 8 + lane() / 8 % 2) + row * PITCH;
  }
};
