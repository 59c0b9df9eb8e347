// Device and pinned memory: the host's own, with every allocation's bounds kept.
#pragma once
#include <cstdlib>
#include <cstring>
#include <map>

#include "block.h"

namespace emulator {

class Allocations {
 public:
  // The memory starts as NaN in every format.
  void* allocate(size_t size) {
    // The gap behind it keeps an overrun from reaching a neighbour, where it would pass.
    void* start = aligned_alloc(256, size / 256 * 256 + 16384);
    sizes_[uintptr_t(start)] = size, total_ += size;
    return memset(start, 0xff, size);
  }

  bool release(void* start) {
    const auto found = sizes_.find(uintptr_t(start));
    if (found == sizes_.end()) return false;
    total_ -= found->second, sizes_.erase(found), last_ = {};
    free(start);
    return true;
  }

  bool holds(const void* pointer, size_t size) {
    const uintptr_t address = uintptr_t(pointer);
    const auto within_last = [&] { return address >= last_.first && address + size <= last_.first + last_.second; };
    if (within_last()) return true;
    auto next = sizes_.upper_bound(address);
    if (next != sizes_.begin()) last_ = *--next;
    return within_last();
  }

  size_t total() const { return total_; }

 private:
  std::map<uintptr_t, size_t> sizes_;
  std::pair<uintptr_t, size_t> last_;
  size_t total_ = 0;
};

inline Allocations device_memory, pinned_memory;

// For one instruction of a kernel.
inline void check_global(const void* pointer, size_t size) {
  if (!device_memory.holds(pointer, size)) fault("out of bounds: %zu bytes at global %p", size, pointer);
  if (uintptr_t(pointer) & (size - 1)) fault("misaligned: %zu bytes at global %p", size, pointer);
}

}  // namespace emulator
