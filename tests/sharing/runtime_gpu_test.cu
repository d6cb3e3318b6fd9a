// Shared jobs through the CUDA runtime, all on one GPU.

#include <sharing/orbit_kernel.cuh>
#include <sharing/ranks.hpp>
#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/stream.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <atomic>
#include <vector>

namespace test::sharing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("two threads that share a GPU give the bits of one launch", "[share][huge]") {
  const backend gpu;
  const unsigned blocks = GENERATE(2U, 100U, 40'000U);
  const std::size_t size = blocks * 128UL;
  constexpr int steps = 100'000;
  const buffer<float> whole(size);
  gpu.launch_unsliced({blocks, 128}, orbit_kernel<chunked::slice>, whole.data(), steps);

  const std::array<buffer<float>, 2> parts{buffer<float>(size), buffer<float>(size)};
  const std::array streams{stream(), stream()};
  gpu.share(2, [&](std::size_t i, const backend&, const chunked::work_share& handle) {
    chunked::options options = quiet(2ms);
    options.share = handle;
    chunked_launch({blocks, 128, 0, streams[i].get()}, options, orbit_kernel<chunked::slice>,
                   parts[i].data(), steps);
  });
  std::vector<float> merged = parts[0].to_vector();
  const std::vector<float> second = parts[1].to_vector();
  CHECK_FALSE(all_equal(merged, 0.0F));
  CHECK_FALSE(all_equal(second, 0.0F));
  for (std::size_t i = 0; i < size; ++i) merged[i] += second[i];
  CHECK((merged == whole.to_vector()));
}

TEST_CASE("two ranks that share a GPU give the bits of one launch", "[share][huge][mpi]") {
  require_gpu();
  const shell sh;
  const command_result result = sh.run(on_ranks(sh, 2, "mpi_kernel"));
  INFO(result.err);
  CHECK(result.out == "same\nsame\n");
  CHECK(sh.run(on_ranks(sh, 2, "mpi_collatz 1000")).out ==
        "counted 1000000000 numbers, of which the longest chain has 986 steps\n");
}

__global__ void sum_block_numbers(unsigned long long* sums, chunked::compact_slice slice = {}) {
  slice.enter();
  const unsigned long long block = slice.block_index().x;
  atomicAdd(&sums[block % 1024], block + 1);
}

TEST_CASE("a shared grid of many laps of the ring runs each block once", "[share][huge]") {
  const backend gpu;
  constexpr unsigned long long rows = 1ULL << 20;
  const buffer<unsigned long long> sums(1024);
  gpu.share(2, [&](std::size_t, const backend&, const chunked::work_share& handle) {
    chunked::options options = quiet(50ms);
    options.share = handle;
    chunked_launch({rows * 1024, 1}, options, sum_block_numbers, sums.data());
  });
  const std::vector<unsigned long long> found = sums.to_vector();
  std::vector<unsigned long long> expected(1024);
  for (unsigned i = 0; i < 1024; ++i) expected[i] = 512 * rows * (rows - 1) + (i + 1) * rows;
  CHECK((found == expected));
}

struct mark_item {
  unsigned* visits;

  __device__ void operator()(std::uint64_t index) const {
    spend(20'000);
    ++visits[index];
  }
};

__global__ void mark_range(unsigned* visits, std::uint64_t begin, std::uint64_t end) {
  const std::uint64_t index = begin + std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < end) mark_item{visits}(index);
}

chunked::report mark_ranges(const chunked::items& all, const chunked::options& options,
                            unsigned* visits, std::atomic<int>& ragged) {
  return chunked::for_each_range(all, options, [&](std::uint64_t begin, std::uint64_t end) {
    if (begin % 64 != 0) ++ragged;
    mark_range<<<static_cast<unsigned>((end - begin + 255) / 256), 256>>>(visits, begin, end);
  });
}

/// Runs `job(index, options)` on so many threads, and again after a cancel if `restarts`.
template <class Job>
void share_items(const backend& gpu, std::size_t count, bool restarts, const Job& job) {
  const scratch_folder folder;
  for (int run = restarts ? 0 : 1; run < 2; ++run) {
    std::atomic<std::size_t> as_expected{};
    gpu.share(count, [&](std::size_t i, const backend&, const chunked::work_share& handle) {
      chunked::options options = quiet(1ms);
      options.share = handle;
      if (restarts) options.checkpoint.path = folder.path("c");
      if (run == 0) cancel_after(options, 3);
      const chunked::report report = job(i, options);
      if ((report.outcome == chunked::outcome::finished) == (run == 1)) ++as_expected;
    });
    REQUIRE(as_expected == count);
  }
}

TEST_CASE("for_each, for_each_cpu and for_each_range share one job", "[share][huge]") {
  const backend gpu;
  constexpr std::size_t count = 40'000'001;
  const std::array<buffer<unsigned>, 2> on_gpu{buffer<unsigned>(count), buffer<unsigned>(count)};
  std::vector<unsigned> merged(count);
  std::atomic<int> unused{};
  share_items(gpu, 3, GENERATE(false, true), [&](std::size_t i, const chunked::options& options) {
    if (i == 0) return chunked::for_each(count, options, mark_item{on_gpu[0].data()});
    if (i == 1) return mark_ranges(count, options, on_gpu[1].data(), unused);
    return chunked::for_each_cpu(count, options, [&](std::uint64_t index) { ++merged[index]; });
  });
  CHECK_FALSE(all_equal(merged, 0U));
  for (const buffer<unsigned>& one : on_gpu) {
    const std::vector<unsigned> part = one.to_vector();
    CHECK_FALSE(all_equal(part, 0U));
    for (std::size_t i = 0; i < count; ++i) merged[i] += part[i];
  }
  CHECK(all_equal(merged, 1U));
}

TEST_CASE("shared ranges keep to their multiple", "[share][huge]") {
  const backend gpu;
  constexpr std::size_t count = 10'000'001;
  const buffer<unsigned> visits(count);
  std::atomic<int> ragged{};
  share_items(gpu, 2, GENERATE(false, true), [&](std::size_t, const chunked::options& options) {
    return mark_ranges(chunked::items{count}.multiple_of(64), options, visits.data(), ragged);
  });
  CHECK(ragged == 0);
  CHECK(all_equal(visits.to_vector(), 1U));
}

}  // namespace
}  // namespace test::sharing
