#pragma once

// All that the application knows of the GPU code.

#include <chunked/chunked.hpp>

#include <cstdint>

struct collatz_result {
  enum { finished, cancelled, failed } status;
  std::uint64_t start;  ///< Of the longest chain found, and the lowest such.
  unsigned steps;
  char error[512];
};

/// Finds the start below `limit`, which is at most 2^32, whose Collatz chain takes the most steps
/// to reach 1. Blocks the calling thread, and throws nothing.
extern "C" void longest_collatz_chain(int device, cudaStream_t stream, std::uint64_t limit,
                                      const chunked::options* options, collatz_result* result);
