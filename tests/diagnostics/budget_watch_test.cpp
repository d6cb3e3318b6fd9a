#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/simulated_executor.hpp>

#include <chunked/detail/run/run_loop.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::warning_cause;

TEST_CASE("blocks longer than the budget warn once and run in full waves") {
  simulated_executor gpu({640, even(30ms)});
  observer seen;
  const chunked::report report = run(gpu, seen.options(16ms));
  CHECK(report.slices == 10);
  CHECK(report.slices_over_budget == 10);
  REQUIRE(seen.warnings.size() == 1);
  CHECK_THAT(seen.said(warning_cause::long_block),
             ContainsSubstring("slice.loop") && ContainsSubstring("budget of 16 ms"));
}

TEST_CASE("a tiny budget warns and still runs a wave in each slice") {
  simulated_executor gpu({640, even(30us)});
  observer seen;
  CHECK(run(gpu, seen.options(1ns)).slices == 10);
  REQUIRE(seen.warnings.size() == 1);
  CHECK_THAT(seen.said(warning_cause::small_budget), ContainsSubstring("1 ms or more"));
}

TEST_CASE("skipping over a tenth of the budget warns and names compact_slice") {
  simulated_executor gpu({1'000'000, even(20us), true});
  observer seen;
  const duration budget = GENERATE(duration{50ms}, 100ms);
  CHECK(run(gpu, seen.options(budget)).slices_over_budget == 0);
  if (budget == 50ms) {
    CHECK_THAT(seen.said(warning_cause::large_grid),
               ContainsSubstring("compact_slice") && !ContainsSubstring("raised"));
  } else {
    CHECK(seen.warnings.empty());
  }
}

TEST_CASE("a grid whose skipping eats the budget gets a larger one and does not crawl") {
  simulated_job job{1'000'000, even(20us), true};
  // The guess is 8 ns, so the others have to be learned.
  job.skip_cost = GENERATE(duration{8ns}, 2ns, 30ns);
  simulated_executor gpu(job);
  observer seen;
  const chunked::report report = run(gpu, seen.options(2ms));
  CHECK(report.elapsed / simulated_executor::unsliced_time(job) < 3.5);
  CHECK(report.slices_over_budget > 0);
  CHECK_THAT(seen.said(warning_cause::large_grid), ContainsSubstring("raised to"));
}

TEST_CASE("skipping as slow as under a sanitizer is learned in a few slices") {
  simulated_job job{1'000'000, even(20us), true};
  job.skip_cost = 4us;
  simulated_executor gpu(job);
  CHECK(run(gpu, quiet(2ms)).slices <= 10);
}

TEST_CASE("a wait for other work is not blamed on the grid") {
  simulated_job job{9000, even(1ms), true};
  job.other_work = GENERATE(duration{1.1ms}, 20ms);
  simulated_executor gpu(job);
  observer seen;
  const chunked::report report = run(gpu, seen.options(8ms));
  CHECK(seen.said(warning_cause::large_grid).empty());
  CHECK(seen.warnings.size() == (report.slices_over_budget > 0 ? 1 : 0));
}

/// The warnings for slices of a loop, at a budget of 4 ms.
observer warnings_for(const std::vector<chunked::detail::slice_measurement>& slices) {
  observer seen;
  const chunked::options options = seen.options(4ms);
  chunked::detail::job_description job;
  job.geometry = {1, 1, 1};
  chunked::detail::warning_sink sink(options, nullptr);
  chunked::detail::budget_watch watch(job, sink);
  const chunked::detail::slice_sizer sizer(job.geometry, options.budget);
  for (const auto& slice : slices) {
    watch.after_slice(sizer, slice, options.budget, &slice == &slices.back());
  }
  return seen;
}

chunked::detail::slice_measurement loop_slice(duration elapsed, duration strip,
                                              duration resume = {}) {
  return {elapsed, 1, 0, 0, {}, {true, 1, 1, strip, resume}};
}

TEST_CASE("a loop is blamed only for what another process cannot have done to it") {
  const auto usual = loop_slice(3ms, 0ms);
  const auto held_up = loop_slice(7ms, 5ms);
  const auto one_strip = loop_slice(5.1ms, 5ms);
  const auto slow = loop_slice(3ms, 0ms, 2ms);
  using slices = std::vector<chunked::detail::slice_measurement>;
  const auto [given, cause] = GENERATE_COPY(table<slices, warning_cause>(
      {{{held_up, held_up, held_up, held_up}, warning_cause::long_block},
       {{one_strip, usual, one_strip, one_strip, usual}, warning_cause::long_block},
       {{usual, one_strip}, warning_cause::long_block},
       {{slow, slow, usual, slow, held_up}, warning_cause::long_block},
       {{one_strip, one_strip, one_strip, held_up}, warning_cause::long_iteration},
       {{slow, slow, slow}, warning_cause::slow_resume}}));
  const observer seen = warnings_for(given);
  REQUIRE(seen.warnings.size() == 1);
  CHECK(seen.warnings[0].cause == cause);
  if (cause == warning_cause::long_block) {
    CHECK_THAT(seen.warnings[0].message, ContainsSubstring("Unless other work held it up"));
  }
}

TEST_CASE("a grid whose skipping would trip the watchdog is refused before any launch") {
  simulated_job job{100'000'000, even(5us), true};
  job.known_watchdog = {2s};
  simulated_executor gpu(job);
  check_misuse("compact_slice", [&] { run(gpu, quiet(100ms)); });
  CHECK(gpu.launches().empty());
}

TEST_CASE("a budget over a quarter of the watchdog's limit is lowered with a warning") {
  simulated_job job{400'000, even(1ms)};
  job.watchdog = {2s};
  job.known_watchdog = {2s, GENERATE(false, true)};
  simulated_executor gpu(job);
  observer seen;
  const bool by_control = GENERATE(false, true);
  const chunked::options options = seen.options(by_control ? 100ms : 3000ms);
  if (by_control) options.control.set_budget(3s);
  const chunked::report report = run(gpu, options);
  CHECK(report.longest_slice <= 500ms);
  CHECK(report.longest_slice > 400ms);
  REQUIRE(seen.warnings.size() == 1);
  CHECK_THAT(seen.said(chunked::warning_cause::budget_lowered),
             ContainsSubstring("3000 ms is lowered to 500 ms") &&
                 ContainsSubstring(job.known_watchdog.assumed ? "is assumed" : "watchdog has"));
}

TEST_CASE("a budget of a quarter of the watchdog's limit stands") {
  simulated_job job{400'000, even(1ms)};
  job.known_watchdog = {2s};
  simulated_executor gpu(job);
  observer seen;
  CHECK(run(gpu, seen.options(500ms)).longest_slice > 400ms);
  CHECK(seen.warnings.empty());
}

}  // namespace
}  // namespace test
