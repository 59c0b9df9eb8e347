#include "oracle.h"

#include <cstdlib>
#include <cute/arch/util.hpp>

// CuTe can turn a pointer into a shared address only on a device. Here an array stands for that memory.
alignas(1024) static uint8_t shared_memory[256 * 1024];
static uint32_t shared_address(const void* pointer) { return static_cast<const uint8_t*>(pointer) - shared_memory; }
#define cast_smem_ptr_to_uint(pointer) cast_smem_ptr_to_uint_on_host(pointer)
namespace cute {
inline uint32_t cast_smem_ptr_to_uint_on_host(const void* pointer) { return shared_address(pointer); }
}  // namespace cute

#include <cute/tensor.hpp>

using namespace cute;

namespace oracle {
namespace {

using Mma = MMA_Traits<SM80_16x8x16_F32F16F16F32_TN>;
using BfloatMma = MMA_Traits<SM80_16x8x16_F32BF16BF16F32_TN>;
static_assert(is_same_v<Mma::ALayout, BfloatMma::ALayout> && is_same_v<Mma::BLayout, BfloatMma::BLayout> &&
              is_same_v<Mma::CLayout, BfloatMma::CLayout>);

// A thread-value layout gives an index into a column-major matrix.
template <class ThreadValue> Coordinate place(int rows, int thread, int value) {
  const int index = ThreadValue{}(thread, value);
  return {index % rows, index / rows};
}

template <class Instruction> Coordinate copied_from(int lane, int value) {
  using Traits = Copy_Traits<Instruction>;
  const int bit = typename Traits::DstLayout{}(lane, 16 * value);
  const int source = right_inverse(typename Traits::SrcLayout{})(bit);
  return {source % 32, source / 32 / 16};
}

template <class SwizzledLayout> auto tensor_at(uint32_t base, SwizzledLayout layout) {
  return make_tensor(make_smem_ptr(reinterpret_cast<half_t*>(shared_memory + base)), layout);
}

// Calls `use` with the size as a type.
template <class Use> auto with_size(int size, Use use) {
  return size == 64 ? use(_64{}) : size == 128 ? use(_128{}) : size == 192 ? use(_192{}) : (abort(), use(_64{}));
}

// An MN-major operand arrives as boxes of 64 m or n, so its atoms run along k first.
template <class Use> auto with_tensor(const Operand& operand, Use use) {
  return with_size(operand.extent, [&](auto extent) {
    const auto shape = make_shape(extent, _64{});
    const auto mn_major = tile_to_shape(GMMA::Layout_MN_SW128_Atom<half_t>{}, shape, Step<_2, _1>{});
    const auto k_major = tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, shape);
    return operand.mn_major ? use(tensor_at(operand.base, mn_major), C<GMMA::Major::MN>{})
                            : use(tensor_at(operand.base, k_major), C<GMMA::Major::K>{});
  });
}

}  // namespace

Coordinate mma_a(int lane, int value) { return place<Mma::ALayout>(16, lane, value); }
Coordinate mma_b(int lane, int value) { return place<Mma::BLayout>(8, lane, value); }
Coordinate mma_c(int lane, int value) { return place<Mma::CLayout>(16, lane, value); }

Coordinate ldmatrix_source(bool transpose, int lane, int value) {
  return transpose ? copied_from<SM75_U16x8_LDSM_T>(lane, value) : copied_from<SM75_U32x4_LDSM_N>(lane, value);
}

uint32_t swizzled(int columns, int row, int column) {
  const uint32_t offset = 2 * (row * columns + column);
  if (columns == 32) return get_swizzle_portion(GMMA::Layout_K_SW64_Atom<half_t>{})(offset);
  if (columns == 64) return get_swizzle_portion(GMMA::Layout_K_SW128_Atom<half_t>{})(offset);
  return Swizzle<3, 4, 4>{}(offset);
}

Coordinate wgmma_c(int n, int thread, int value) {
  return with_size(n, [&](auto n) {
    using Instruction = decltype(GMMA::ss_op_selector<half_t, half_t, float, Shape<_64, decltype(n), _16>>());
    return place<typename MMA_Traits<Instruction>::CLayout>(64, thread, value);
  });
}

uint32_t Operand::address(int mn, int k) const {
  return with_tensor(*this, [&](auto tensor, auto) { return shared_address(&tensor(mn, k)); });
}

uint64_t Operand::descriptor(int step, int nth_mn, int nth_k) const {
  return with_tensor(*this, [&](auto tensor, auto major) {
    const auto of_part = [&](auto step) {
      const auto part = local_tile(tensor, make_shape(step, _16{}), make_coord(nth_mn, nth_k));
      return GMMA::make_gmma_desc<decltype(major)::value>(part).desc_;
    };
    return step == 64 ? of_part(_64{}) : of_part(size<0>(tensor));
  });
}

// The leading offset is the way to the next atom of m or n, which only a wider MN-major part takes.
uint64_t Operand::significant(int step) const {
  GmmaDescriptor unused;
  unused.bitfield.leading_byte_offset_ = mn_major && step > 64 ? 0 : 0x3fff;
  return ~unused.desc_;
}

int Operand::transpose() const { return int(mn_major ? GMMA::Major::MN : GMMA::Major::K); }

}  // namespace oracle
