// What only a real launch shows about loops: registers, occupancy and device memory.

#include <support/free_device_bytes.hpp>
#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>

#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/kernel/describe_kernel.hpp>
#include <chunked/detail/kernel/pool_memory.hpp>

#include <catch2/catch_test_macros.hpp>

#include <vector>

namespace test {
namespace {

using namespace std::chrono_literals;

template <int Count>
__device__ void stir(float* out, int length, const chunked::slice& slice) {
  slice.enter();
  float values[Count];
  for (int k = 0; k < Count; ++k) values[k] = static_cast<float>(k + length);
  slice.loop(
      0, length,
      [](int /*i*/, float (&ring)[Count]) {
#pragma unroll
        for (int k = 0; k < Count; ++k) ring[k] = ring[(k + 1) % Count] / 2 + ring[k] / 4 + 1;
      },
      values);
  float sum = 0;
  for (const float value : values) sum += value;
  out[threadIdx.x] = sum;
}

__global__ void many_registers(float* out, int length, chunked::slice slice = {}) {
  stir<70>(out, length, slice);
}

__global__ void __launch_bounds__(1024)
    bounded_registers(float* out, int length, chunked::slice slice = {}) {
  stir<70>(out, length, slice);
}

__global__ void spin(unsigned* counts, chunked::slice slice = {}) {
  slice.enter();
  unsigned count = 0;
  slice.loop(
      0, 20,
      [](int /*i*/, unsigned& kept) {
        spend(10'000);
        ++kept;
      },
      count);
  if (threadIdx.x == 0) counts[blockIdx.x] += count;
}

/// Dynamic shared memory starts at its own alignment, after a gap.
__global__ void aligned_tile(unsigned* out, chunked::slice slice = {}) {
  slice.enter();
  __shared__ unsigned char small[3];
  extern __shared__ __align__(512) unsigned aligned[];
  if (!slice.resumed()) {
    aligned[threadIdx.x] = threadIdx.x;
    if (threadIdx.x < 3) small[threadIdx.x] = 2;
  }
  __syncthreads();
  slice.loop(0, 50, [](int i) { aligned[threadIdx.x] += small[i % 3]; });
  out[blockIdx.x * blockDim.x + threadIdx.x] = aligned[threadIdx.x] - threadIdx.x;
}

TEST_CASE("a kernel with too many registers is refused and the remedy works") {
  require_gpu();
  buffer<float> once(1024);
  buffer<float> in_slices(1024);
  check_misuse("__launch_bounds__(1024)",
               [&] { chunked_launch({1, 1024}, many_registers, once.data(), 30); });
  bounded_registers<<<1, 1024>>>(once.data(), 30);
  chunked_launch({1, 1024}, stressed(), bounded_registers, in_slices.data(), 30);
  CHECK(in_slices.to_vector() == once.to_vector());
}

TEST_CASE("a cooperative grid that does not fit on the device is refused") {
  const backend gpu;
  check_misuse("cudaOccupancyMaxActiveBlocksPerMultiprocessor", [&] {
    chunked_launch(chunked::launch_shape{gpu.wave() + 1, 1}.cooperative(), spin, nullptr);
  });
}

TEST_CASE("a loop keeps dynamic shared memory that is aligned past the static", "[shared_memory]") {
  require_gpu();
  buffer<unsigned> out(std::size_t{5} * 33);
  chunked_launch({5, 33, 33 * sizeof(unsigned)}, stressed(), aligned_tile, out.data());
  CHECK(all_equal(out.to_vector(), 100));
}

TEST_CASE("saved state is the same size for a grid ten times larger", "[many_blocks]") {
  const backend gpu;
  const unsigned blocks = gpu.wave() * 2;
  buffer<unsigned> counts(std::size_t{blocks} * 11);
  const auto pool_bytes = [](unsigned grid) {
    const auto* const kernel = reinterpret_cast<const void*>(&spin);
    auto& cuda = chunked::detail::runtime_api::of_module();
    return lay_out_pool(describe_state(cuda, cuda.attributes(kernel, "loading"), {grid, 256}))
        .size_bytes();
  };
  CHECK(pool_bytes(blocks * 10) == pool_bytes(blocks));

  chunked_launch({blocks, 256}, quiet(1ms), spin, counts.data());
  const std::size_t before = free_device_bytes();
  chunked_launch({blocks * 10, 256}, quiet(1ms), spin, counts.data() + blocks);
  // Other processes may allocate meanwhile, but hardly as much as one more pool.
  CHECK(free_device_bytes() + pool_bytes(blocks) / 2 > before);
  CHECK(all_equal(counts.to_vector(), 20));
}

TEST_CASE("the pool's memory is reused and grows up to a sixteenth of the device", "[huge]") {
  require_gpu();
  auto& cuda = chunked::detail::runtime_api::of_module();
  chunked::detail::pool_memory memory;
  const auto small = memory.lay_out(cuda, {100, 100, 100, 128, 0});
  CHECK(memory.lay_out(cuda, {10, 10, 10, 128, 0}).memory == small.memory);

  constexpr std::uint64_t thread_bytes = 500'000;
  const auto capped = memory.lay_out(cuda, {100'000, 4000, 8000, thread_bytes, 0});
  cudaDeviceProp device{};
  REQUIRE(cudaGetDeviceProperties(&device, 0) == cudaSuccess);
  CHECK(capped.size_bytes() <= device.totalGlobalMem / 16);
  CHECK(capped.max_cells > 0);
  CHECK(capped.max_cells < thread_bytes / 4);
  CHECK(memory.lay_out(cuda, {100'000, 4000, 8000, thread_bytes, 0}).memory == capped.memory);
}

}  // namespace
}  // namespace test
