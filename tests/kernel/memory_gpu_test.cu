// The device memory that jobs hold. No kernel of this module has a resumable loop.

#include <support/free_device_bytes.hpp>
#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>

namespace test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

__global__ void use_large_stack(unsigned* sum, chunked::slice slice = {}) {
  slice.enter();
  unsigned stack[1024];
  unsigned value = threadIdx.x;
  for (unsigned k = 0; k < 1024; ++k) stack[k] = value += k;
  for (int i = 0; i < 20; ++i) value = value * 1664525U + stack[value % 1024];
  atomicAdd(sum, value);
}

TEST_CASE("a kernel with no resumable loop takes at most 16 MiB") {
  const backend gpu;
  int driver = 0;
  REQUIRE(cudaDriverGetVersion(&driver) == cudaSuccess);
  if (driver < 12040) SKIP("This driver cannot list a module's kernels.");
  const buffer<unsigned> sums(2);
  use_large_stack<<<gpu.wave(), 256>>>(sums.data());
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  const std::size_t before = free_device_bytes();
  chunked_launch({gpu.wave(), 256}, quiet(std::chrono::milliseconds(1)), use_large_stack,
                 sums.data() + 1);
  CHECK(free_device_bytes() + 16 * mebibyte >= before);
  CHECK(sums.to_vector()[0] == sums.to_vector()[1]);
}

TEST_CASE("free_idle_memory frees what ended jobs held, and not what a running one does") {
  const backend gpu;
  // So many blocks take 8 MiB of marks.
  constexpr unsigned blocks = 2'000'000;
  const buffer<unsigned> visits(blocks);
  const auto run = [&](const chunked::options& options) {
    chunked_launch({blocks, 1}, options, count_visits<chunked::compact_slice>, visits.data(),
                   block_cost{});
  };
  run(quiet(std::chrono::milliseconds(10)));
  const std::size_t held = free_device_bytes();
  chunked::free_idle_memory();
  CHECK(free_device_bytes() >= held + 8 * mebibyte);

  chunked::options options = quiet(std::chrono::microseconds(500));
  options.on_progress = [](const chunked::progress&) { chunked::free_idle_memory(); };
  run(options);
  CHECK(all_equal(visits.to_vector(), 2));
}

}  // namespace
}  // namespace test
