// Everything that the portable kernels ask of the hardware (sm_80 and later).
// crates/emulator/cpp/ptx/sm80.cuh is its twin on the host.
//
// Kernels reach memory only through these functions. A shared-memory address is a 32-bit offset.
#pragma once
#include <stdint.h>

#define DEVICE __device__ __forceinline__

// Defines the kernel NAME, which runs a function of one argument struct, and NAME_signature.
#define KERNEL(NAME, GEOMETRY, ...)                                                       \
  extern "C" {                                                                            \
  __device__ Signature NAME##_signature = {GEOMETRY, sizeof(argument_of(&__VA_ARGS__))};  \
  __global__ void __launch_bounds__(GEOMETRY.threads, GEOMETRY.blocks_per_sm)             \
      NAME(const __grid_constant__ decltype(argument_of(&__VA_ARGS__)) arguments) {       \
    follow_previous_kernel();                                                             \
    __VA_ARGS__(arguments);                                                               \
  }                                                                                       \
  }

// Lets the next kernel's launch overlap this one's work. It does nothing in an ordinary launch.
DEVICE void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// ---- Memory

template <class V> DEVICE V load(const V* from) { return *from; }
template <class V> DEVICE void store(V* to, const V& value) { *to = value; }
DEVICE void prefetch(const void* line) { asm volatile("prefetch.global.L2 [%0];" ::"l"(line)); }

DEVICE uint32_t shared_memory() {
  extern __shared__ __align__(1024) uint8_t memory[];
  return uint32_t(__cvta_generic_to_shared(memory));
}
template <class V> DEVICE V load_shared(uint32_t from) {
  return *static_cast<const V*>(__cvta_shared_to_generic(from));
}
template <class V> DEVICE void store_shared(uint32_t to, const V& value) {
  *static_cast<V*>(__cvta_shared_to_generic(to)) = value;
}

// Starts copying 4 or 16 bytes to shared memory. If not `valid`, it reads nothing and writes zeros.
template <int BYTES> DEVICE void copy_async(uint32_t to, const void* from, bool valid) {
  if constexpr (BYTES == 16)
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(valid ? 16 : 0) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from),
                 "r"(valid ? 4 : 0) : "memory");
}
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Waits for all but this thread's latest PENDING groups.
template <int PENDING> DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// ---- Threads

DEVICE void sync_block() { __syncthreads(); }
DEVICE void sync_warp() { __syncwarp(); }
DEVICE float shuffle_xor(float value, int mask) { return __shfl_xor_sync(~0u, value, mask); }

// ---- Numbers

DEVICE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
DEVICE float fast_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
// Unlike fmaxf(x, 0), this keeps a NaN.
DEVICE float relu(float x) {
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));
  return x;
}

template <Format F> DEVICE uint32_t pack(float low, float high) {
  uint32_t pair;
  if constexpr (F == F16) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
template <Format F> DEVICE void unpack(uint32_t pair, float& low, float& high) {
  if constexpr (F == F16)
    asm("{ .reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
        : "=f"(low), "=f"(high) : "r"(pair));
  else low = __uint_as_float(pair << 16), high = __uint_as_float(pair & 0xffff0000u);
}

// ---- Tensor cores

// Four 8x8 matrices: lanes 8i..8i+7 give the addresses of the rows of matrix i, which lands in r[i].
template <bool TRANSPOSE> DEVICE void ldmatrix(uint32_t (&r)[4], uint32_t row) {
#define LDMATRIX(MODIFIER)                                                                    \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" MODIFIER ".shared.b16 {%0,%1,%2,%3}, [%4];"    \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(row) : "memory")
  if constexpr (TRANSPOSE) LDMATRIX(".trans");
  else LDMATRIX("");
#undef LDMATRIX
}

// d[16x8] += a[16x16] * b[16x8]. Element e of d is row lane/4 + 8(e/2), column 2(lane%4) + e%2.
template <Format F> DEVICE void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define MMA(TYPE)                                                     \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE ".f32 "  \
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"         \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (F == F16) MMA("f16");
  else MMA("bf16");
#undef MMA
}
