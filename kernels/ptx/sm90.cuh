// What the Hopper kernels ask of the hardware beyond sm80.cuh (sm_90a only).
// crates/emulator/cpp/ptx/sm90.cuh is its twin on the host.
#pragma once

// ---- Warp roles

// The shuffle tells the compiler that the index is uniform, which keeps descriptors out of the
// ordinary registers.
DEVICE int uniform_warp() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

// True in one lane of a converged warp.
DEVICE bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

template <int N> DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(N));
}
template <int N> DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(N));
}
DEVICE void trap() { __trap(); }

// ---- Barriers in shared memory. A phase ends when its arrivals and its bytes have all come.

DEVICE void barrier_init(uint32_t barrier, uint32_t arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
// Shows new barriers to the copy engine.
DEVICE void fence_barrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
}
DEVICE void barrier_arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
DEVICE void barrier_arrive_expecting(uint32_t barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
DEVICE bool barrier_try_wait(uint32_t barrier, uint32_t parity) {
  uint32_t done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
               "  selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(barrier), "r"(parity) : "memory");
  return done;
}
// Waits for the end of the phase with this parity; parity 1 passes at once on a new barrier.
DEVICE void barrier_wait(uint32_t barrier, uint32_t parity) {
  while (!barrier_try_wait(barrier, parity)) {}
}
// The same, but ends the whole grid with an error after 2^35 cycles, some 20 seconds.
DEVICE void barrier_wait_or_trap(uint32_t barrier, uint32_t parity) {
  if (barrier_try_wait(barrier, parity)) return;
  const long long start = clock64();
  while (!barrier_try_wait(barrier, parity))
    if (clock64() - start > (1ll << 35)) trap();
}

// ---- The tensor memory accelerator

DEVICE void tma_prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}
// Starts copying the map's box at (column, row). What lies outside the tensor arrives as zeros, and
// counts towards the barrier's bytes.
DEVICE void tma_load(uint32_t to, const TensorMap& map, int column, int row, uint32_t barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(&map), "r"(column), "r"(row),
               "r"(barrier) : "memory");
}

// ---- Warpgroup MMA

DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int PENDING> DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
// Stops the compiler from moving uses of an accumulator across this point.
DEVICE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

#define ACC_4(j) "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])
#define ACC_16(j) ACC_4(j), ACC_4(j + 1), ACC_4(j + 2), ACC_4(j + 3)
#define ACC_32(j) ACC_16(j), ACC_16(j + 4)
#define FIVE(t, a, b, c, d, e) "%" #t #a ",%" #t #b ",%" #t #c ",%" #t #d ",%" #t #e ","
#define TEN(t) FIVE(t, 0, 1, 2, 3, 4) FIVE(t, 5, 6, 7, 8, 9)
#define FIRST_30 TEN() TEN(1) TEN(2)
#define FIRST_60 FIRST_30 TEN(3) TEN(4) TEN(5)
#define FIRST_90 FIRST_60 TEN(6) TEN(7) TEN(8)
#define WGMMA_OF(TYPE, SHAPE, OPERANDS, ...)                                            \
  asm volatile("wgmma.mma_async.sync.aligned." SHAPE ".f32." TYPE "." TYPE " " OPERANDS \
               : __VA_ARGS__ : "l"(a), "l"(b), "n"(int(TRANSPOSE_A)), "n"(int(TRANSPOSE_B)))
#define WGMMA(...) \
  { if constexpr (F == F16) WGMMA_OF("f16", __VA_ARGS__); else WGMMA_OF("bf16", __VA_ARGS__); }

// d[64xN] += a[64x16] * b[Nx16]^T, from two descriptors of shared memory. Warp w of the four holds
// rows 16w.., and d[j] is laid out as mma's accumulator for columns 8j...
template <Format F, int N, bool TRANSPOSE_A, bool TRANSPOSE_B>
DEVICE void wgmma(float (&d)[N / 8][4], uint64_t a, uint64_t b) {
  static_assert(N == 64 || N == 128 || N == 192);
  // After the descriptors come: accumulate, the signs of a and b, and their transposes.
  if constexpr (N == 64)
    WGMMA("m64n64k16", "{" FIRST_30 "%30,%31}, %32, %33, 1, 1, 1, %34, %35;", ACC_32(0))
  if constexpr (N == 128)
    WGMMA("m64n128k16", "{" FIRST_60 "%60,%61,%62,%63}, %64, %65, 1, 1, 1, %66, %67;", ACC_32(0),
          ACC_32(8))
  if constexpr (N == 192)
    WGMMA("m64n192k16", "{" FIRST_90 "%90,%91,%92,%93,%94,%95}, %96, %97, 1, 1, 1, %98, %99;",
          ACC_32(0), ACC_32(8), ACC_32(16))
}
