#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/simulated_stream.hpp>

#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/sizing/range_sizer.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <cmath>
#include <functional>
#include <random>
#include <utility>

// Times in this file are simulated, so they are exact and the same on every machine.

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::warning_cause;
using range_cost = std::function<duration(double begin, double end)>;

class simulated_ranges final : public simulated_stream {
 public:
  simulated_ranges(std::uint64_t count, range_cost cost, std::uint64_t multiple = 1)
      : cost_(std::move(cost)) {
    job_.geometry.blocks = count;
    job_.geometry.multiple = multiple;
    job_.unit = chunked::detail::work_unit::range;
    job_.queues = true;
  }

  [[nodiscard]] chunked::detail::job_description describe() const override { return job_; }

  void enqueue(const chunked::detail::slice_plan& plan) override {
    const std::uint64_t size =
        std::min(plan.window, std::min(job_.geometry.blocks, claim_end_) - next_);
    REQUIRE(size > 0);
    chunked::detail::slice_measurement range{
        cost_(static_cast<double>(next_), static_cast<double>(next_ + size)), size};
    if (blocks_host) range.host_time = range.elapsed;
    submit({range});
    next_ += size;
  }

  chunked::report run(duration budget = 100ms) {
    const chunked::options options = seen.options(budget);
    const chunked::report report = chunked::detail::run_job<chunked::detail::range_sizer>(
        *this, chunked::detail::job_settings(options));
    REQUIRE(next_ == job_.geometry.blocks);
    return report;
  }

  void set_watchdog(duration limit) { job_.geometry.watchdog_limit = limit; }

  observer seen;
  bool blocks_host{};

 private:
  chunked::detail::job_description job_;
  range_cost cost_;
};

range_cost linear(duration fixed, duration per_item) {
  return [=](double begin, double end) { return fixed + per_item * (end - begin); };
}

TEST_CASE("ranges start at one step and settle near a fifth of the budget") {
  const std::uint64_t multiple = GENERATE(1U, 64U, 1000U);
  simulated_ranges job(3'000'001, linear(10us, 1us), multiple);
  const chunked::report report = job.run();
  CHECK(report.longest_slice > 16ms);
  CHECK(report.longest_slice < 20ms);
  CHECK(report.elapsed < 3.01s);
  CHECK(job.seen.warnings.empty());

  std::uint64_t longest = multiple;
  CHECK(job.launches().front().ran == multiple);
  for (const auto& range : job.launches()) {
    REQUIRE((range.ran % multiple == 0 || &range == &job.launches().back()));
    REQUIRE(range.ran <= 4 * longest);
    longest = std::max(longest, range.ran);
  }
  const chunked::progress half = job.seen.half_way();
  CHECK(std::abs(half.remaining / (report.elapsed - half.elapsed) - 1) < 0.02);
}

TEST_CASE("a tenfold jump in item cost keeps every range within twice the budget") {
  const unsigned seed = GENERATE(range(0U, 300U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const duration item = 9ms * std::pow(10.0, between(-6, 0));
  const duration fixed = 1ms * std::pow(10.0, between(-3, seed % 3 == 0 ? 1.7 : 0));
  const double count = std::round(1s / item);
  const double jump = count * std::pow(between(0, 1), 3);
  simulated_ranges job(static_cast<std::uint64_t>(count), [&](double begin, double end) {
    const double dear = std::max(0.0, end - std::max(begin, jump));
    return fixed + item * (end - begin + 9 * dear) * between(0.99, 1.01);
  });
  const chunked::report report = job.run();
  CHECK(report.longest_slice <= 200ms);
  if (fixed < 1ms) CHECK(report.slices_over_budget <= 3);
}

TEST_CASE("a jump in cost never passes for a wave, and so brings back no long range") {
  const double factor = GENERATE(100.0, 300.0);
  for (int jump = 100'000; jump < 120'000; jump += 200) {
    simulated_ranges job(125'000, [=](double begin, double end) {
      const double dear = std::max(0.0, end - std::max<double>(begin, jump));
      return 10us + 1us * (end - begin + (factor - 1) * dear);
    });
    job.run();
    const auto& ranges = job.launches();
    std::uint64_t growth = 0;
    for (std::size_t i = 2; i < ranges.size(); ++i) {
      growth = std::max(growth, ranges[i].ran / std::max(ranges[i - 1].ran, ranges[i - 2].ran));
    }
    REQUIRE(growth <= 4);
  }
}

TEST_CASE("a large fixed cost is learned, named, and does not make the job crawl") {
  const duration fixed = GENERATE(duration{10ms}, 14ms, 18ms, 30ms, 60ms, 95ms, 200ms);
  CAPTURE(fixed.count());
  std::mt19937 random(1);
  simulated_ranges job(3'000'000, [&](double begin, double end) {
    return linear(fixed, 1us)(begin, end) * std::uniform_real_distribution(0.99, 1.01)(random);
  });
  const chunked::report report = job.run();
  CHECK(report.slices < 400);
  if (fixed < 80ms) CHECK(report.slices_over_budget == 0);
  CHECK_THAT(job.seen.said(warning_cause::small_budget), ContainsSubstring("however few items"));
}

TEST_CASE("a fixed cost that comes in mid-job is learned too") {
  const duration fixed = GENERATE(duration{17ms}, 18ms, 20ms, 40ms);
  simulated_ranges job(6'000'000, [=](double begin, double end) {
    return linear(begin < 1e6 ? 0ms : fixed, 1us)(begin, end);
  });
  CHECK(job.run().slices < 600);
}

TEST_CASE("one probe that was held up does not leave a job at one item a range") {
  const duration fixed = GENERATE(duration{10ms}, 50ms, 90ms);
  bool probed = false;
  simulated_ranges job(20'000, [&](double begin, double end) {
    return end - begin > 1 && !std::exchange(probed, true) ? 2 * fixed : fixed;
  });
  CHECK(job.run().slices < 120);
}

TEST_CASE("items that run in waves fill a good part of each") {
  const duration wave = GENERATE(duration{1ms}, 12ms, 30ms);
  simulated_ranges job(20'000'000, [=](double begin, double end) {
    return wave * std::ceil((end - begin) / 100'000);
  });
  const chunked::report report = job.run();
  CHECK(report.slices_over_budget == 0);
  CHECK(report.elapsed < 2.5 * 200 * wave);
}

range_cost in_waves(duration wave, double items) {
  return [=](double begin, double end) { return wave * std::ceil((end - begin) / items); };
}

TEST_CASE("ranges grow where shorter ones are no shorter") {
  simulated_ranges job(2048, in_waves(225ms, 100'000), 256);
  CHECK(job.run().slices == 3);
  CHECK_THAT(job.seen.said(warning_cause::long_block), ContainsSubstring("even the shortest"));
}

TEST_CASE("ranges settle near a full wave if that takes much of the budget or more") {
  const duration wave = GENERATE(duration{60ms}, 95ms, 225ms, 450ms);
  const double items = GENERATE(5.0, 132.0, 1000.0, 100'000.0);
  CAPTURE(wave.count(), items);
  simulated_ranges job(static_cast<std::uint64_t>(300 * items), in_waves(wave, items));
  job.set_watchdog(2s);
  const chunked::report report = job.run();
  CHECK(report.elapsed < 1.7 * 300 * wave);
  CHECK(report.longest_slice <= 1s);
}

TEST_CASE("ranges keep the budget again once items get cheap enough") {
  simulated_ranges job(2'000'000, [](double begin, double end) {
    return (begin < 1e6 ? in_waves(225ms, 10'000) : linear(10us, 10us))(begin, end);
  });
  job.run();
  CHECK(job.launches()[job.launches().size() - 2].elapsed < 20ms);
}

TEST_CASE("a slow first range neither warns nor holds the job back") {
  simulated_ranges job(1'000'000, [](double begin, double end) {
    return linear(begin == 0 ? 400ms : 10us, 1us)(begin, end);
  });
  CHECK(job.run().slices < 90);
  CHECK(job.seen.warnings.empty());
}

TEST_CASE("an early range that is slow on the host, as when a kernel loads, does not warn") {
  int ranges = 0;
  const int slow_ranges = GENERATE(1, 2);
  simulated_ranges job(1'000'000, [&](double begin, double end) {
    ++ranges;
    return linear(ranges > 4 && ranges <= 4 + slow_ranges ? 150ms : 10us, 1us)(begin, end);
  });
  job.blocks_host = GENERATE(false, true);
  job.run();
  CHECK(job.seen.warnings.empty() == (job.blocks_host && slow_ranges == 1));
}

TEST_CASE("items over the budget run alone, with none queued behind them, and warn") {
  const std::uint64_t count = GENERATE(1U, 20U, 200U);
  const duration item = GENERATE(duration{150ms}, 1s);
  simulated_ranges job(count, linear(0s, item));
  const bool has_watchdog = GENERATE(false, true);
  if (has_watchdog) job.set_watchdog(2s);
  // Where no watchdog minds, two are tried at once, one time.
  CHECK(job.run().slices >= count - (count > 1 && (item < 1s || !has_watchdog) ? 1 : 0));
  for (const auto& range : job.launches()) REQUIRE(range.queued_behind == 0);
  CHECK_THAT(job.seen.said(warning_cause::long_block), ContainsSubstring("multiple_of"));
}

TEST_CASE("counts and multiples up to 2^64 do not overflow") {
  const std::uint64_t multiple = GENERATE(1UL, 3UL, 1UL << 63, UINT64_MAX);
  simulated_ranges job(UINT64_MAX, linear(0s, 0s), multiple);
  CHECK(job.run().slices < 80);
}

}  // namespace
}  // namespace test
