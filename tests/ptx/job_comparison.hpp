#pragma once

#include <interpreter/interpreted_cuda.hpp>
#include <ptx/assembler.hpp>
#include <ptx/interpreted_job.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace test {

/// The kernel of kernel_text().
inline kernel_case main_kernel(unsigned blocks, unsigned threads, int n) {
  return {"main", {blocks, threads, 0, cudaStreamLegacy}, n, {0}, std::size_t{blocks} * threads};
}

inline chunked::options stressed(chunked::suspend_in loops) {
  return quiet(std::chrono::seconds(1), true, loops);
}

/// A kernel on an interpreted device of its own, and its output as one launch.
class job_comparison {
 public:
  /// @param outputs If given, it gets each module that the jobs load.
  job_comparison(const std::string& ptx, kernel_case kernel,
                 const interpreted_gpu& gpu = test_gpu(), assembler* outputs = nullptr)
      : cuda(gpu),
        module(cuda, ptx),
        kernel_(std::move(kernel)),
        expected_(module.launch(kernel_)) {
    cuda.launches().clear();
    cuda.on_load = [this, outputs](std::string text) {
      if (outputs != nullptr) outputs->add(text);
      last_loaded = std::move(text);
      return with_reserved_shared(last_loaded);
    };
  }

  [[nodiscard]] const words& expected() const { return expected_; }
  bool job_matches(const chunked::options& options) {
    return module.run_job(kernel_, options) == expected_;
  }

  /// Checks that a job has the output of one launch, and returns the number of its slices.
  std::uint64_t check_job(const chunked::options& options) {
    CAPTURE(options.stress, options.budget.count(), options.suspend_in);
    bool matches = false;
    CHECK_NOTHROW(matches = job_matches(options));
    CHECK(matches);
    return module.report().slices;
  }

  /// The same for one that is queued.
  std::uint64_t check_queued_job(const chunked::options& options) {
    CAPTURE(options.stress, options.budget.count());
    CHECK((module.run_queued_job(kernel_, options) == expected_));
    return module.report().slices;
  }

  /// Whether the last module that was loaded can suspend threads.
  [[nodiscard]] bool suspends() const { return last_loaded.find("$suspend:") != std::string::npos; }

  interpreted_cuda cuda;
  interpreted_module module;
  std::string last_loaded;

 private:
  /// The interpreter lacks the shared memory that a device reserves, so an array stands in for it.
  static std::string with_reserved_shared(const std::string& text) {
    const std::string with_name = replaced(text, "%reserved_smem_offset_1", "reserved");
    return with_name == text ? text
                             : replaced(with_name, ".address_size 64",
                                        ".address_size 64 .shared .align 16 .b8 reserved[288];");
  }

  kernel_case kernel_;
  words expected_;
};

}  // namespace test
