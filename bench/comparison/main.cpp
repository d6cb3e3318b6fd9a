// comparison [--table=FILE] [options of Google Benchmark]
//
// It prints how the rewritten kernels do against their targets. The full table goes to the file, or
// is printed too.

#include "machines.hpp"
#include "measure.hpp"
#include "table.hpp"
#include "tiny_job.hpp"

#include <benchmark/benchmark.h>

#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

/// Keeps the figures of all runs.
class collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& reported) override {
    for (const Run& run : reported) {
      if (run.run_type != Run::RT_Iteration) continue;
      const std::string& name = run.run_name.function_name;
      if (const std::string work = name.substr(0, name.find('/')); work != running_) {
        GetErrorStream() << "Measuring " << (running_ = work) << '\n';
      }
      if (const auto wrong = run.counters.find("wrong_result");
          wrong != run.counters.end() && wrong->second != 0) {
        GetErrorStream() << name << " did not give the result of one launch.\n";
        has_failed = true;
      }
      runs.add(name, "ms", run.real_accumulated_time * 1e3);
      for (const auto& [counter, value] : run.counters) runs.add(name, counter, value);
    }
  }

  bench::samples runs;
  bool has_failed{};

 private:
  std::string running_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    const std::string flag = "--table=";
    std::string path;
    if (argc > 1 && std::string(argv[argc - 1]).rfind(flag, 0) == 0)
      path = argv[--argc] + flag.size();
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    std::ofstream file(path);
    if (!path.empty() && !file) throw std::runtime_error("cannot write " + path);
    std::unique_ptr<bench::machine> device = bench::find_gpu();
    if (device) {
      // First, because CUPTI slows CUDA's calls from its first use on.
      bench::register_tiny_job();
    } else {
      device = bench::simulate_gpu();
    }
    bench::register_comparisons(*device);
    benchmark::AddCustomContext("device", device->description());
    collector results;
    const std::size_t ran = benchmark::RunSpecifiedBenchmarks(&results);
    // A simulated device has no rewritten kernels to sum up.
    if (path.empty() || device->is_simulated())
      bench::print_full_table(std::cout, *device, results.runs);
    std::cout << '\n' << device->description() << '\n';
    bench::print_summary(std::cout, *device, results.runs);
    if (!path.empty()) {
      bench::print_full_table(file, *device, results.runs);
      if (!file.flush()) throw std::runtime_error("cannot write " + path);
      std::cout << "\nThe full table is in " << path << ".\n";
    }
    benchmark::ClearRegisteredBenchmarks();
    benchmark::Shutdown();
    return ran == 0 || results.has_failed ? 1 : 0;
  } catch (const std::exception& problem) {
    std::cerr << "comparison: " << problem.what() << '\n';
    return 1;
  }
}
