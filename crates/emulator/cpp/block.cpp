#include "block.h"

#include <ucontext.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <utility>

#include "asynchronous.h"
#include "shared_memory.h"

namespace emulator {
namespace {

// ucontext only starts a fiber. Its switches cost a system call, so the rest are GCC's own jumps.
using Jump = void* [5];

struct Fiber {
  Jump resume;
  bool started;
  ucontext_t start;
  char stack[96 * 1024];
};

Fiber fibers[32 * MAX_WARPS];
Jump host;
char fault_text[512];
unsigned live_threads, threads_at_barrier;
bool backwards;

unsigned warp_count() { return block.launch->threads / 32; }

[[noreturn, gnu::noinline]] void jump(Jump to) { __builtin_longjmp(to, 1); }

void run_threads();

// Runs `block.thread`, until something jumps back to `here`.
[[gnu::noinline]] void enter_thread(Jump here) {
  if (__builtin_setjmp(here)) return;
  Fiber& fiber = fibers[block.thread];
  if (std::exchange(fiber.started, true)) jump(fiber.resume);
  getcontext(&fiber.start);
  fiber.start.uc_stack = {.ss_sp = fiber.stack, .ss_size = sizeof fiber.stack};
  makecontext(&fiber.start, run_threads, 0);
  setcontext(&fiber.start);
}

// Passes to the next thread that can run, looking from `skip` warps on.
void switch_thread(unsigned skip = 0) {
  const unsigned me = block.thread;
  for (unsigned step = skip; step < skip + warp_count(); step++) {
    const unsigned warp = step ? (me / 32 + (backwards ? warp_count() - step : step)) % warp_count() : me / 32;
    if (!block.warps[warp].runnable) continue;
    block.thread = 32 * warp + __builtin_ctz(block.warps[warp].runnable);
    if (block.thread != me) enter_thread(fibers[me].resume);
    return;
  }
  fault("deadlock: all %u threads that are left wait", live_threads);
}

uint32_t lane_bit() { return 1u << block.thread % 32; }

void suspend() {
  block.warp().runnable &= ~lane_bit();
  switch_thread();
}

[[gnu::noinline]] void end_block() {
  if (!__builtin_setjmp(fibers[block.thread].resume)) jump(host);
}

// A fiber is the same thread of one block after another.
void run_threads() {
  for (;;) {
    block.launch->kernel(block.launch->arguments);
    if (--live_threads) {
      suspend();
    } else {
      check_nothing_in_flight();
      end_block();
    }
  }
}

void run_block(const Launch& launch, Dim3 index) {
  backwards = !backwards;
  block = {.launch = &launch, .index = index, .clock = 1, .synced_at = 1};
  block.thread = backwards ? launch.threads - 32 : 0;
  for (unsigned warp = 0; warp < warp_count(); warp++) block.warps[warp].runnable = ~0u;
  live_threads = launch.threads, threads_at_barrier = 0;
  shared.reset(launch.shared_bytes);
  forget_work_in_flight();
  enter_thread(host);
}

}  // namespace

std::string run(const Launch& launch) {
  fault_text[0] = 0;
  for (unsigned z = 0; z < launch.grid.z; z++)
    for (unsigned y = 0; y < launch.grid.y; y++)
      for (unsigned x = 0; x < launch.grid.x && !fault_text[0]; x++) run_block(launch, {x, y, z});
  return fault_text;
}

void fault(const char* format, ...) {
  const auto [x, y, z] = block.index;
  const int used = sprintf(fault_text, "block (%u, %u, %u), thread %u: ", x, y, z, block.thread);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(fault_text + used, sizeof fault_text - used, format, arguments);
  va_end(arguments);
  for (Fiber& fiber : fibers) fiber.started = false;
  jump(host);
}

bool gather(const char* instruction, void* operands) {
  Warp& warp = block.warp();
  if (warp.gathered && warp.instruction != instruction && strcmp(warp.instruction, instruction))
    fault("divergence: at %s, while its warp is at %s", instruction, warp.instruction);
  warp.instruction = instruction, warp.operands[block.thread % 32] = operands;
  if (++warp.gathered < 32) return suspend(), false;
  warp.gathered = 0, warp.runnable = ~0u;
  return true;
}

void sync_block() {
  if (++threads_at_barrier == block.launch->threads) {
    threads_at_barrier = 0, block.synced_at = ++block.clock;
    for (unsigned warp = 0; warp < warp_count(); warp++) block.warps[warp].runnable = ~0u;
  } else {
    suspend();
  }
}

void sync_warp() {
  if (gather("bar.warp.sync")) block.warp().synced_at = ++block.clock;
}

void give_way() {
  const uint32_t runnable = std::exchange(block.warp().runnable, lane_bit());
  switch_thread(1);
  block.warp().runnable |= runnable;
}

void sleep() {
  block.warp().sleeping |= lane_bit();
  suspend();
}

void wake_sleepers() {
  for (Warp& warp : block.warps) warp.runnable |= std::exchange(warp.sleeping, 0);
}

bool is_removed(const char* file, int line) {
  const std::string& call = block.launch->removed_call;
  return !call.empty() && call == strrchr(file, '/') + 1 + (':' + std::to_string(line));
}

}  // namespace emulator
