// What every kernel builds on: vectors, warp sums, dropout and GELU.
#pragma once
#include "arguments.h"

// How the bits of a Half are read.
enum Format { F16, BF16 };

template <class Arguments> Arguments argument_of(void (*)(const Arguments&));

// In angle brackets, so that the emulator's include path can put its twin first.
#include <ptx/sm80.cuh>

// A kernel from a class with a GEOMETRY and a `run`.
#define KERNEL_OF(NAME, ...) KERNEL(NAME, (__VA_ARGS__::GEOMETRY), __VA_ARGS__::run)

// Register arrays need constant indices, so every loop over one is unrolled.
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define NO_UNROLL _Pragma("unroll 1")

constexpr float LOG2_E = 1.44269504089f;

DEVICE int lane() { return threadIdx.x % 32; }
DEVICE int warp() { return threadIdx.x / 32; }
DEVICE int ceil_div(int a, int b) { return uint32_t(a + b - 1) / b; }

// What one instruction loads or stores.
template <class V, int N> struct alignas(sizeof(V) * N) Vector {
  V at[N];
};
using Float2 = Vector<float, 2>;
using Float4 = Vector<float, 4>;
using Half8 = Vector<uint32_t, 4>;

// Eight neighbouring columns: the unit of all work outside the tensor cores.
struct Chunk {
  float at[8];

  DEVICE static Chunk of(const Float4& low, const Float4& high) {
    Chunk chunk;
    UNROLL for (int i = 0; i < 4; i++) chunk.at[i] = low.at[i], chunk.at[4 + i] = high.at[i];
    return chunk;
  }
  DEVICE void operator+=(const Chunk& other) {
    UNROLL for (int i = 0; i < 8; i++) at[i] += other.at[i];
  }
};

template <Format F> DEVICE Chunk widen(const Half8& halves) {
  Chunk chunk;
  UNROLL for (int i = 0; i < 4; i++) unpack<F>(halves.at[i], chunk.at[2 * i], chunk.at[2 * i + 1]);
  return chunk;
}

DEVICE Half8 load_halves(const Half* from) { return load(reinterpret_cast<const Half8*>(from)); }

template <Format F> DEVICE void store_chunk(Half* to, const Chunk& chunk) {
  Half8 halves;
  UNROLL for (int i = 0; i < 4; i++) halves.at[i] = pack<F>(chunk.at[2 * i], chunk.at[2 * i + 1]);
  store(reinterpret_cast<Half8*>(to), halves);
}

DEVICE Chunk load_chunk(const float* from) {
  const auto* quads = reinterpret_cast<const Float4*>(from);
  return Chunk::of(load(quads), load(quads + 1));
}

DEVICE void store_chunk(float* to, const Chunk& c) {
  auto* quads = reinterpret_cast<Float4*>(to);
  store(quads, Float4{c.at[0], c.at[1], c.at[2], c.at[3]});
  store(quads + 1, Float4{c.at[4], c.at[5], c.at[6], c.at[7]});
}

// The sum over each group of LANES neighbouring lanes, in all of them.
template <int LANES = 32> DEVICE float lane_sum(float x) {
  UNROLL for (int mask = 1; mask < LANES; mask *= 2) x += shuffle_xor(x, mask);
  return x;
}

// Bit for bit, `Dropout::factor` of crates/backend/src/operands.rs.
DEVICE float dropout_factor(const DropoutMask& mask, uint32_t index) {
  uint32_t hash = index * 0x9e3779b1u ^ mask.key;
  hash = (hash ^ hash >> 16) * 0x7feb352du;
  hash = (hash ^ hash >> 15) * 0x846ca68bu;
  return (hash ^ hash >> 16) < mask.cutoff ? 0.0f : mask.kept;
}

DEVICE void drop(Chunk& chunk, const DropoutMask& mask, uint32_t first_index) {
  UNROLL for (int i = 0; i < 8; i++) chunk.at[i] *= dropout_factor(mask, first_index + i);
}

// Phi(-t) for t from 0 to 6, from a minimax polynomial of its logarithm: one special-function
// instruction, and no cancellation in the tail.
DEVICE float normal_tail(float t) {
  float p = -3.205144330e-4f;
  p = fmaf(p, t, 5.827355588e-3f);
  p = fmaf(p, t, -4.823767047e-2f);
  p = fmaf(p, t, -4.641198933e-1f);
  p = fmaf(p, t, -1.149176793f);
  p = fmaf(p, t, -1.000120551f);
  return fast_exp2(p);
}

// x Phi(x) = relu(x) - |x| Phi(-|x|), within an f16's last place.
DEVICE float gelu(float x) {
  const float t = fminf(fabsf(x), 6.0f);
  return fmaf(-t, normal_tail(t), relu(x));
}

// Phi(x) + x phi(x).
DEVICE float gelu_slope(float x) {
  const float tail = normal_tail(fminf(fabsf(x), 6.0f));
  const float density = 0.39894228040f * fast_exp2(-0.5f * LOG2_E * x * x);
  return fmaf(x, density, x > 0.0f ? 1.0f - tail : tail);
}
