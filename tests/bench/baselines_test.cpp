// The rules that chunked is compared with do what their programs do.

#include <comparison/baselines.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

namespace bench {
namespace {

using namespace std::chrono_literals;
using chunked::duration;
using sizes = std::vector<std::uint64_t>;

/// Notes the size of each launch, which has to begin where the last one ended.
timed_launch record_in(sizes& launched, duration step) {
  return [&launched, step](std::uint64_t begin, std::uint64_t end) {
    CHECK(begin == std::accumulate(launched.begin(), launched.end(), std::uint64_t{0}));
    launched.push_back(end - begin);
    return step * static_cast<double>(end - begin);
  };
}

TEST_CASE("tuning once fills nine tenths of the budget") {
  const auto trial = [](std::uint64_t begin, std::uint64_t end) {
    return 0.7ms * static_cast<double>(end - begin);
  };
  CHECK(tune_once(1000, 100ms, trial) == 128);
  CHECK(tune_once(20, 100ms, trial) == 20);
  CHECK(tune_once(1000, 0.1ms, trial) == 1);
}

TEST_CASE("the rule of tenths starts at 100 steps and stops growing within its band") {
  sizes launched;
  run_by_tenths(700, 120.01ms, record_in(launched, 0.62ms));
  CHECK(launched == sizes{100, 110, 121, 133, 133, 103});
  launched.clear();
  run_by_tenths(400, 120.01ms, record_in(launched, 1.4ms));
  CHECK(launched == sizes{100, 90, 81, 81, 48});
}

TEST_CASE("the running mean starts at one step and goes on in powers of two") {
  sizes launched;
  run_by_mean(200, 100ms, record_in(launched, 1ms));
  CHECK(launched == sizes{1, 64, 64, 64, 7});
}

TEST_CASE("the sweep finds a size that fits the dearest steps") {
  // The last hundred of a thousand steps take 1 ms, and the others a hundredth of that.
  const auto trial = [](std::uint64_t size) {
    chunk_trial seen{};
    run_in_chunks(1000, size, [&](std::uint64_t begin, std::uint64_t end) {
      duration took = 5us;
      for (std::uint64_t step = begin; step < end; ++step) took += step < 900 ? 10us : 1000us;
      seen = {seen.time + took, std::max(seen.longest, took)};
      return took;
    });
    return seen;
  };
  CHECK(sweep_chunk_sizes(1000, 16ms, 109ms, trial) == 15);
  CHECK(sweep_chunk_sizes(1000, 0.5ms, 109ms, trial) == 1);
}

}  // namespace
}  // namespace bench
