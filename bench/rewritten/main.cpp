// Measures jobs of kernels that have no slice. The exit status is 1 if one failed.
//
// time@B is a job's time at a budget of B ms over that of one plain launch, and longest@B is its
// longest launch over the budget. q_time@B and q_long@B are the same for a queued job, by its
// report.

#include "measurements.hpp"

#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>

#include <exception>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

namespace bench {
namespace {

/// One short line for each run, and a heading wherever the columns change.
class table_reporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    constexpr int name_width = 37;
    constexpr int column_width = 12;
    std::ostream& out = GetOutputStream();
    for (const Run& run : runs) {
      std::vector<std::string> columns;
      columns.reserve(run.counters.size());
      for (const auto& counter : run.counters) columns.push_back(counter.first);
      if (!columns.empty() && columns != columns_) {
        columns_ = columns;
        out << '\n' << std::setw(name_width) << "";
        for (const std::string& column : columns) out << std::setw(column_width) << column;
        out << '\n';
      }
      out << std::left << std::setw(name_width) << run.run_name.function_name << std::right
          << std::fixed << std::setprecision(3);
      for (const auto& counter : run.counters)
        out << std::setw(column_width) << counter.second.value;
      for (const std::string& note : {run.aggregate_name, run.report_label}) {
        if (!note.empty()) out << "  " << note;
      }
      out << '\n' << std::flush;
    }
  }

 private:
  std::vector<std::string> columns_;
};

void register_measurement(const measurement& row, bool& has_failed) {
  const auto take = [row, &has_failed](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      try {
        const figures found = row.take();
        for (const auto& [name, value] : found.values) state.counters[name] = value;
        state.SetLabel(found.note);
      } catch (const std::exception& problem) {
        has_failed = true;
        state.SetLabel(std::string("FAILED: ") + problem.what());
      }
    }
  };
  benchmark::RegisterBenchmark(row.name.c_str(), take)->Iterations(1);
}

int run_benchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  cudaDeviceProp device{};
  if (const cudaError_t status = cudaGetDeviceProperties(&device, 0); status != cudaSuccess) {
    std::cerr << "rewritten_benchmarks: no usable GPU: " << cudaGetErrorString(status) << '\n';
    return 1;
  }
  benchmark::AddCustomContext("gpu", device.name);
  std::cout << device.name << '\n';

  bool has_failed = false;
  // The latencies come first, so that CUPTI cannot add to them.
  for (const measurement& row : latency_measurements()) register_measurement(row, has_failed);
  for (const measurement& row : restart_measurements()) register_measurement(row, has_failed);
  for (const measurement& row : rewrite_measurements()) register_measurement(row, has_failed);
  for (const measurement& row : shape_measurements()) register_measurement(row, has_failed);
  table_reporter table;
  benchmark::RunSpecifiedBenchmarks(&table);
  benchmark::Shutdown();
  return has_failed ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run_benchmarks(argc, argv);
  } catch (const std::exception& problem) {
    std::cerr << "rewritten_benchmarks: " << problem.what() << '\n';
    return 1;
  }
}
