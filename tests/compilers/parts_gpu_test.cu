// Jobs in a shared library of two source files, one of which has per-thread default streams.

#include <compilers/part.hpp>
#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/stream.hpp>

namespace test {
namespace {

__global__ void write_after_a_while(unsigned* value) {
  spend(500'000'000);
  *value = 41;
}

__global__ void add_ten(unsigned* value, chunked::slice slice = {}) {
  slice.enter();
  *value += 10;
}

TEST_CASE("a program and a shared library each launch a kernel of the same signature") {
  require_gpu();
  const buffer<unsigned> value(1);
  chunked_launch({1, 1}, add_ten, value.data());
  legacy_part().increment(value.data(), {});
  CHECK(value.to_vector()[0] == 11);
}

TEST_CASE("a failed launch in the range of a shared library is an error", "[api_error]") {
  require_gpu();
  check_error(chunked::failure::cuda, "in the range function", legacy_part().launch_badly);
}

TEST_CASE("a job waits for other streams only if its source file's default stream does") {
  require_gpu();
  const stream other(cudaStreamDefault);
  const buffer<unsigned> value(1);
  const buffer<unsigned> apart(1);
  // A kernel's first launch waits for all streams.
  per_thread_part().increment(apart.data(), {});
  legacy_part().increment(apart.data(), {});

  write_after_a_while<<<1, 1, 0, other.get()>>>(value.data());
  per_thread_part().increment(apart.data(), {});
  CHECK(cudaStreamQuery(other.get()) == cudaErrorNotReady);
  legacy_part().increment(value.data(), {});
  CHECK(value.to_vector()[0] == 42);
  CHECK(apart.to_vector()[0] == 3);
}

TEST_CASE("a program's control cancels a job in a shared library") {
  require_gpu();
  const buffer<unsigned> value(1);
  chunked::options options;
  options.on_warning = [](const chunked::warning& /*warning*/) {};
  options.control.cancel();
  CHECK(per_thread_part().increment(value.data(), options).outcome == chunked::outcome::cancelled);
  CHECK(value.to_vector()[0] == 0);
}

}  // namespace
}  // namespace test
