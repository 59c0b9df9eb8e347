// Each Hopper GEMM's own fetch and mainloop, for one stage: where TMA leaves the operands, every
// descriptor that wgmma is given, and where its accumulators lie.
#pragma once
#include <vector>

#include "epilogue.cuh"
#include "harness.h"

#include <ptx/sm90.cuh>

struct Issued {
  uint64_t a, b;
  bool transpose_a, transpose_b;
};
inline std::vector<Issued> issued;

template <Format F, int N, bool TRANSPOSE_A, bool TRANSPOSE_B>
void recorded_wgmma(float (&d)[N / 8][4], uint64_t a, uint64_t b) {
  if (threadIdx.x == 0) issued.push_back({a, b, TRANSPOSE_A, TRANSPOSE_B});
  wgmma<F, N, TRANSPOSE_A, TRANSPOSE_B>(d, a, b);
}

// As the launcher's: a box is a K-major operand's whole tile, or 64 k of an MN-major one.
template <Format F> TensorMap map_of(const Matrix<F>& matrix) {
  const int rows = matrix.mn_major ? matrix.depth : matrix.extent;
  TensorMap map;
  reinterpret_cast<emulator::TensorLayout&>(map) = {
      reinterpret_cast<const uint8_t*>(matrix.data), matrix.pitch(), rows, 2 * matrix.pitch(), rows};
  return map;
}

template <Format F> void expect_stage(const Matrix<F>& matrix, const oracle::Operand& operand) {
  for (int i = threadIdx.x; i < matrix.extent * matrix.depth; i += 128) {
    const int mn = i / matrix.depth, k = i % matrix.depth;
    const uint32_t address = operand.address(mn, k);
    expect("a half in the stage", half_of<F>(load_shared<uint32_t>(address & ~3), address / 2 % 2), matrix(mn, k));
  }
}

inline void expect_descriptor(uint64_t found, bool transpose, const oracle::Operand& operand, int step,
                              int nth_mn, int nth_k) {
  const uint64_t due = operand.descriptor(step, nth_mn, nth_k);
  if ((found ^ due) & operand.significant(step)) emulator::fault("a descriptor is %#lx, and by CuTe %#lx", found, due);
  expect("a transposition", transpose, operand.transpose());
}

template <template <Format, Pass, int, int> class Kernel, Format F, Pass P, int M, int N>
void check_hopper_gemm(const char* name, Kernel<F, P, M, N> gemm) {
  constexpr Layout A = A_LAYOUT<P>, B = B_LAYOUT<P>;
  using Gemm = decltype(gemm);
  constexpr int K = Gemm::TILE_K, STAGE = Gemm::STAGES - 1;  // the last has the highest addresses
  const Matrix<F> a(M, K, A == MN_MAJOR), b(N, K, B == MN_MAJOR);
  const TensorMap a_map = map_of(a), b_map = map_of(b);
  const oracle::Operand a_due{gemm.stage_a(STAGE), M, a.mn_major}, b_due{gemm.stage_b(STAGE), N, b.mn_major};
  issued.clear();
  check(name, 128, [&] {
    if (threadIdx.x == 0) {
      barrier_init(gemm.full(STAGE), 1), barrier_init(gemm.empty(STAGE), 4), barrier_init(gemm.turn(1), 4);
      barrier_arrive_expecting(gemm.full(STAGE), Gemm::STAGE_BYTES);
      Gemm::template fetch<A, Gemm::DOWN>(a_due.base, a_map, 0, 0, gemm.full(STAGE));
      Gemm::template fetch<B, Gemm::ACROSS>(b_due.base, b_map, 0, 0, gemm.full(STAGE));
    }
    sync_block();
    typename Gemm::Accumulators acc = {};
    gemm.mainloop(acc, typename Gemm::Ring(STAGE), 1, 0);
    sync_block();

    expect_stage(a, a_due), expect_stage(b, b_due);
    expect("the count of instructions", issued.size(), M / 64 * K / 16);
    for (int nth = 0; threadIdx.x == 0 && nth < M / 64 * K / 16; nth++) {
      expect_descriptor(issued[nth].a, issued[nth].transpose_a, a_due, 64, nth % (M / 64), nth / (M / 64));
      expect_descriptor(issued[nth].b, issued[nth].transpose_b, b_due, N, 0, nth / (M / 64));
    }
    for (int i = 0; i < M / 64; i++)
      for (int value = 0; value < N / 2; value++) {
        const auto [m, n] = oracle::wgmma_c(N, threadIdx.x, value);
        expect("an accumulator", acc[i][value / 4][value % 4], a.times(b, 64 * i + m, n));
        // The epilogue takes them for rows of mma's, 16 rows to a warp.
        const auto [row, column] = oracle::mma_c(lane(), value % 4);
        expect("an accumulator's index", (16 * warp() + row) * N + value / 4 * 8 + column, m * N + n);
      }
  });
}

inline std::vector<void (*)()> hopper_checks;

// Each kernel that the file defines becomes a check, so a new one cannot be left out.
#undef KERNEL_OF
#define KERNEL_OF(NAME, ...) \
  const auto NAME = hopper_checks.emplace_back([] { check_hopper_gemm(#NAME, __VA_ARGS__{}); });
#define wgmma recorded_wgmma
#include "gemm_sm90.cu"
#undef wgmma

inline void check_sm90() {
  for (const auto run : hopper_checks) run();
}
