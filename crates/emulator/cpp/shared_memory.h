// A block's shared memory. Each word remembers who last wrote and read it, so two accesses with no
// barrier between them are a fault even where this order of threads gave the right result.
#pragma once
#include <algorithm>
#include <cstring>

#include "block.h"

namespace emulator {

class SharedMemory {
 public:
  // Address 0 is not a block's own, as on Hopper.
  static constexpr uint32_t BASE = 1024, MAX_BYTES = 227 * 1024;
  enum Reader { LANE, WHOLE_WARP };

  void reset(uint32_t size) {
    size_ = size;
    memset(bytes_, 0xff, size);
    std::fill_n(words_, size / 4, Word{});
  }

  void read(void* to, uint32_t address, uint32_t size, Reader reader = LANE) {
    const Access me = now(reader);
    for (Word *word = words(address, size), *end = word + size / 4; word < end; word++) {
      check_landed(*word, address);
      if (!precedes(word->write, me)) race(address, "reads", "wrote", word->write);
      const Access last = word->read;
      word->read = me;
      if (precedes(last, me)) continue;
      word->read.lane = SEVERAL;
      if (last.warp != me.warp) word->read.warp = SEVERAL;
    }
    memcpy(to, bytes_ + (address - BASE), size);
  }

  void write(uint32_t address, const void* from, uint32_t size) {
    start_copy(address, size);
    land(address, from, size, true);
  }

  // From here until `land`, the words may hold anything.
  void start_copy(uint32_t address, uint32_t size) {
    const Access me = now(LANE);
    for (Word *word = words(address, size), *end = word + size / 4; word < end; word++) {
      if (word->state == IN_FLIGHT) fault("race: writes shared %#x under a copy in flight", address);
      if (!precedes(word->write, me)) race(address, "writes", "wrote", word->write);
      if (!precedes(word->read, me)) race(address, "writes", "read", word->read);
      word->state = IN_FLIGHT;
    }
  }

  // What the copy engine lands is ordered by its mbarrier, and belongs to no thread.
  void land(uint32_t address, const void* from, uint32_t size, bool by_this_thread) {
    const Word landed = {by_this_thread ? now(LANE) : Access{}, {}, WRITTEN};
    std::fill_n(words(address, size), size / 4, landed);
    memcpy(bytes_ + (address - BASE), from, size);
  }

  // For wgmma, whose reads are ordered by mbarriers too.
  void read_landed(void* to, uint32_t address, uint32_t size) {
    for (Word *word = words(address, size), *end = word + size / 4; word < end; word++)
      check_landed(*word, address);
    memcpy(to, bytes_ + (address - BASE), size);
  }

 private:
  static constexpr uint8_t SEVERAL = 0xff;
  enum State : uint8_t { UNWRITTEN, IN_FLIGHT, WRITTEN };

  struct Access {
    uint32_t time;
    uint8_t warp, lane;
  };
  struct Word {
    Access write, read;
    State state;
  };

  static Access now(Reader reader) {
    const uint8_t lane = reader == LANE ? block.thread % 32 : SEVERAL;
    return {block.clock, uint8_t(block.thread / 32), lane};
  }

  static bool precedes(Access earlier, Access me) {
    if (earlier.time < block.synced_at) return true;
    if (earlier.warp != me.warp) return false;
    return earlier.time < block.warp().synced_at || (earlier.lane == me.lane && me.lane != SEVERAL);
  }

  static void check_landed(const Word& word, uint32_t address) {
    if (word.state == IN_FLIGHT) fault("race: reads shared %#x under a copy in flight", address);
    if (word.state == UNWRITTEN) fault("race: reads shared %#x before anything wrote it", address);
  }

  [[noreturn]] static void race(uint32_t address, const char* does, const char* did, Access other) {
    const char* who = other.warp == block.thread / 32 ? "another lane" : "another warp";
    fault("race: %s shared %#x, which %s %s with no barrier since", does, address, who, did);
  }

  Word* words(uint32_t address, uint32_t size) {
    if (address < BASE || address - BASE + size > size_) fault("out of bounds: shared %#x", address);
    if (address & (size - 1)) fault("misaligned: %u bytes at shared %#x", size, address);
    return words_ + (address - BASE) / 4;
  }

  uint32_t size_;
  uint8_t bytes_[MAX_BYTES];
  Word words_[MAX_BYTES / 4];
};

inline SharedMemory shared;

}  // namespace emulator
