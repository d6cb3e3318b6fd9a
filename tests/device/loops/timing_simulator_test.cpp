// Times in this file are simulated, so they are exact and the same on every machine.

#include <device/loops/shape_check.cuh>
#include <support/matchers.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <random>

namespace test {
namespace {

/// Block b has `iterations + b % 7 * spread` of them. Each adds its index to a kept sum.
struct sum_job {
  unsigned iterations;
  word pause_ns;
  unsigned spread{};
  unsigned cliff = ~0U;

  [[nodiscard]] unsigned length(word block) const {
    return iterations + static_cast<unsigned>(block % 7) * spread;
  }
};

template <class Slice, class Pace>
void add_indices(word* sums, sum_job job, Slice given) {
  given.enter();
  const word block = block_number(given);
  word sum = 0;
  Pace::of(given).loop(
      0U, job.length(block),
      [=](unsigned i, word& kept) {
        spend(job.pause_ns * (i < job.cliff ? 1 : 100));
        kept += i + 1;
      },
      sum);
  sums[block] += sum;
}

template <class Slice, class Pace = by_block>
chunked::report run_and_check(const backend& gpu, const launch_size& size,
                              const chunked::options& options, sum_job job) {
  const word blocks = chunked::detail::volume(size.grid);
  buffer<word> sums(blocks);
  const chunked::report report =
      gpu.launch(size, options, add_indices<Slice, Pace>, sums.data(), job);
  std::vector<word> expected(blocks);
  for (word block = 0; block < blocks; ++block) {
    const word length = job.length(block);
    expected[block] = length * (length + 1) / 2 * size.block.x;
  }
  CHECK(sums.to_vector() == expected);
  return report;
}

}  // namespace

TEMPLATE_TEST_CASE("random loops on random devices run each iteration once", "", slice,
                   compact_slice) {
  const unsigned seed = GENERATE(range(0U, 90U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  const backend gpu({seed, static_cast<start_order>(seed % 3), 1 + below(12),
                     seed % 2 == 0 ? 32U : 1000U, 6 + below(4)});
  const launch_size size{dim3(1 + below(30), 1 + below(5)), 1 + below(3)};
  const sum_job job{below(40), below(30'000), below(20)};
  observer seen;
  chunked::options options = seen.options((1 + below(1500)) * 1us);
  options.stress = seed % 5 == 0;
  if (seed % 4 == 0) {
    run_and_check<TestType, by_warp>(gpu, size, options, job);
  } else {
    run_and_check<TestType>(gpu, size, options, job);
  }
  check_rises_to_one(seen.updates);
}

TEMPLATE_TEST_CASE("an interrupt ends a loop within a strip at any budget", "", slice,
                   compact_slice) {
  const unsigned seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  simulated_gpu device{seed, static_cast<start_order>(seed % 3), 1 + seed % 7};
  device.interrupt_ns = 1'000'000;
  const chunked::report report =
      run_and_check<TestType>(backend(device), {20, 2}, quiet(10s), {2000, 5'000, 100});
  CHECK(report.longest_slice < 1.4ms);
}

TEMPLATE_TEST_CASE("even iterations hold the budget and fill it", "", slice, compact_slice) {
  const backend gpu;
  const word pause_ns = GENERATE(50U, 20'000U, 490'000U);
  const unsigned waves = GENERATE(1U, 30U);
  const auto iterations = static_cast<unsigned>(150'000'000 / waves / pause_ns);
  observer seen;
  const chunked::report report =
      run_and_check<TestType>(gpu, {gpu.wave() * waves, 1}, seen.options(16ms),
                              {pause_ns < 100 ? iterations / 2 : iterations, pause_ns});
  CHECK(report.longest_slice <= 16ms);
  CHECK(report.longest_slice >= 13ms);
  CHECK(seen.warnings.empty());
}

TEMPLATE_TEST_CASE("loops on a device that starts blocks in order cost under a percent", "", slice,
                   compact_slice) {
  const backend gpu({1, start_order::ascending});
  const unsigned waves = GENERATE(1U, 3U, 50U);
  const chunked::report report =
      run_and_check<TestType>(gpu, {gpu.wave() * waves, 1}, quiet(16ms), {30'000 / waves, 10'000});
  CHECK(report.elapsed < 303ms);
  CHECK(report.slices <= 24);
}

TEMPLATE_TEST_CASE("after a jump in cost at most one strip overruns", "", by_block, by_warp) {
  const backend gpu;
  const unsigned cliff = GENERATE(range(20'000U, 20'260U, 13U));
  const chunked::report report =
      run_and_check<slice, TestType>(gpu, {1, 2}, quiet(2ms), {cliff + 2000, 200, 0, cliff});
  CHECK(report.slices_over_budget <= 1);
  CHECK(report.longest_slice < 2ms + 100 * 2ms / 64);
}

TEST_CASE("one long block does not hold back the window") {
  const backend gpu({1, start_order::ascending, 6, 32, 6});
  buffer<unsigned> visits(3000);
  const auto kernel = +[](unsigned* counts, compact_slice given) {
    given.enter();
    const word block = block_number(given);
    given.loop(0, block == 0 ? 10'000 : 10, [](int /*i*/) { spend(10'000); });
    ++counts[block];
  };
  const chunked::report report = gpu.launch({3000, 1}, quiet(1ms), kernel, visits.data());
  CHECK(all_equal(visits.to_vector(), 1));
  // The others need 60 ms in all, which fits beside the long block's 100 ms.
  CHECK(report.elapsed < 115ms);
}

TEST_CASE("a dear iteration that recurs overruns at most once") {
  const backend gpu;
  const unsigned period = GENERATE(80U, 600U, 5000U);
  const auto kernel = +[](unsigned every, word dear_ns, slice given) {
    given.enter();
    given.loop(1U, 60 * every, [=](unsigned i) { spend(i % every == 0 ? dear_ns : 5); });
  };
  CHECK(gpu.launch({1, 1}, quiet(16ms), kernel, period, word{5'000'000}).slices_over_budget <= 1);

  observer seen;
  gpu.launch({1, 1}, seen.options(16ms), kernel, period, word{20'000'000});
  CHECK_THAT(seen.said(chunked::warning_cause::long_iteration), ContainsSubstring("a budget of"));
}

TEST_CASE("long blocks that miss their turn do not keep fresh ones out") {
  const auto kernel = +[](unsigned* counts, slice given) {
    given.enter();
    given.loop(0, blockIdx.x % 40 == 0 ? 3000 : 30, [](int /*i*/) { spend(20'000); });
    ++counts[blockIdx.x];
  };
  const auto time_in = [&](start_order order) {
    buffer<unsigned> visits(800);
    const chunked::report report =
        backend({1, order}).launch({800, 1}, quiet(2ms), kernel, visits.data());
    CHECK(all_equal(visits.to_vector(), 1));
    return report.elapsed;
  };
  CHECK(time_in(start_order::shuffled) < 1.3 * time_in(start_order::ascending));
}

TEST_CASE("a cooperative launch waits as long as its budget for a slow block") {
  const auto kernel = +[](slice given) {
    given.enter();
    if (blockIdx.x == 0) spend(5'000'000'000);
    given.per_grid().loop(0, 3, [](int /*i*/) { grid_sync(); });
  };
  CHECK(backend(simulated_gpu{}).launch(cooperative(2, 1), quiet(10s), kernel).slices == 1);
}

TEST_CASE("a zero stride fails a plain launch") {
  const auto kernel = +[](slice given) { given.loop(0, 1, 0, [](int /*i*/) {}); };
  CHECK_THROWS_WITH(backend(simulated_gpu{}).launch_unsliced({1, 1}, kernel), "a trap");
}

}  // namespace test
