#pragma once

#include <launch_timer.hpp>

#include <chunked/report.hpp>

#include <benchmark/benchmark.h>

namespace bench {

/// Reports a sliced job beside the same work as one launch.
inline void report_comparison(benchmark::State& state, const launch_times& single,
                              const launch_times& sliced, const chunked::report& report) {
  state.SetIterationTime(sliced.span.count());
  state.counters["single_ms"] = single.span.count() * 1e3;
  state.counters["time_ratio"] = sliced.span / single.span;
  state.counters["launches"] = static_cast<double>(sliced.launches.size());
  state.counters["longest_ms"] = sliced.longest.count() * 1e3;
  state.counters["reported_ms"] = report.longest_slice.count() * 1e3;
}

/// Each run is one whole job, whose time the benchmark sets itself.
inline void as_whole_jobs(benchmark::internal::Benchmark* registered) {
  registered->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

}  // namespace bench
