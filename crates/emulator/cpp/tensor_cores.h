// The matrix instructions, with their operands laid out as the PTX manual draws them.
// Accumulators are plain f32 in the order of k; a GPU's differ in their last bits.
#pragma once
#include <cstdint>

namespace emulator {

void ldmatrix(uint32_t* four_registers, uint32_t row, bool transpose);

struct MmaOperands {
  float* d;
  uint32_t a_then_b[6];
};
void mma(MmaOperands operands, bool bf16);

// One warp's quarter of a wgmma.
struct Wgmma {
  uint64_t a, b;
  int n;
  bool transpose_a, transpose_b, bf16;
  float* acc[32];  // each lane's
};
void execute(const Wgmma& wgmma);

// The 128-byte swizzle: bits 4 to 6 of an address are XORed with bits 7 to 9.
inline uint32_t swizzle(uint32_t address) { return address ^ (address >> 3 & 0x70); }

}  // namespace emulator
