// The host's twin of kernels/ptx/sm80.cuh, which says what each function does.
#pragma once
#include <algorithm>

#include "../allocations.h"
#include "../asynchronous.h"
#include "../halves.h"
#include "../shared_memory.h"

#define DEVICE inline

#define KERNEL(NAME, GEOMETRY, ...)                                                   \
  extern "C" {                                                                        \
  [[gnu::visibility("default")]] Signature NAME##_signature = {                       \
      GEOMETRY, sizeof(argument_of(&__VA_ARGS__))};                                   \
  [[gnu::visibility("default")]] void NAME(const void* arguments) {                   \
    __VA_ARGS__(*static_cast<const decltype(argument_of(&__VA_ARGS__))*>(arguments)); \
  }                                                                                   \
  }

#define threadIdx (emulator::Dim3{emulator::block.thread, 0, 0})
#define blockIdx (emulator::block.index)
#define gridDim (emulator::block.launch->grid)

// ---- Memory

template <class V> V load(const V* from) {
  emulator::check_global(from, sizeof(V));
  return *from;
}
template <class V> void store(V* to, const V& value) {
  emulator::check_global(to, sizeof(V));
  *to = value;
}
inline void prefetch(const void* line) { emulator::check_global(line, 1); }

inline uint32_t shared_memory() { return emulator::SharedMemory::BASE; }
template <class V> V load_shared(uint32_t from) {
  V value;
  emulator::shared.read(&value, from, sizeof(V));
  return value;
}
template <class V> void store_shared(uint32_t to, const V& value) {
  emulator::shared.write(to, &value, sizeof(V));
}

template <int BYTES> void copy_async(uint32_t to, const void* from, bool valid) {
  emulator::copy_async(to, valid ? from : nullptr, BYTES);
}
using emulator::commit_copies;
template <int PENDING> void wait_for_copies(CALL_SITE) {
  if (!emulator::is_removed(file, line)) emulator::wait_for_copies(PENDING);
}

// ---- Threads

inline void sync_block(CALL_SITE) {
  if (!emulator::is_removed(file, line)) emulator::sync_block();
}
inline void sync_warp(CALL_SITE) {
  if (!emulator::is_removed(file, line)) emulator::sync_warp();
}
inline float shuffle_xor(float value, int mask) {
  if (!emulator::gather("shfl", &value)) return value;
  emulator::Warp& warp = emulator::block.warp();
  for (int lane = 0; lane < 32; lane++)
    if (lane < (lane ^ mask)) std::swap(warp.of_lane<float>(lane), warp.of_lane<float>(lane ^ mask));
  return value;
}

// ---- Numbers

using std::max;
using std::min;

inline float flush_to_zero(float x) { return std::fabs(x) < 0x1p-126f ? 0 : x; }
inline float fast_exp2(float x) { return flush_to_zero(std::exp2(x)); }
inline float fast_reciprocal(float x) { return flush_to_zero(1 / flush_to_zero(x)); }
inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
inline float relu(float x) { return x < 0 ? 0 : x; }

template <Format F> uint32_t pack(float low, float high) {
  const auto narrow = F == F16 ? emulator::to_f16 : emulator::to_bf16;
  return narrow(low) | uint32_t(narrow(high)) << 16;
}
template <Format F> void unpack(uint32_t pair, float& low, float& high) {
  const auto widen = F == F16 ? emulator::from_f16 : emulator::from_bf16;
  low = widen(pair), high = widen(pair >> 16);
}

// ---- Tensor cores

template <bool TRANSPOSE> void ldmatrix(uint32_t (&r)[4], uint32_t row) {
  emulator::ldmatrix(r, row, TRANSPOSE);
}
template <Format F> void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulator::mma({d, {a[0], a[1], a[2], a[3], b0, b1}}, F == BF16);
}
