#include <support/kernels.cuh>
#include <support/matchers.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <stdexcept>
#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;

/// Stuck until the host says otherwise, or for 20 s.
__global__ void wait_for_host(const volatile unsigned* released, unsigned* was_released,
                              chunked::slice slice = {}) {
  slice.enter();
  for (int i = 0; i < 20'000 && *released == 0; ++i) spend(1'000'000);
  *was_released = *released;
}

TEST_CASE("a stuck slice draws a warning on the job's thread while it is running") {
  const backend gpu;
  unsigned* mapped = nullptr;
  REQUIRE(cudaHostAlloc(&mapped, sizeof *mapped, cudaHostAllocMapped) == cudaSuccess);
  const std::unique_ptr<unsigned, decltype(&cudaFreeHost)> released(mapped, cudaFreeHost);
  *released = 0;
  const buffer<unsigned> was_released(1);
  const bool throws = GENERATE(false, true);
  const bool is_range = GENERATE(false, true);
  chunked::options options{10ms};
  options.on_warning = [&, own = std::this_thread::get_id()](const chunked::warning& warning) {
    if (warning.cause != chunked::warning_cause::still_running) return;
    CHECK(std::this_thread::get_id() == own);
    *static_cast<volatile unsigned*>(released.get()) = 1;
    if (throws) throw std::logic_error("from the user");
  };
  const auto run = [&] {
    if (!is_range)
      return chunked_launch({1, 1}, options, wait_for_host, released.get(), was_released.data());
    return chunked::for_each_range(1, options, [&](std::uint64_t, std::uint64_t) {
      wait_for_host<<<1, 1>>>(released.get(), was_released.data());
    });
  };
  if (throws) {
    CHECK_THROWS_AS(run(), std::logic_error);
  } else {
    CHECK(run().outcome == chunked::outcome::finished);
  }
  CHECK(was_released.to_vector()[0] == 1);
}

}  // namespace
}  // namespace test
