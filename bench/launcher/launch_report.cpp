// The driver loads this into any program that has its path in CUDA_INJECTION64_PATH. At exit it
// prints what CUPTI has seen of the program's launches.

#include <launch_timer.hpp>

#include <cstdlib>
#include <exception>
#include <iostream>

namespace {

void report() try {
  const bench::launch_times times = bench::end_timing();
  std::cerr << "longest_ms " << times.longest.count() * 1e3 << "\nbusy_ms "
            << times.busy.count() * 1e3 << '\n';
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int InitializeInjection() {
  bench::begin_timing();
  return std::atexit(report) == 0 ? 1 : 0;
}
