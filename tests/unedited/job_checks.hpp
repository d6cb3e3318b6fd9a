#pragma once

// What the tests of single features share.

#include "hang_guard.hpp"
#include "shape_run.hpp"
#include "special_kernels.hpp"

#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/require_gpu.hpp>

#include <chrono>
#include <string>

namespace unedited {

using namespace std::chrono_literals;
using example::check;
using device_words = example::device_array<unsigned>;

constexpr unsigned test_blocks = 8;
constexpr unsigned test_threads = 64;
constexpr unsigned all_threads = test_blocks * test_threads;

/// Steps of a loop that take a few milliseconds.
constexpr int test_steps = 200'000;

/// The fixture of a test that needs a GPU, and must not hold it for ever.
class on_gpu {
 public:
  on_gpu() { test::require_gpu(); }

 private:
  hang_guard guard_{"the test", 100s};
};

inline shape_run run_of(shape_kernel kernel,
                        const shape_size& size = {test_blocks, test_threads, test_steps}) {
  return {kernel, shape{}, size};
}

inline void check_same(const words& found, const words& expected) {
  CHECK(differences(found, expected) == "");  // NOLINT(readability-container-size-empty)
}

inline void check_sliced(const chunked::report& report) {
  CHECK(report.outcome == chunked::outcome::finished);
  CHECK(report.slices > 1);
}

/// Checks that a job in several slices gives what one launch does.
inline void check_job(const shape_run& run, const chunked::options& options = test::stressed()) {
  const words expected = run.plain_result();
  run.clear();
  check_sliced(run.job(options));
  check_same(run.result(), expected);
}

/// One launch, and the wait for it. Nothing converts the arguments to the parameters' types.
template <class Kernel, class... Args>
void launch_once(Kernel* kernel, dim3 grid, dim3 block, Args... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)..., nullptr};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, addresses, 0, nullptr),
        "cannot launch the plain kernel");
  check(cudaStreamSynchronize(nullptr), "the plain kernel failed");
}

/// Runs a kernel in the tests' usual grid, as a job under stress or as one launch.
template <class... Params, class... Args>
void run_kernel(bool as_job, void (*kernel)(Params...), Args... arguments) {
  if (as_job) {
    check_sliced(
        chunked_launch({test_blocks, test_threads}, test::stressed(), kernel, arguments...));
  } else {
    launch_once(kernel, test_blocks, test_threads, static_cast<Params>(arguments)...);
  }
}

template <class Value>
Value read_variable(const void* symbol) {
  Value value{};
  check(cudaMemcpyFromSymbol(static_cast<void*>(&value), symbol, sizeof value),
        "cannot read a variable");
  return value;
}

inline void write_variable(const void* symbol, unsigned value) {
  check(cudaMemcpyToSymbol(symbol, &value, sizeof value), "cannot write a variable");
}

}  // namespace unedited
