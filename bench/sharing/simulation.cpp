// Shared jobs on simulated devices and a simulated network, with the library's own run loop.

#include <support/simulated_share.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <numeric>

namespace bench {
namespace {

using namespace std::chrono_literals;
using test::duration;

// The measurements in docs/benchmarks.md.
constexpr test::simulated_network shared_memory{duration{0.8e-6}, duration{0.8e-6}};
constexpr test::simulated_network tcp{duration{15e-6}, duration{12e-6},
                                      chunked::detail::poll_task_interval};
constexpr duration claim_gap{0.6e-3};

/// A job of this ideal length, in which the slowest device runs so many waves of blocks.
test::simulated_share share_of(std::vector<double> speeds, duration length, double waves) {
  constexpr std::uint64_t resident = 4;
  const double blocks = waves * resident * std::accumulate(speeds.begin(), speeds.end(), 0.0);
  test::simulated_job job{static_cast<std::uint64_t>(blocks), test::even(length / waves), false,
                          resident};
  job.claim_gap = claim_gap;
  return {job, std::move(speeds)};
}

void report(benchmark::State& state, const test::simulated_share& share) {
  for ([[maybe_unused]] auto iteration : state) {
    const test::simulated_share::result result = share.run();
    const auto participants = static_cast<double>(share.speeds.size());
    state.SetIterationTime(result.elapsed.count());
    state.SetLabel("SIMULATED");
    state.counters["over_ideal"] = result.elapsed / result.ideal;
    state.counters["counters_busy"] =
        share.network.service * static_cast<double>(result.additions) / result.elapsed;
    state.counters["waiting"] = result.claim_waits / participants / result.elapsed;
  }
}

void as_simulation(benchmark::internal::Benchmark* registered) {
  registered->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

/// With a slope of 0.9 or -0.9, the cost of a block rises or falls nineteenfold along the job.
void speeds_1_3_10(benchmark::State& state, double slope) {
  test::simulated_share share =
      share_of({1, 3, 10}, std::chrono::milliseconds(state.range(0)), 20'000);
  share.job.block_time = [slope, blocks = static_cast<double>(share.job.blocks),
                          mean = share.job.block_time(0)](std::uint64_t block) {
    return mean * (1 + slope * (2 * static_cast<double>(block) / blocks - 1));
  };
  share.network = tcp;
  report(state, share);
}

void lengths(benchmark::internal::Benchmark* registered) {
  registered->Apply(as_simulation)->ArgName("ms")->Arg(100)->Arg(1000)->Arg(3000)->Arg(60'000);
}

BENCHMARK_CAPTURE(speeds_1_3_10, even, 0.0)->Apply(lengths);
BENCHMARK_CAPTURE(speeds_1_3_10, rising, 0.9)->Apply(lengths);
BENCHMARK_CAPTURE(speeds_1_3_10, falling, -0.9)->Apply(lengths);

void few_waves(benchmark::State& state) {
  test::simulated_share share = share_of({1, 3, 10}, 10s, static_cast<double>(state.range(0)));
  share.network = tcp;
  report(state, share);
}

BENCHMARK(few_waves)->Apply(as_simulation)->ArgName("waves")->RangeMultiplier(10)->Range(1, 1000);

void many(benchmark::State& state, test::simulated_network network) {
  const duration length = std::chrono::milliseconds(state.range(1));
  test::simulated_share share =
      share_of(std::vector<double>(static_cast<std::size_t>(state.range(0)), 1), length,
               std::max(length / 2ms, 2000.0));
  share.network = network;
  report(state, share);
}

void sizes(benchmark::internal::Benchmark* registered) {
  registered->Apply(as_simulation)
      ->ArgNames({"participants", "ms"})
      ->ArgsProduct({{64, 1024}, {100, 1000, 3000, 10'000, 60'000}});
}

BENCHMARK_CAPTURE(many, shared_memory, shared_memory)->Apply(sizes);
BENCHMARK_CAPTURE(many, tcp, tcp)->Apply(sizes);

}  // namespace
}  // namespace bench

BENCHMARK_MAIN();
