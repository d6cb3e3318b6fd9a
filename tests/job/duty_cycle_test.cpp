#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/simulated_executor.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <limits>

// Times in this file are simulated, so they are exact and the same on every machine.

namespace test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a duty cycle is met and the time left allows for it") {
  const duration budget = GENERATE(duration{1ms}, 16ms, 100ms);
  simulated_executor gpu({2'560'000, even(100us)});
  observer seen;
  chunked::options options = seen.options(budget);
  options.duty_cycle = GENERATE(0.1, 0.5, 0.9);
  const chunked::report report = run(gpu, options);
  CHECK(std::abs(gpu.busy_time() / report.elapsed - options.duty_cycle) < 0.01);
  const chunked::progress half = seen.half_way();
  CHECK(std::abs(half.remaining / (report.elapsed - half.elapsed) - 1) < 0.02);
  for (const auto& launch : gpu.launches()) REQUIRE(launch.queued_behind == 0);
}

TEST_CASE("a duty cycle is met where sleeps end on the tick of Windows") {
  simulated_executor gpu({2'560'000, even(100us)});
  gpu.set_sleep_tick(15.625ms);
  chunked::options options = quiet(GENERATE(duration{1ms}, 16ms, 100ms));
  options.duty_cycle = GENERATE(0.1, 0.5, 0.75, 0.9);
  const chunked::report report = run(gpu, options);
  CHECK(std::abs(gpu.busy_time() / report.elapsed - options.duty_cycle) < 0.01);
}

TEST_CASE("time in a callback counts as rest but is not saved up") {
  simulated_executor gpu({64'000, even(1ms)});
  chunked::options options;
  options.duty_cycle = 0.5;
  options.on_progress = [&](const chunked::progress& update) {
    gpu.spend_on_host(update.slices == 2 ? 10s : 10ms);
  };
  const chunked::report report = run(gpu, options);
  CHECK(report.elapsed > 11.7s);
  CHECK(report.elapsed < 12s);
}

TEST_CASE("the rest after the last slice falls to the next job of the same options") {
  chunked::options options;
  options.duty_cycle = 0.25;
  simulated_executor first({640, even(2ms)});
  CHECK(run(first, options).elapsed < 21ms);

  simulated_executor second({640, even(2ms)});
  second.spend_on_host(first.now());
  run(second, options);
  CHECK(second.now() > 95ms);
  CHECK(second.now() < 105ms);
}

TEST_CASE("the next job rests by its own duty cycle, and not at all after a reset") {
  chunked::options options;
  options.duty_cycle = 0.001;
  simulated_executor first({640, even(2ms)});
  run(first, options);
  if (GENERATE(false, true)) {
    options.control.reset();
  } else {
    options.duty_cycle = 0.99;
  }
  simulated_executor second({640, even(2ms)});
  second.spend_on_host(first.now());
  CHECK(run(second, options).elapsed < 21ms);
}

TEST_CASE("a duty cycle that is no share of the time is refused before any work") {
  simulated_executor gpu({64, even(1ms)});
  chunked::options options;
  options.duty_cycle = GENERATE(0.0, -0.5, 1.01, 50.0, std::numeric_limits<double>::quiet_NaN());
  check_misuse("options.duty_cycle is", [&] { run(gpu, options); });
  CHECK(gpu.launches().empty());
}

}  // namespace
}  // namespace test
