// One block of a kernel, with a fiber for each thread.
//
// A warp runs until all its lanes wait, so warps drift as far apart as their barriers allow.
// Blocks run one after another, and take their warps in alternate directions.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace emulator {

constexpr int MAX_WARPS = 12;

struct Dim3 {
  unsigned x, y, z;
};

struct Launch {
  void (*kernel)(const void*);
  const void* arguments;
  Dim3 grid;
  unsigned threads, shared_bytes;
  // A call in the kernels' source that does nothing, as "file:line", for the tests of the emulator.
  std::string removed_call;
  bool is_wrong;  // whether its tensor-core instructions lose the last of their 16 k
  bool is_reordered;  // whether they add those backwards, which changes only the last bits
};

// Runs every block, and returns the first fault, or an empty string.
std::string run(const Launch& launch);

// Ends the launch.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char* format, ...);

struct Warp {
  uint32_t runnable;  // a bit for each lane
  uint32_t sleeping;
  uint32_t synced_at;

  // The instruction at which lanes are gathering.
  const char* instruction;
  int gathered;
  void* operands[32];

  template <class Operands> Operands& of_lane(int lane) {
    return *static_cast<Operands*>(operands[lane]);
  }
};

struct Block {
  const Launch* launch;
  Dim3 index;
  unsigned thread;  // the one that is running
  Warp warps[MAX_WARPS];
  // The clock ticks at every barrier of a block or a warp.
  uint32_t clock, synced_at;

  Warp& warp() { return warps[thread / 32]; }
};

inline Block block;

// Waits for the rest of the warp at the same instruction. The last lane to come gets true, and does
// the instruction for all: the others go on only once it next waits.
bool gather(const char* instruction, void* operands = nullptr);

void sync_block();
void sync_warp();

// Lets the other warps run, while the lanes that `gather` just released stay put.
void give_way();

// Waits for a `wake_sleepers`.
void sleep();
void wake_sleepers();

// The last two parameters of a function that a test can remove from one of its callers.
#define CALL_SITE const char *file = __builtin_FILE(), int line = __builtin_LINE()
bool is_removed(const char* file, int line);

}  // namespace emulator
