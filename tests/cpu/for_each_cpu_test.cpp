#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scoped_variable.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/cpu/cpu_executor.hpp>
#include <chunked/detail/run/run_loop.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <memory>
#include <stdexcept>
#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("for_each_cpu visits each index once at any budget") {
  const std::size_t count = GENERATE(1U, 7U, 1000U, 2'000'003U);
  const chunked::duration budget = GENERATE(chunked::duration{1ns}, 1ms, 100ms);
  std::vector<unsigned char> visits(count);
  const chunked::report report =
      chunked::for_each_cpu(count, quiet(budget), [&](std::uint64_t index) { ++visits[index]; });
  CHECK(all_equal(visits, 1));
  CHECK(report.outcome == chunked::outcome::finished);
}

TEST_CASE("any number of workers visit each index once when slices are cut") {
  const unsigned threads = GENERATE(0U, 1U, 3U, 16U);
  std::vector<unsigned char> visits(3000);
  std::atomic<bool> was_cut{false};
  const auto visit = [&](std::uint64_t index) {
    if (index > 2500 || index % 97 == 0) std::this_thread::sleep_for(100us);
    ++visits[index];
  };
  const auto batch = [&](std::uint64_t begin, std::uint64_t end, const std::atomic<bool>& closed) {
    // Nothing runs before the first deadline, so there is a cut however threads are scheduled.
    while (!was_cut && !closed) std::this_thread::yield();
    was_cut = true;
    return chunked::detail::call_for_batch(visit, begin, end, closed);
  };
  chunked::detail::cpu_executor work(visits.size(), threads, nullptr,
                                     chunked::detail::batch_function(&batch));
  CHECK(run_job(work, chunked::detail::job_settings(quiet(500us))).slices > 1);
  CHECK(all_equal(visits, 1));
}

TEST_CASE("for_each_cpu over no items finishes at once") {
  const chunked::report report = chunked::for_each_cpu(0, [](std::uint64_t) { std::abort(); });
  CHECK(report.outcome == chunked::outcome::finished);
  CHECK(report.slices == 0);
}

TEST_CASE("progress on the CPU counts finished items while no worker runs") {
  std::atomic<int> finished{0};
  std::uint64_t updates = 0;
  chunked::options options = quiet(1ms);
  options.on_progress = [&](const chunked::progress& update) {
    std::this_thread::sleep_for(1ms);
    CHECK(update.fraction == finished / 256.0);
    ++updates;
  };
  const chunked::report report = chunked::for_each_cpu(256, options, [&](std::uint64_t) {
    std::this_thread::sleep_for(200us);
    ++finished;
  });
  CHECK(finished == 256);
  CHECK(updates == report.slices);
}

TEST_CASE("stop ends a CPU job that could never finish") {
  std::atomic<bool> found{false};
  const chunked::report report = chunked::for_each_cpu(
      UINT64_MAX, quiet(10ms), [&](std::uint64_t index, chunked::loop_break stop) {
        if (index != 123'456) return;
        found = true;
        return stop();
      });
  CHECK(found);
  CHECK(report.outcome == chunked::outcome::stopped_early);
}

TEST_CASE("an exception from an item stops the job and reaches the caller") {
  const auto fail = [](std::uint64_t index) {
    if (index >= 5000) throw std::out_of_range("from the user");
  };
  CHECK_THROWS_AS(chunked::for_each_cpu(UINT64_MAX, quiet(10ms), fail), std::out_of_range);
  CHECK(chunked::for_each_cpu(5000, quiet(10ms), fail).outcome == chunked::outcome::finished);
}

TEST_CASE("a function that cannot be copied is used in place") {
  auto sum = std::make_shared<std::atomic<std::uint64_t>>(0);
  chunked::for_each_cpu(
      10, [sum, factor = std::make_unique<unsigned>(2)](auto index) { *sum += index * *factor; });
  CHECK(*sum == 90);
}

TEST_CASE("an item longer than CHUNKED_BUDGET_MS finishes and warns") {
  const scoped_variable variable("CHUNKED_BUDGET_MS", "1");
  observer seen;
  const chunked::report report = chunked::for_each_cpu(
      1, seen.options(1h), [](std::uint64_t) { std::this_thread::sleep_for(3ms); });
  CHECK(report.slices_over_budget == 1);
  CHECK_THAT(seen.said(chunked::warning_cause::long_block), ContainsSubstring("each item"));
}

TEST_CASE("for_each_cpu refuses a bad count or budget before any work") {
  const auto never = [](std::uint64_t) { std::abort(); };
  check_misuse("the item count is -1", [&] { chunked::for_each_cpu(-1, never); });
  check_misuse("options.budget", [&] { chunked::for_each_cpu(1, {0s}, never); });
}

}  // namespace
}  // namespace test
