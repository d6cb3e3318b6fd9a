#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/simulated_executor.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <stdexcept>
#include <utility>

// A control as the job's own callbacks use it. Times are simulated.

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::outcome;

simulated_job two_seconds() { return {128'000, even(1ms)}; }

/// Options that record their updates, and call `action` after the slice of this number.
template <class Action>
chunked::options after_slice(observer& seen, std::uint64_t slice, Action action) {
  chunked::options options = seen.options(100ms);
  options.on_progress = [=, &seen, control = options.control](const chunked::progress& update) {
    seen.updates.push_back(update);
    if (update.slices == slice) action(control);
  };
  return options;
}

TEST_CASE("a cancel interrupts the slices in flight and starts no other") {
  simulated_executor gpu(two_seconds());
  observer seen;
  const bool is_undone = GENERATE(false, true);
  const chunked::report report =
      run(gpu, after_slice(seen, 3, [=](const chunked::control& control) {
            control.cancel();
            if (is_undone) control.reset();
          }));
  CHECK(report.outcome == outcome::cancelled);
  CHECK(report.slices == 5);
  CHECK(gpu.launches().size() == 5);
  CHECK(gpu.interrupts() > 0);
  CHECK(gpu.is_idle());
  CHECK(seen.warnings.empty());
  REQUIRE(seen.updates.size() == 5);
  CHECK(seen.updates[3].remaining > 0s);
  CHECK(seen.updates[4].remaining == 0s);
  CHECK(seen.updates[4].fraction == static_cast<double>(gpu.blocks_run()) / 128'000);
}

TEST_CASE("a cancel lasts until reset and a job that starts cancelled warns") {
  observer seen;
  const chunked::options options = seen.options(100ms);
  options.control.cancel();
  simulated_executor gpu(two_seconds());
  for (int job = 0; job < 2; ++job) CHECK(run(gpu, options).outcome == outcome::cancelled);
  CHECK(gpu.launches().empty());
  CHECK(seen.updates.empty());
  CHECK(seen.warnings.size() == 2);
  CHECK_THAT(seen.said(chunked::warning_cause::started_cancelled), ContainsSubstring("reset()"));

  options.control.pause();
  options.control.set_budget(1ms);
  options.control.reset();
  const chunked::report report = run(gpu, options);
  CHECK(report.outcome == outcome::finished);
  CHECK(report.longest_slice > 50ms);
}

TEST_CASE("a job that has done its work or has its hit does not count as cancelled") {
  const auto cancel = [](const chunked::control& control) { control.cancel(); };
  observer seen;
  simulated_job job{6400, even(1ms)};
  simulated_executor all(job);
  CHECK(run(all, after_slice(seen, 1, cancel)).outcome == outcome::finished);
  job.stop_at = 5000;
  simulated_executor search(job);
  CHECK(run(search, after_slice(seen, 1, cancel)).outcome == outcome::stopped_early);
}

TEST_CASE("a pause from a callback returns when the device is idle") {
  simulated_executor gpu(two_seconds());
  observer seen;
  const auto look = [&](const chunked::control& control) {
    CHECK(!gpu.is_idle());
    control.pause();
    CHECK(gpu.is_idle());
    CHECK(gpu.interrupts() == 1);
    control.resume();
  };
  CHECK(run(gpu, after_slice(seen, 3, look)).outcome == outcome::finished);
  CHECK(gpu.blocks_run() == 128'000);
}

TEST_CASE("a callback that pauses after every slice does not have each next one cut short") {
  simulated_executor gpu(two_seconds());
  chunked::options options;
  unsigned pauses_in_flight = 0;
  options.on_progress = [&](const chunked::progress&) {
    if (gpu.in_flight() > 0) ++pauses_in_flight;
    options.control.pause();
    options.control.resume();
  };
  CHECK(run(gpu, options).slices > 20);
  CHECK(pauses_in_flight == 2);
}

TEST_CASE("a callback that throws while it has paused does not hang the next job") {
  simulated_executor gpu(two_seconds());
  observer seen;
  const chunked::options options = after_slice(seen, 3, [](const chunked::control& control) {
    control.pause();
    throw std::logic_error("the user's");
  });
  CHECK_THROWS_AS(run(gpu, options), std::logic_error);
  CHECK(chunked::for_each_cpu(1, options, [](auto) {}).outcome == outcome::finished);
}

TEST_CASE("a callback that has paused can run a job under the same control") {
  simulated_executor gpu(two_seconds());
  observer seen;
  const auto preview = [](const chunked::control& control) {
    control.pause();
    const double fraction = control.progress().fraction;
    chunked::options inner = quiet(1s);
    inner.control = control;
    inner.on_progress = [&](const chunked::progress&) { control.pause(); };
    CHECK(chunked::for_each_cpu(9, inner, [](auto) {}).outcome == outcome::finished);
    CHECK(control.progress().fraction == fraction);
    control.resume();
  };
  CHECK(run(gpu, after_slice(seen, 3, preview)).outcome == outcome::finished);
}

TEST_CASE("a pause from the callback of a job inside an item drains that job") {
  simulated_executor gpu(two_seconds());
  observer seen;
  bool was_idle = false;
  const chunked::options options = after_slice(seen, 3, [&](const chunked::control& control) {
    control.pause();
    was_idle = gpu.is_idle();
    control.resume();
  });
  chunked::options outer = quiet(1h);
  outer.control = options.control;
  chunked::for_each_cpu(1, outer, [&](auto) { run(gpu, options); });
  CHECK(was_idle);
}

TEST_CASE("a control shows no time left after a cancel between two slices") {
  simulated_executor gpu(two_seconds());
  observer seen;
  chunked::options options =
      after_slice(seen, 3, [](const chunked::control& control) { control.cancel(); });
  options.duty_cycle = 0.5;
  CHECK(run(gpu, options).slices == 3);
  CHECK(options.control.progress().remaining == 0s);
  CHECK(options.control.progress().fraction == seen.updates.back().fraction);
}

TEST_CASE("a new budget sizes the later slices and is not held against the earlier ones") {
  simulated_executor gpu(two_seconds());
  observer seen;
  const chunked::report report = run(
      gpu, after_slice(seen, 3, [](const chunked::control& control) { control.set_budget(10ms); }));
  CHECK(gpu.launches()[4].elapsed > 50ms);
  for (std::size_t slice = 5; slice < report.slices; ++slice) {
    REQUIRE(gpu.launches()[slice].elapsed <= 10ms);
  }
  CHECK(report.slices_over_budget == 0);
  CHECK(seen.warnings.empty());
}

TEST_CASE("a budget that is set before a job holds from its first slice") {
  simulated_executor gpu(two_seconds());
  const chunked::options options;
  options.control.set_budget(10ms);
  check_misuse("set_budget() is -1 ms", [&] { options.control.set_budget(-1ms); });
  CHECK(run(gpu, options).longest_slice <= 10ms);
}

TEST_CASE("a control shows the latest progress, which starts anew with each job") {
  chunked::options options;
  CHECK(options.control.progress().fraction == 0);
  CHECK(std::isinf(options.control.progress().remaining.count()));
  options.on_progress = [&](const chunked::progress& update) {
    CHECK(options.control.progress().fraction == update.fraction);
  };
  simulated_executor gpu(two_seconds());
  const chunked::report report = run(gpu, options);
  CHECK(options.control.progress().slices == report.slices);
  CHECK(options.control.progress().fraction == 1);

  double at_start = -1;
  chunked::for_each_cpu(1, options, [&](auto) { at_start = options.control.progress().fraction; });
  CHECK(at_start == 0);
}

TEST_CASE("copies of a control are one, also after a move, and defaults are apart") {
  chunked::control original;
  chunked::options options = quiet(1s);
  options.control = std::move(original);  // NOLINT(performance-move-const-arg)
  original.cancel();                      // NOLINT(bugprone-use-after-move)
  CHECK(chunked::for_each_cpu(1, options, [](auto) {}).outcome == outcome::cancelled);
  CHECK(chunked::for_each_cpu(1, [](auto) {}).outcome == outcome::finished);
}

TEST_CASE("an exception from a callback interrupts the slices in flight") {
  simulated_executor gpu(two_seconds());
  observer seen;
  const chunked::options options =
      after_slice(seen, 3, [](const chunked::control&) { throw std::logic_error("the user's"); });
  CHECK_THROWS_AS(run(gpu, options), std::logic_error);
  CHECK(gpu.interrupts() == 1);
  CHECK(options.control.progress().remaining == 0s);
  options.control.pause();
  CHECK(gpu.interrupts() == 1);
}

}  // namespace
}  // namespace test
