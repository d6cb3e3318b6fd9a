#include "algorithms.hpp"

#include <thrust/copy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <cstddef>
#include <stdexcept>

namespace test::foreign {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorName(status));
}

struct is_multiple_of_three {
  __device__ bool operator()(unsigned value) const { return value % 3 == 0; }
};

/// It leaves ties, which a stable sort keeps in order.
struct by_low_bits {
  __device__ bool operator()(unsigned a, unsigned b) const { return (a & 0xFFFFU) < (b & 0xFFFFU); }
};

}  // namespace

void cub_sort(const buffers& on) {
  std::size_t bytes = on.scratch_bytes;
  check(cub::DeviceRadixSort::SortKeys(on.scratch, bytes, on.in, on.out, on.count));
}

void cub_scan(const buffers& on) {
  std::size_t bytes = on.scratch_bytes;
  check(cub::DeviceScan::ExclusiveSum(on.scratch, bytes, on.in, on.out, on.count));
}

void cub_reduce(const buffers& on) {
  std::size_t bytes = on.scratch_bytes;
  check(
      cub::DeviceReduce::Sum(on.scratch, bytes, on.in, reinterpret_cast<float*>(on.out), on.count));
}

void cub_select(const buffers& on) {
  std::size_t bytes = on.scratch_bytes;
  check(cub::DeviceSelect::If(on.scratch, bytes, on.in, on.out + 1, on.out, on.count,
                              is_multiple_of_three{}));
}

void cub_histogram(const buffers& on) {
  std::size_t bytes = on.scratch_bytes;
  check(cub::DeviceHistogram::HistogramEven(on.scratch, bytes,
                                            reinterpret_cast<const unsigned char*>(on.in), on.out,
                                            257, 0, 256, 4 * on.count));
}

void thrust_sort(const buffers& on) {
  check(cudaMemcpy(on.out, on.in, static_cast<std::size_t>(on.count) * sizeof(unsigned),
                   cudaMemcpyDeviceToDevice));
  thrust::stable_sort(thrust::cuda::par, on.out, on.out + on.count, by_low_bits{});
}

void thrust_scan(const buffers& on) {
  thrust::inclusive_scan(thrust::cuda::par, on.in, on.in + on.count, on.out);
}

void thrust_reduce(const buffers& on) {
  const unsigned sum = thrust::reduce(thrust::cuda::par, on.in, on.in + on.count);
  check(cudaMemcpy(on.out, &sum, sizeof(sum), cudaMemcpyHostToDevice));
}

void thrust_select(const buffers& on) {
  thrust::copy_if(thrust::cuda::par, on.in, on.in + on.count, on.out, is_multiple_of_three{});
}

}  // namespace test::foreign
