// for_each_range over a kernel whose items turn ten times dearer, at one of four places.

#include "whole_jobs.hpp"

#include <chunked/chunked.cuh>

#include <chrono>
#include <cstdint>

namespace bench {
namespace {

__global__ void jump_kernel(std::uint64_t begin, std::uint64_t jump) {
  const std::uint64_t end =
      chunked::detail::gpu::clock() + (begin + blockIdx.x < jump ? 20'000 : 200'000);
  while (chunked::detail::gpu::clock() < end) __nanosleep(200);
}

void range_jump(benchmark::State& state) {
  constexpr std::uint64_t count = 1 << 23;
  const std::uint64_t jump = count * static_cast<std::uint64_t>(state.range(1)) / 100;
  const chunked::options options{std::chrono::milliseconds(state.range(0)), {}, [](auto&) {}};
  const auto queue = [=](std::uint64_t begin, std::uint64_t end) {
    jump_kernel<<<static_cast<unsigned>(end - begin), 256>>>(begin, jump);
  };
  for ([[maybe_unused]] auto iteration : state) {
    const launch_times single = time_launches([&] {
      queue(0, count);
      example::check(cudaStreamSynchronize(nullptr), "the single launch");
    });
    chunked::report report;
    const launch_times sliced =
        time_launches([&] { report = chunked::for_each_range(count, options, queue); });
    report_comparison(state, single, sliced, report);
  }
}

BENCHMARK(range_jump)
    ->Apply(as_whole_jobs)
    ->ArgNames({"budget_ms", "percent"})
    ->ArgsProduct({{16, 100}, {55, 70, 85, 95}});

}  // namespace
}  // namespace bench
