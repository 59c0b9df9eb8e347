#include "tensor_cores.h"

#include "halves.h"
#include "shared_memory.h"

namespace emulator {
namespace {

// d[16x8] += a[16x16] * b[16x8], where lane l holds rows l/4 and l/4 + 8 of columns 2(l%4) and the
// next. `acc(l)` gives those four numbers.
template <class Accumulators> void accumulate(const float (&a)[16][16], float (&b)[16][8], Accumulators acc) {
  using Quad = float __attribute__((vector_size(16), aligned(4)));
  if (block.launch->is_wrong) memset(b[15], 0, sizeof b[15]);
  const int flip = block.launch->is_reordered ? 15 : 0;
  for (int row = 0; row < 16; row++) {
    float d[8];
    const auto pair = [&](int nth) { return acc(row % 8 * 4 + nth) + row / 8 * 2; };
    for (int nth = 0; nth < 4; nth++) memcpy(d + 2 * nth, pair(nth), 8);
    for (int k = 0; k < 16; k++)
      for (int half = 0; half < 8; half += 4)
        *reinterpret_cast<Quad*>(d + half) += a[row][k ^ flip] * *reinterpret_cast<const Quad*>(b[k ^ flip] + half);
    for (int nth = 0; nth < 4; nth++) memcpy(pair(nth), d + 2 * nth, 8);
  }
}

// Reads 8 m or n from `first` on, by 16 k, through a descriptor.
void read_operand(float (&to)[16][8], uint64_t descriptor, int first, bool transposed, bool bf16) {
  if (descriptor >> 62 != 1) fault("unsupported: a wgmma descriptor without the 128-byte swizzle");
  const auto field = [&](int bit) { return uint32_t(descriptor >> bit & 0x3fff) << 4; };
  const uint32_t start = field(0), leading = field(16), stride = field(32);
  uint16_t halves[16][8], chunk[8];
  for (int i = 0; i < 16; i++) {
    if (transposed) {
      const uint32_t at = first / 64 * leading + first % 64 * 2 + i / 8 * stride + i % 8 * 128;
      shared.read_landed(halves[i], swizzle(start + at), 16);
    } else {
      shared.read_landed(chunk, swizzle(start + first / 8 * stride + i / 2 * 128 + i % 2 * 16), 16);
      for (int k = 0; k < 8; k++) halves[i % 2 * 8 + k][i / 2] = chunk[k];
    }
  }
  widen(halves[0], to[0], 16 * 8, bf16);
}

}  // namespace

void ldmatrix(uint32_t* four_registers, uint32_t row, bool transpose) {
  struct Operands {
    uint32_t* registers;
    uint32_t row;
  } mine = {four_registers, row};
  if (!gather("ldmatrix", &mine)) return;

  Warp& warp = block.warp();
  for (int nth = 0; nth < 4; nth++) {
    uint16_t m[8][8];
    for (int r = 0; r < 8; r++)
      shared.read(m[r], warp.of_lane<Operands>(8 * nth + r).row, 16, SharedMemory::WHOLE_WARP);
    for (int lane = 0; lane < 32; lane++) {
      const int r = lane / 4, c = lane % 4 * 2;
      const uint32_t low = transpose ? m[c][r] : m[r][c], high = transpose ? m[c + 1][r] : m[r][c + 1];
      warp.of_lane<Operands>(lane).registers[nth] = low | high << 16;
    }
  }
}

void mma(MmaOperands operands, bool bf16) {
  if (!gather("mma", &operands)) return;

  Warp& warp = block.warp();
  uint16_t a_halves[16][16], b_halves[16][8];
  for (int lane = 0; lane < 32; lane++) {
    const uint32_t* registers = warp.of_lane<MmaOperands>(lane).a_then_b;
    const int group = lane / 4, k = lane % 4 * 2;
    for (int i = 0; i < 4; i++) memcpy(&a_halves[group + i % 2 * 8][k + i / 2 * 8], registers + i, 4);
    for (int i = 0; i < 4; i++) b_halves[k + i / 2 * 8 + i % 2][group] = registers[4 + i / 2] >> i % 2 * 16;
  }
  float a[16][16], b[16][8];
  widen(a_halves[0], a[0], 16 * 16, bf16);
  widen(b_halves[0], b[0], 16 * 8, bf16);
  accumulate(a, b, [&](int lane) { return warp.of_lane<MmaOperands>(lane).d; });
}

void execute(const Wgmma& wgmma) {
  float a[16][16], b[16][8];
  for (int first = 0; first < 16; first += 8) {
    read_operand(b, wgmma.a, block.thread / 32 % 4 * 16 + first, wgmma.transpose_a, wgmma.bf16);
    for (int i = 0; i < 16 * 8; i++) a[first + i % 8][i / 8] = b[i / 8][i % 8];
  }
  for (int j = 0; j < wgmma.n / 8; j++) {
    read_operand(b, wgmma.b, 8 * j, wgmma.transpose_b, wgmma.bf16);
    accumulate(a, b, [&](int lane) { return wgmma.acc[lane] + 4 * j; });
  }
}

}  // namespace emulator
