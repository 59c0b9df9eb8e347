// The host's twin of kernels/ptx/sm90.cuh, which says what each function does.
// Fences and the sharing of registers are not modelled.
#pragma once

// ---- Warp roles

inline int uniform_warp() { return threadIdx.x / 32; }
inline bool elect_one() {
  emulator::gather("elect.sync");
  return threadIdx.x % 32 == 0;
}
template <int N> void shrink_registers() { emulator::gather("setmaxnreg"); }
template <int N> void grow_registers() { emulator::gather("setmaxnreg"); }
inline void trap() { emulator::fault("trap"); }

// ---- Barriers in shared memory

using emulator::barrier_init;
inline void fence_barrier_init() {}
inline void barrier_arrive(uint32_t barrier, CALL_SITE) {
  if (!emulator::is_removed(file, line)) emulator::barrier_arrive(barrier, 0);
}
inline void barrier_arrive_expecting(uint32_t barrier, uint32_t bytes) {
  emulator::barrier_arrive(barrier, bytes);
}
inline void barrier_wait(uint32_t barrier, uint32_t parity, CALL_SITE) {
  if (!emulator::is_removed(file, line)) emulator::barrier_wait(barrier, parity);
}
#define barrier_wait_or_trap barrier_wait

// ---- The tensor memory accelerator

inline void tma_prefetch_map(const TensorMap&) {}
inline void tma_load(uint32_t to, const TensorMap& map, int column, int row, uint32_t barrier) {
  emulator::tma_load(to, reinterpret_cast<const emulator::TensorLayout&>(map), column, row, barrier);
}

// ---- Warpgroup MMA

inline void wgmma_fence() { emulator::gather("wgmma.fence"); }
using emulator::wgmma_commit;
template <int PENDING> void wgmma_wait(CALL_SITE) {
  if (!emulator::is_removed(file, line)) emulator::wgmma_wait(PENDING);
}
inline void pin(float&) {}

template <Format F, int N, bool TRANSPOSE_A, bool TRANSPOSE_B>
void wgmma(float (&d)[N / 8][4], uint64_t a, uint64_t b) {
  emulator::wgmma({a, b, N, TRANSPOSE_A, TRANSPOSE_B, F == BF16}, d[0]);
}
