#include "asynchronous.h"

#include <map>
#include <utility>

#include "allocations.h"
#include "shared_memory.h"

namespace emulator {
namespace {

// Jobs that are committed in groups, and finish oldest first.
template <class Job> struct Groups {
  std::vector<std::pair<int, Job>> jobs;
  int committed = 0;

  void add(const Job& job) { jobs.push_back({committed, job}); }

  template <class Finish> void finish_all_but(int pending, Finish finish) {
    auto job = jobs.begin();
    for (; job != jobs.end() && job->first < committed - pending; job++) finish(job->second);
    jobs.erase(jobs.begin(), job);
  }
};

struct Copy {
  uint32_t to, size;
  const void* from;
};

struct BoxCopy {
  uint32_t to;
  TensorLayout tensor;
  int column, row;
};

struct Barrier {
  int arrivals, missing_arrivals, missing_bytes;
  uint32_t parity;  // of the phase under way
  std::vector<BoxCopy> copies;

  void end_phase_if_complete() {
    if (missing_arrivals || missing_bytes) return;
    parity ^= 1, missing_arrivals = arrivals;
    wake_sleepers();
  }
};

constexpr uint8_t ZEROS[16] = {};

Groups<Copy> copies[32 * MAX_WARPS];
Groups<Wgmma> wgmmas[MAX_WARPS];
std::map<uint32_t, Barrier> barriers;

Barrier& barrier_at(uint32_t address) {
  uint64_t bits;
  shared.read(&bits, address, 8);  // which faults unless its initialisation is visible here
  return barriers[address];
}

int land(const BoxCopy& copy) {
  const TensorLayout& tensor = copy.tensor;
  for (int chunk = 0; chunk < 8 * tensor.box_rows; chunk++) {
    const int row = copy.row + chunk / 8, column = copy.column + chunk % 8 * 8;
    const uint8_t* from = tensor.data + row * tensor.pitch + column * 2;
    if (row >= tensor.rows || column >= tensor.columns) from = ZEROS;
    else check_global(from, 16);
    shared.land(swizzle(copy.to + 16 * chunk), from, 16, false);
  }
  return 128 * tensor.box_rows;
}

}  // namespace

void copy_async(uint32_t to, const void* from, uint32_t size) {
  if (from) check_global(from, size);
  shared.start_copy(to, size);
  copies[block.thread].add({to, size, from ? from : ZEROS});
}

void commit_copies() { copies[block.thread].committed++; }

void wait_for_copies(int pending) {
  copies[block.thread].finish_all_but(pending, [](Copy c) { shared.land(c.to, c.from, c.size, true); });
}

void barrier_init(uint32_t address, int arrivals) {
  shared.write(address, ZEROS, 8);
  barriers[address] = {.arrivals = arrivals, .missing_arrivals = arrivals};
}

void barrier_arrive(uint32_t address, int expected_bytes) {
  Barrier& barrier = barrier_at(address);
  if (barrier.missing_arrivals-- == 0) fault("race: an arrival too many at barrier %#x", address);
  barrier.missing_bytes += expected_bytes;
  barrier.end_phase_if_complete();
}

void barrier_wait(uint32_t address, uint32_t parity) {
  for (Barrier& barrier = barrier_at(address); barrier.parity == parity;) {
    if (barrier.copies.empty()) {
      sleep();
      continue;
    }
    barrier.missing_bytes -= land(barrier.copies.back());
    barrier.copies.pop_back();
    barrier.end_phase_if_complete();
  }
}

void tma_load(uint32_t to, const TensorLayout& tensor, int column, int row, uint32_t barrier) {
  if (!tensor.data) fault("out of bounds: a copy through an empty tensor map");
  if (to % 1024 || column % 8) fault("misaligned: a box from column %d to shared %#x", column, to);
  for (int r = 0; r < tensor.box_rows; r++) shared.start_copy(to + 128 * r, 128);
  barrier_at(barrier).copies.push_back({to, tensor, column, row});
  wake_sleepers();
}

void wgmma(Wgmma wgmma, float* acc) {
  if (!gather("wgmma", acc)) return;
  for (int lane = 0; lane < 32; lane++) wgmma.acc[lane] = &block.warp().of_lane<float>(lane);
  wgmmas[block.thread / 32].add(wgmma);
}

void wgmma_commit() {
  if (gather("wgmma.commit_group")) wgmmas[block.thread / 32].committed++;
}

void wgmma_wait(int pending) {
  if (!gather("wgmma.wait_group")) return;
  give_way();  // so that a producer overwrites any stage that was released too early
  wgmmas[block.thread / 32].finish_all_but(pending, execute);
}

void forget_work_in_flight() {
  for (auto& groups : copies) groups.jobs.clear(), groups.committed = 0;
  for (auto& groups : wgmmas) groups.jobs.clear(), groups.committed = 0;
  barriers.clear();
}

void check_nothing_in_flight() {
  bool in_flight = false;
  for (const auto& groups : copies) in_flight |= !groups.jobs.empty();
  for (const auto& groups : wgmmas) in_flight |= !groups.jobs.empty();
  for (const auto& [address, barrier] : barriers) in_flight |= !barrier.copies.empty();
  if (in_flight) fault("race: the block ends with work in flight");
}

}  // namespace emulator
