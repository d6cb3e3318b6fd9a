// Needs relocatable device code.

#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>

namespace test {
namespace {

[[maybe_unused]] __global__ void follow_up(unsigned* count) { ++*count; }

__global__ void launch_at_tail([[maybe_unused]] unsigned* count, chunked::slice slice = {}) {
  slice.enter();
#ifndef __clang_analyzer__  // clang-tidy reads this without relocatable device code.
  follow_up<<<1, 1, 0, cudaStreamTailLaunch>>>(count);
#endif
}

TEST_CASE("only a kernel that launches from the device draws a warning of that") {
  require_gpu();
  const buffer<unsigned> count(1);
  for (int job = 0; job < 2; ++job) {
    observer seen;
    const chunked::options options = seen.options(std::chrono::seconds(1));
    chunked_launch({1, 1}, options, count_visits<chunked::slice>, count.data(), block_cost{});
    CHECK(seen.warnings.empty());
    chunked_launch({1, 1}, options, launch_at_tail, count.data());
    CHECK_THAT(seen.said(chunked::warning_cause::device_launch), ContainsSubstring("tail launch"));
    CHECK(cudaGetLastError() == cudaSuccess);
  }
  CHECK(count.to_vector()[0] == 4);
}

}  // namespace
}  // namespace test
