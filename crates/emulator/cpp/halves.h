// f16 and bf16 as the conversion instructions round them: to the nearest, ties to even.
#pragma once
#include <bit>
#include <cmath>
#include <cstdint>

namespace emulator {

inline float from_bf16(uint16_t half) { return std::bit_cast<float>(uint32_t(half) << 16); }

// Without branches, so that loops over it are vectorised.
inline float from_f16(uint16_t half) {
  const int32_t size = half & 0x7fff;
  const uint32_t is_subnormal = -(size < 0x0400), is_special = -(size >= 0x7c00);
  const uint32_t normal = ((size << 13) + (112 << 23)) | (is_special & 0x7f800000);
  const uint32_t subnormal = std::bit_cast<uint32_t>(size * 0x1p-24f);
  const uint32_t sign = uint32_t(half & 0x8000) << 16;
  return std::bit_cast<float>(sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

inline uint32_t round_off(uint32_t bits, int places) {
  return (bits + (1u << (places - 1)) - 1 + (bits >> places & 1)) >> places;
}

inline uint16_t to_bf16(float x) {
  return std::isnan(x) ? 0x7fff : round_off(std::bit_cast<uint32_t>(x), 16);
}

inline uint16_t to_f16(float x) {
  const uint16_t sign = std::signbit(x) << 15;
  const float size = std::fabs(x);
  if (std::isnan(x)) return 0x7fff;
  if (size >= 65520) return sign | 0x7c00;
  if (size < 0x1p-14f) return sign | uint16_t(std::nearbyint(size * 0x1p24f));
  return sign | round_off(std::bit_cast<uint32_t>(size) - (112 << 23), 13);
}

inline void widen(const uint16_t* __restrict halves, float* __restrict to, int count, bool bf16) {
  if (bf16) for (int i = 0; i < count; i++) to[i] = from_bf16(halves[i]);
  else for (int i = 0; i < count; i++) to[i] = from_f16(halves[i]);
}

}  // namespace emulator
