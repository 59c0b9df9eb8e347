// Runs a check as a kernel on the emulator, over matrices of small whole numbers, whose sums are exact.
#pragma once
#include <cstdio>
#include <functional>
#include <random>
#include <string>

#include "common.cuh"
#include "oracle.h"

inline int checks, failures;

// Every thread of one block runs `body`.
inline void check(const std::string& name, unsigned threads, const std::function<void()>& body) {
  const auto kernel = [](const void* body) { (*static_cast<const std::function<void()>*>(body))(); };
  const std::string fault = emulator::run({.kernel = kernel, .arguments = &body, .grid = {1, 1, 1},
                                           .threads = threads, .shared_bytes = emulator::SharedMemory::MAX_BYTES});
  checks++, failures += !fault.empty();
  if (!fault.empty()) printf("FAILED %s: %s\n", name.c_str(), fault.c_str());
}

inline void expect(const char* what, double found, double due) {
  if (found != due) emulator::fault("%s is %g, and by CuTe %g", what, found, due);
}

// Of a register's two halves.
template <Format F> float half_of(uint32_t pair, int nth) {
  float halves[2];
  unpack<F>(pair, halves[0], halves[1]);
  return halves[nth];
}

// In device memory, as [mn][k], or as [k][mn] if it is MN-major.
template <Format F> struct Matrix {
  int extent, depth;
  bool mn_major;
  Half* data;

  Matrix(int extent, int depth, bool mn_major = false)
      : extent(extent), depth(depth), mn_major(mn_major),
        data(static_cast<Half*>(emulator::device_memory.allocate(2 * extent * depth))) {
    static std::minstd_rand random;
    for (int i = 0; i < extent * depth; i++) data[i] = pack<F>(int(random() % 255) - 127, 0);
  }

  int pitch() const { return mn_major ? extent : depth; }
  float operator()(int mn, int k) const { return half_of<F>(data[mn_major ? k * extent + mn : mn * depth + k], 0); }
  float operator()(oracle::Coordinate at) const { return (*this)(at.row, at.column); }

  // An element of this times the transpose of `b`.
  float times(const Matrix& b, int m, int n) const {
    float sum = 0;
    for (int k = 0; k < depth; k++) sum += (*this)(m, k) * b(n, k);
    return sum;
  }
};
