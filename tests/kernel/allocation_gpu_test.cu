#include <support/allocations.hpp>
#include <support/free_device_bytes.hpp>
#include <support/kernels.cuh>
#include <support/matchers.hpp>

namespace test {
namespace {

__global__ void count_in_bins(unsigned* out, chunked::slice slice = {}) {
  slice.enter();
  struct histogram {
    unsigned bins[200];
  } counts{};
  slice.loop(0, 1000, [=](int i, histogram& kept) { ++kept.bins[(*out + i) % 200]; }, counts);
  out[1] = counts.bins[*out % 200];
}

// CUDA would enlarge the stack for the whole device, and wait for all streams to do so.
TEST_CASE("a loop does not push kept local memory over the default stack") {
  const backend gpu;
  cudaFuncAttributes attributes{};
  REQUIRE(cudaFuncGetAttributes(&attributes, count_in_bins) == cudaSuccess);
  CHECK(attributes.localSizeBytes >= 800);
  CHECK(attributes.localSizeBytes <= 1024);
}

TEST_CASE("a job allocates nothing after the first") {
  const backend gpu;
  buffer<unsigned> visits(1);
  const auto run = [&](const auto&... options) {
    chunked_launch({1, 1}, options..., count_visits<chunked::slice>, visits.data(), block_cost{});
  };
  run();
  const std::size_t free_before = free_device_bytes();
  const unsigned before_options = count_allocations();
  const chunked::options options{};
  const unsigned before = count_allocations();
  for (int job = 0; job < 50; ++job) {
    run();
    run(options);
  }
  const unsigned after = count_allocations();
  // New options have a new control, which shows that allocations are counted.
  CHECK(before > before_options);
  CHECK(after == before);
  CHECK(free_device_bytes() == free_before);
  CHECK(all_equal(visits.to_vector(), 101));
}

}  // namespace
}  // namespace test
