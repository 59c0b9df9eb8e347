// NVIDIA's own statement of the tensor cores' layouts, out of CuTe. Only oracle.cpp sees its headers,
// and that file sees none of ours.
#pragma once
#include <cstdint>

namespace oracle {

struct Coordinate {
  int row, column;
};

// Where a lane's nth value of mma.m16n8k16 belongs: in A [m][k], in B [n][k], in C [m][n].
Coordinate mma_a(int lane, int value);
Coordinate mma_b(int lane, int value);
Coordinate mma_c(int lane, int value);

// Whence ldmatrix.x4 takes a lane's nth half: the lane that gave the address, and the half from there.
Coordinate ldmatrix_source(bool transpose, int lane, int value);

// The byte offset of a half in a swizzled tile whose rows have 32, 64 or 128 of them.
uint32_t swizzled(int columns, int row, int column);

// Where a warpgroup's thread's nth accumulator of wgmma.m64nNk16 belongs.
Coordinate wgmma_c(int n, int thread, int value);

// A wgmma operand of `extent` m or n by 64 k, under the 128-byte swizzle, from a shared address on.
struct Operand {
  uint32_t base;
  int extent;
  bool mn_major;

  uint32_t address(int mn, int k) const;
  // Of the part that one instruction reads: the nth `step` m or n, and the nth 16 k.
  uint64_t descriptor(int step, int nth_mn, int nth_k) const;
  // The bits of that descriptor which the hardware reads.
  uint64_t significant(int step) const;
  // The instruction's operand that tells the two orders apart.
  int transpose() const;
};

}  // namespace oracle
