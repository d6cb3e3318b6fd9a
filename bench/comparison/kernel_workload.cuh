#pragma once

#include "workload.hpp"

#include <device_array.hpp>

#include <chunked/detail/cuda/device_queries.hpp>

#include <vector>

// What the workloads that are our own kernels share.

namespace bench {

inline unsigned multiprocessors() {
  return static_cast<unsigned>(chunked::detail::device_attribute(cudaDevAttrMultiProcessorCount));
}

/// The blocks of a kernel that run at once.
template <class Kernel>
unsigned wave_of(Kernel* kernel, unsigned threads) {
  int blocks = 0;
  example::check(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, static_cast<int>(threads), 0),
      "computing the occupancy");
  return static_cast<unsigned>(blocks) * multiprocessors();
}

template <class Kernel>
int registers_of(Kernel* kernel) {
  cudaFuncAttributes attributes{};
  example::check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  return attributes.numRegs;
}

/// Sums of a kernel's results, which stand in for its output.
struct digest {
  static constexpr unsigned size = 4096;
  unsigned* sums;

  __device__ void add(unsigned place, unsigned bits) const { atomicAdd(sums + place % size, bits); }
  __device__ void add(unsigned place, float value) const { add(place, __float_as_uint(value)); }
};

/// A workload whose result is an array that has to come out with the same bits.
template <class T>
class exact_workload : public workload {
 public:
  void clear_result() final {
    example::check(cudaMemset(result().data(), 0, result().size() * sizeof(T)), "clearing");
    example::check(cudaStreamSynchronize(nullptr), "clearing");
  }
  void expect_result() final { expected_ = result().to_vector(); }
  [[nodiscard]] bool has_expected_result() final { return result().to_vector() == expected_; }

 private:
  [[nodiscard]] virtual const example::device_array<T>& result() const = 0;

  std::vector<T> expected_;
};

class digest_workload : public exact_workload<unsigned> {
 protected:
  [[nodiscard]] digest output() const { return {sums_.data()}; }

 private:
  [[nodiscard]] const example::device_array<unsigned>& result() const final { return sums_; }

  example::device_array<unsigned> sums_{digest::size};
};

}  // namespace bench
