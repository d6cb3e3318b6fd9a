#include <support/captured_stderr.hpp>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/simulated_executor.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::warning_cause;

TEST_CASE("a slice that runs for many budgets warns before it ends") {
  simulated_executor gpu({128, even(1h)});
  const duration budget = GENERATE(duration{1ms}, 100ms, 3s);
  std::vector<duration> warned_at;
  chunked::options options{budget};
  options.on_warning = [&](const chunked::warning& warning) {
    if (warning.cause != warning_cause::still_running) return;
    warned_at.push_back(gpu.now());
    CHECK_THAT(warning.message, ContainsSubstring("slice 1 has not ended"));
  };
  run(gpu, options);
  CHECK(warned_at == std::vector<duration>{budget == 3s ? 30s : 1s});
}

TEST_CASE("a slice of a few budgets is not overdue") {
  simulated_executor gpu({128, even(900ms)});
  observer seen;
  run(gpu, seen.options(100ms));
  CHECK(seen.said(warning_cause::still_running).empty());
}

TEST_CASE("no callback runs beside a slice on a device that locks managed memory") {
  simulated_job job{3200, [](std::uint64_t block) { return block == 1000 ? 2000ms : 4ms; }};
  job.locks_managed_memory = true;
  simulated_executor gpu(job);
  unsigned calls = 0;
  const auto check_idle = [&](const auto&) {
    ++calls;
    CHECK(gpu.in_flight() == 0);
  };
  const std::string printed = capture_stderr([&] { run(gpu, {16ms, check_idle, check_idle}); });
  CHECK(calls > 10);
  CHECK_THAT(printed, ContainsSubstring("has not ended after 1000 ms"));
}

TEST_CASE(
    "an item on the CPU that does not end is told of on stderr, once if there is a callback") {
  const auto job = [] {
    chunked::for_each_cpu(1, quiet(1ms),
                          [](std::uint64_t) { std::this_thread::sleep_for(1500ms); });
  };
  CHECK_THAT(capture_stderr(job), ContainsSubstring("An item is that long, or never ends"));
  CHECK(capture_stderr(job).empty());
}

}  // namespace
}  // namespace test
