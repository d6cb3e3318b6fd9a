#include "machines.hpp"
#include "measure.hpp"
#include "table.hpp"
#include "tiny_job.hpp"

#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    std::unique_ptr<bench::machine> device = bench::find_gpu();
    if (device) {
      // First, because CUPTI slows CUDA's calls from its first use on.
      bench::register_tiny_job();
    } else {
      device = bench::simulate_gpu();
    }
    bench::register_comparisons(*device);
    benchmark::AddCustomContext("device", device->description());
    bench::table_reporter table(*device);
    const std::size_t ran = benchmark::RunSpecifiedBenchmarks(&table);
    benchmark::ClearRegisteredBenchmarks();
    benchmark::Shutdown();
    return ran == 0 || table.has_failed() ? 1 : 0;
  } catch (const std::exception& problem) {
    std::cerr << "comparison: " << problem.what() << '\n';
    return 1;
  }
}
