// A shared library that runs jobs with its caller's options.

#include "library.hpp"

#include <chunked/chunked.cuh>

namespace {

__global__ void do_nothing(chunked::slice slice = {}) { slice.enter(); }

}  // namespace

chunked::report launch_in_library(const chunked::options& options) {
  return chunked_launch({4, 32}, options, do_nothing);
}

chunked::report sum_in_library(const chunked::options& options, std::atomic<std::uint64_t>& sum) {
  return chunked::for_each_cpu(1001, options, [&](std::uint64_t index) { sum += index; });
}
