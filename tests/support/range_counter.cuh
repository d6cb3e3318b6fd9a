#pragma once

#include <support/gpu_operations.cuh>

#include <cstdint>

namespace test {

/// A template, so that every translation unit may define it. It knows nothing of the library.
template <int = 0>
__global__ void count_range(unsigned* visits, std::uint64_t begin, std::uint64_t end) {
  for (std::uint64_t index = begin; index < end; ++index) {
    spend(10'000);
    ++visits[index];
  }
}

/// A function for for_each_range, whose items take 10 microseconds each.
inline auto range_counter(unsigned* visits, cudaStream_t stream) {
  return [=](std::uint64_t begin, std::uint64_t end) {
    count_range<<<1, 1, 0, stream>>>(visits, begin, end);
  };
}

}  // namespace test
