// Work that a kernel starts and later waits for: cp.async, TMA and wgmma. All of it happens at the
// last moment, when its wait demands it, so that a missing wait shows.
#pragma once
#include <cstdint>

#include "tensor_cores.h"

namespace emulator {

// `from` is null for zeros.
void copy_async(uint32_t to, const void* from, uint32_t size);
void commit_copies();
void wait_for_copies(int pending);

void barrier_init(uint32_t address, int arrivals);
void barrier_arrive(uint32_t address, int expected_bytes);
void barrier_wait(uint32_t address, uint32_t parity);

// What the stand-in driver puts in a tensor map. A box is 128 bytes wide, and swizzled.
struct TensorLayout {
  const uint8_t* data;
  int64_t columns, rows, pitch, box_rows;
};
void tma_load(uint32_t to, const TensorLayout& tensor, int column, int row, uint32_t barrier);

void wgmma(Wgmma wgmma, float* acc);
void wgmma_commit();
void wgmma_wait(int pending);

// At a block's start and end.
void forget_work_in_flight();
void check_nothing_in_flight();

}  // namespace emulator
