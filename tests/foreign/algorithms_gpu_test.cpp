#include "algorithms.hpp"
#include "launch_catcher.hpp"
#include "support/require_gpu.hpp"

#include <chunked/options.hpp>

#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace {

using algorithm = void (*)(const test::foreign::buffers&);
using device_words = std::unique_ptr<unsigned, decltype(&cudaFree)>;

/// It is overwritten, because it may still hold the right answer from the run before.
device_words allocate(std::size_t count) {
  void* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, count * sizeof(unsigned)) == cudaSuccess);
  device_words words(static_cast<unsigned*>(memory), cudaFree);
  REQUIRE(cudaMemset(memory, 0xA5, count * sizeof(unsigned)) == cudaSuccess);
  return words;
}

std::vector<unsigned> random_words(std::size_t count) {
  std::vector<unsigned> words(count);
  std::uint64_t state = count;
  for (unsigned& word : words) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    word = static_cast<unsigned>(state >> 32U);
  }
  return words;
}

std::vector<unsigned> output_of(algorithm run, const std::vector<unsigned>& input) {
  std::vector<unsigned> output(input.size() + 256);
  const std::size_t scratch_words = 2 * input.size() + (std::size_t{1} << 22U);
  const device_words in = allocate(input.size());
  const device_words out = allocate(output.size());
  const device_words scratch = allocate(scratch_words);
  REQUIRE(cudaMemcpy(in.get(), input.data(), input.size() * sizeof(unsigned),
                     cudaMemcpyHostToDevice) == cudaSuccess);
  CHECK_NOTHROW(run({in.get(), static_cast<int>(input.size()), out.get(), scratch.get(),
                     scratch_words * sizeof(unsigned)}));
  REQUIRE(cudaMemcpy(output.data(), out.get(), output.size() * sizeof(unsigned),
                     cudaMemcpyDeviceToHost) == cudaSuccess);
  return output;
}

/// Returns how many more slices there were than launches.
std::uint64_t check_caught(algorithm run, const chunked::options& options,
                           const std::vector<unsigned>& input,
                           const std::vector<unsigned>& expected) {
  std::string warnings;
  test::launch_catcher catcher(options);
  catcher.options.on_warning = [&](const chunked::warning& warning) {
    warnings += warning.message + '\n';
  };
  const std::vector<unsigned> actual = output_of(run, input);
  CAPTURE(input.size(), options.stress, options.budget.count(), catcher.launches, catcher.slices,
          catcher.errors, warnings);
  REQUIRE(catcher.errors.empty());
  REQUIRE(catcher.launches > 0);
  REQUIRE(catcher.slices >= catcher.launches);
  const auto [want, got] = std::mismatch(expected.begin(), expected.end(), actual.begin());
  if (want != expected.end()) {
    CAPTURE(want - expected.begin());
    CHECK(*got == *want);
  }
  return catcher.slices - catcher.launches;
}

void check_rewritten(algorithm run) {
  test::require_gpu();
  std::uint64_t slices_from_stress = 0;
  // One tile, one wave of blocks, and several waves: the first has kernels of its own.
  for (const std::size_t count : {1001U, 300'007U, 12'000'003U}) {
    const std::vector<unsigned> input = random_words(count);
    const std::vector<unsigned> expected = output_of(run, input);
    chunked::options stressed;
    stressed.stress = true;
    slices_from_stress += check_caught(run, stressed, input, expected);
    for (const double budget : {2.0, 16.0, 100.0}) {
      chunked::options timed;
      timed.budget = std::chrono::duration<double, std::milli>(budget);
      check_caught(run, timed, input, expected);
    }
  }
  CHECK(slices_from_stress > 0);
}

}  // namespace

TEST_CASE("CUB's sort gives the same bits when rewritten") {
  check_rewritten(test::foreign::cub_sort);
}

TEST_CASE("CUB's scan gives the same bits when rewritten") {
  check_rewritten(test::foreign::cub_scan);
}

TEST_CASE("CUB's reduce gives the same bits when rewritten") {
  check_rewritten(test::foreign::cub_reduce);
}

TEST_CASE("CUB's select gives the same bits when rewritten") {
  check_rewritten(test::foreign::cub_select);
}

TEST_CASE("CUB's histogram gives the same bits when rewritten") {
  check_rewritten(test::foreign::cub_histogram);
}

TEST_CASE("Thrust's sort gives the same bits when rewritten") {
  check_rewritten(test::foreign::thrust_sort);
}

TEST_CASE("Thrust's scan gives the same bits when rewritten") {
  check_rewritten(test::foreign::thrust_scan);
}

TEST_CASE("Thrust's reduce gives the same bits when rewritten") {
  check_rewritten(test::foreign::thrust_reduce);
}

TEST_CASE("Thrust's select gives the same bits when rewritten") {
  check_rewritten(test::foreign::thrust_select);
}
