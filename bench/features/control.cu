// How soon a job answers a cancel, how well it keeps a duty cycle, and how well it predicts its
// end.

#include "whole_jobs.hpp"

#include <chunked/chunked.cuh>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace bench {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// Runs even work that takes about `seconds` on an H100.
using job = std::function<chunked::report(const chunked::options&, double seconds)>;

__device__ void spin(std::uint64_t nanoseconds) {
  const std::uint64_t end = chunked::detail::gpu::clock() + nanoseconds;
  while (chunked::detail::gpu::clock() < end) __nanosleep(200);
}

/// A chain of multiply-adds whose result is never stored, though the compiler cannot tell.
struct compute {
  float* never;

  __device__ void operator()(std::uint64_t index) const {
    auto x = static_cast<float>(index % 1024);
    for (int i = 0; i < 256; ++i) x = x * 0.999F + 1;
    if (x < 0) *never = x;
  }
};

template <class Slice>
__global__ void block_kernel(std::uint64_t nanoseconds, Slice slice = {}) {
  slice.enter();
  spin(nanoseconds);
}

template <class Slice, bool PerWarp>
__global__ void loop_kernel(int iterations, compute body, Slice slice = {}) {
  slice.enter();
  if constexpr (PerWarp) {
    slice.per_warp().loop(0, iterations, body);
  } else {
    slice.loop(0, iterations, body);
  }
}

std::uint64_t scaled(double count) { return static_cast<std::uint64_t>(count); }

template <class Slice>
job blocks(std::uint64_t microseconds, unsigned threads) {
  return [=](const chunked::options& options, double seconds) {
    const double per_second = 132 * 2048 / static_cast<double>(threads * microseconds) * 1e6;
    return chunked_launch({scaled(seconds * per_second), threads}, options, block_kernel<Slice>,
                          microseconds * 1000);
  };
}

template <class Slice, bool PerWarp>
chunked::report loop(const chunked::options& options, double seconds) {
  return chunked_launch({528, 256}, options, loop_kernel<Slice, PerWarp>,
                        static_cast<int>(seconds * 8e5), compute{});
}

chunked::report items(const chunked::options& options, double seconds) {
  return chunked::for_each(scaled(seconds * 1.1e11), options, compute{});
}

chunked::report ranges(const chunked::options& options, double seconds) {
  return chunked::for_each_range(scaled(seconds * 2e7), options, [](auto begin, auto end) {
    block_kernel<chunked::slice><<<static_cast<unsigned>(end - begin), 256>>>(50'000);
  });
}

/// Cancels a job of 3 s from another thread, at random moments in its first 0.6 s.
void cancel(benchmark::State& state, const job& run) {
  std::mt19937 random(1);
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<chunked::duration> waits;
    for (int turn = 0; turn < 9; ++turn) {
      const chunked::options options{state.range(0) * 1ms, {}, [](auto&) {}};
      clock::time_point cancelled;
      std::thread other([&] {
        std::this_thread::sleep_for(50ms + random() % 550'000 * 1us);
        cancelled = clock::now();
        options.control.cancel();
      });
      const chunked::report report = run(options, 3);
      const clock::time_point returned = clock::now();
      other.join();
      if (report.outcome != chunked::outcome::cancelled) state.SkipWithError("the job finished");
      waits.emplace_back(returned - cancelled);
    }
    std::sort(waits.begin(), waits.end());
    state.SetIterationTime(waits[waits.size() / 2].count());
    state.counters["longest_ms"] = waits.back().count() * 1e3;
  }
}

void pace(benchmark::State& state, const job& run) {
  chunked::options options{100ms, {}, [](auto&) {}};
  options.duty_cycle = static_cast<double>(state.range(0)) / 100;
  for ([[maybe_unused]] auto iteration : state) {
    chunked::progress half;
    options.on_progress = [&](const chunked::progress& update) {
      if (half.fraction < 0.5) half = update;
    };
    chunked::report report;
    const launch_times times = time_launches([&] { report = run(options, 2); });
    state.SetIterationTime(times.span.count());
    state.counters["duty"] = times.busy / times.span;
    state.counters["time_left_ratio"] = half.remaining / (report.elapsed - half.elapsed);
  }
}

const bool registered = [] {
  using chunked::compact_slice;
  using chunked::slice;
  const auto add = [](const std::string& name, const job& run, bool with_pace) {
    benchmark::RegisterBenchmark(("cancel/" + name).c_str(), cancel, run)
        ->Apply(as_whole_jobs)
        ->ArgName("budget_ms")
        ->Arg(1000)
        ->Arg(100);
    if (!with_pace) return;
    benchmark::RegisterBenchmark(("pace/" + name).c_str(), pace, run)
        ->Apply(as_whole_jobs)
        ->ArgName("duty_percent")
        ->Arg(100)
        ->Arg(50);
  };
  add("loop", loop<slice, false>, true);
  add("compact_loop", loop<compact_slice, false>, true);
  add("warp_loop", loop<slice, true>, true);
  add("for_each", items, true);
  add("compact_4us", blocks<compact_slice>(4, 256), false);
  add("compact_50us", blocks<compact_slice>(50, 256), true);
  add("compact_500us", blocks<compact_slice>(500, 256), false);
  add("slice_50us", blocks<slice>(50, 256), false);
  add("slice_500us", blocks<slice>(500, 256), true);
  add("ranges", ranges, true);
  return true;
}();

}  // namespace
}  // namespace bench
