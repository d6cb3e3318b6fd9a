// for_each beside a hand-written grid-stride kernel.

#include "whole_jobs.hpp"

#include <device_array.hpp>

#include <chunked/chunked.cuh>

#include <chrono>
#include <cstdint>
#include <vector>

namespace bench {
namespace {

/// Sums the indices whose hash, SplitMix64's applied so many times, ends in 24 zero bits.
template <int Times>
struct hash_item {
  unsigned long long* sum;

  __device__ void operator()(std::uint64_t index) const {
    std::uint64_t hash = index;
    for (int i = 0; i < Times; ++i) {
      hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9ULL;
      hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EBULL;
      hash ^= hash >> 31;
    }
    if ((hash & 0xFFFFFF) == 0) atomicAdd(sum, index);
  }
};

template <int Times>
__global__ void grid_stride(std::uint64_t items, hash_item<Times> function) {
  const std::uint64_t stride = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t i = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < items;
       i += stride) {
    function(i);
  }
}

/// The fastest of several grids, from one wave up.
template <int Times>
launch_times best_hand_written(std::uint64_t indices, unsigned long long* sum) {
  int per_multiprocessor = 0;
  int multiprocessors = 0;
  example::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor,
                                                               grid_stride<Times>, 256, 0),
                 "the occupancy");
  example::check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0),
                 "the device");
  const auto wave = static_cast<unsigned>(per_multiprocessor * multiprocessors);
  launch_times best;
  best.span = chunked::duration::max();
  for (const unsigned waves : {1U, 4U, 32U, 256U}) {
    example::check(cudaMemset(sum, 0, sizeof *sum), "clearing");
    const launch_times times = time_launches([&] {
      grid_stride<<<wave * waves, 256>>>(indices, hash_item<Times>{sum});
      example::check(cudaStreamSynchronize(nullptr), "the single launch");
    });
    if (times.span < best.span) best = times;
  }
  return best;
}

template <int Times>
void for_each_hash(benchmark::State& state) {
  const std::uint64_t indices = std::uint64_t{1} << state.range(0);
  const chunked::options options{std::chrono::milliseconds(state.range(1))};
  for ([[maybe_unused]] auto iteration : state) {
    const example::device_array<unsigned long long> sums(std::vector<unsigned long long>(2));
    const launch_times single = best_hand_written<Times>(indices, sums.data());
    const hash_item<Times> function{sums.data() + 1};
    chunked::report report;
    const launch_times sliced =
        time_launches([&] { report = chunked::for_each(indices, options, function); });
    report_comparison(state, single, sliced, report);
    const std::vector<unsigned long long> found = sums.to_vector();
    // CUPTI slows the host's calls, so the whole call is timed without it.
    const auto called = std::chrono::steady_clock::now();
    chunked::for_each(indices, options, function);
    const chunked::duration call = std::chrono::steady_clock::now() - called;
    state.counters["call_ratio"] = call / single.span;
    if (found[0] != found[1]) state.SkipWithError("the sums differ");
  }
}

void with_names(benchmark::internal::Benchmark* entry) {
  entry->Apply(as_whole_jobs)->ArgNames({"log2_indices", "budget_ms"});
}

BENCHMARK(for_each_hash<1>)->Apply(with_names)->ArgsProduct({{33}, {100, 16, 2}})->Args({29, 100});
BENCHMARK(for_each_hash<512>)->Apply(with_names)->Args({29, 100});
BENCHMARK(for_each_hash<4096>)->Apply(with_names)->Args({26, 100});

}  // namespace
}  // namespace bench
