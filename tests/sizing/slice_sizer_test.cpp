#include <chunked/detail/sizing/slice_sizer.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <random>

namespace chunked::detail {
namespace {

using namespace std::chrono_literals;

constexpr job_geometry compact_job{1'000'000'000, 1000, 1U << 25, false, duration{0.7e-9}};
constexpr job_geometry whole_job{10'000'000, 1000, 1U << 25, true, duration{0.7e-9}};

/// Shows the sizer one slice of the compact job, in which blocks of `block_time` moved in step.
void observe_waves(slice_sizer& sizer, duration block_time, const loop_measurement& loops = {}) {
  const slice_plan plan = sizer.plan();
  const double waves = std::min(std::ceil(plan.deadline / block_time),
                                std::ceil(static_cast<double>(plan.window) / 1000));
  const std::uint64_t ran = std::min(plan.window, static_cast<std::uint64_t>(waves) * 1000);
  const duration refusing = 1.4ns * static_cast<double>(plan.window - ran);
  slice_measurement measured{block_time * waves + refusing, ran, plan.window - ran};
  measured.loops = loops;
  if (ran == plan.window) measured.window_time = block_time * (waves - 1);
  sizer.observe(plan, measured);
}

TEST_CASE("the first slice aims low") {
  const slice_plan plan = slice_sizer(compact_job, 100ms).plan();
  CHECK(plan.deadline <= 34ms);
  CHECK(plan.deadline >= 25ms);
  CHECK(plan.window >= compact_job.resident);
}

TEST_CASE("the window follows the measured cost of a block") {
  slice_sizer sizer(compact_job, 100ms);
  for (const duration block_time : {duration{1ms}, duration{50us}, duration{5ms}}) {
    for (int slice = 0; slice < 2; ++slice) observe_waves(sizer, block_time);
    const slice_plan plan = sizer.plan();
    const double fits = plan.deadline / block_time * 1000;
    CHECK(plan.deadline > 80ms);
    // The last wave starts just before the deadline.
    CHECK(static_cast<double>(plan.window) >= fits * 0.99);
    CHECK(static_cast<double>(plan.window) <= fits + 1000);
  }
}

TEST_CASE("blocks without loops get whole waves that all start before the deadline") {
  for (const duration block_time : {duration{50us}, duration{700us}, duration{9ms}}) {
    slice_sizer sizer(compact_job, 100ms);
    observe_waves(sizer, block_time);
    for (int slice = 1; slice < 6; ++slice) {
      const slice_plan plan = sizer.plan();
      const double waves = static_cast<double>(plan.window) / 1000;
      CHECK(plan.window % compact_job.resident == 0);
      CHECK((waves - 1) * block_time < plan.deadline);
      CHECK(waves * block_time > plan.deadline * (slice == 1 ? 0.7 : 0.98));
      observe_waves(sizer, block_time);
    }
  }
}

TEST_CASE("blocks with loops get a window that lasts until the deadline") {
  slice_sizer sizer(compact_job, 100ms);
  for (const duration block_time : {duration{1ms}, duration{50us}, duration{5ms}}) {
    for (int slice = 0; slice < 2; ++slice) observe_waves(sizer, block_time, {true});
    const slice_plan plan = sizer.plan();
    const double fits = plan.deadline / block_time * 1000;
    CHECK(plan.deadline > 80ms);
    CHECK(static_cast<double>(plan.window) >= fits);
    CHECK(static_cast<double>(plan.window) <= fits * 1.6);
  }
}

TEST_CASE("a second wave that the deadline keeps cutting is seldom tried") {
  slice_sizer sizer(compact_job, 2ms);
  int cut = 0;
  for (int slice = 0; slice < 200; ++slice) {
    const slice_plan plan = sizer.plan();
    // As a GPU does with blocks of 0.95 ms: some end early, and the others make up for it.
    if (plan.window == 1000) {
      sizer.observe(plan, {950us, 1000});
    } else {
      sizer.observe(plan, {1580us, 1600, plan.window - 1600});
      ++cut;
    }
  }
  CHECK(cut > 1);
  CHECK(cut <= 10);
}

TEST_CASE("a job of one wave a slice speeds up when its blocks become short") {
  slice_sizer sizer(compact_job, 100ms);
  for (int slice = 0; slice < 3; ++slice) observe_waves(sizer, 70ms);
  CHECK(sizer.plan().window == 1000);
  observe_waves(sizer, 1ms);
  CHECK(sizer.plan().window > 10'000);
}

TEST_CASE("the deadline leaves room for a long block wherever the last one fell") {
  for (int percent = 11; percent <= 85; ++percent) {
    slice_sizer sizer(compact_job, 100ms);
    observe_waves(sizer, percent * 1ms);
    CHECK(sizer.plan().deadline + percent * 1ms <= 100ms);
  }
}

TEST_CASE("a long tail is forgotten once blocks are short again") {
  slice_sizer sizer(compact_job, 100ms);
  observe_waves(sizer, 10s);
  CHECK(sizer.plan().deadline < 15ms);
  for (int slice = 0; slice < 25; ++slice) observe_waves(sizer, 1ms);
  CHECK(sizer.plan().deadline > 85ms);
}

TEST_CASE("the budget is raised to twice the skipping and no further") {
  CHECK(slice_sizer(whole_job, 100ms).budget() == 100ms);
  CHECK(slice_sizer(compact_job, 1ms).budget() == 1ms);
  const slice_sizer sizer(whole_job, 2ms);
  CHECK(std::abs(sizer.skipping() / 7ms - 1) < 1e-9);
  CHECK(sizer.budget() == 2 * sizer.skipping());
}

TEST_CASE("a measured skip cost replaces the guess and ignores slower samples") {
  slice_sizer sizer(whole_job, 100ms);
  sizer.observe({100'000, 50ms}, {90ms, 100'000, 0, 1'000'000, 2ms});
  CHECK(std::abs(sizer.skipping() / 20ms - 1) < 1e-9);
  sizer.observe({100'000, 50ms}, {90ms, 100'000, 0, 1'000'000, 9ms});
  CHECK(std::abs(sizer.skipping() / 20ms - 1) < 1e-9);
}

TEST_CASE("a skip sample that other work delayed does not raise the budget") {
  slice_sizer sizer(whole_job, 100ms);
  sizer.observe({100'000, 30ms}, {38ms, 50'000, 50'000});
  sizer.observe({100'000, 50ms}, {90ms, 50'000, 50'000, 50'000, 30ms});
  CHECK(sizer.budget() == 100ms);
}

TEST_CASE("every plan is usable whatever was measured") {
  std::mt19937_64 random(1);
  const auto magnitude = [&](double low, double high) {
    return std::pow(10.0, std::uniform_real_distribution(low, high)(random));
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const job_geometry job{static_cast<std::uint64_t>(magnitude(0, 18.9)),
                           static_cast<std::uint64_t>(magnitude(0, 4)), 1U << 25, trial % 2 == 0,
                           duration{trial % 5 == 0 ? 0 : magnitude(-10, -7)}};
    slice_sizer sizer(job, trial % 7 == 0 ? duration::max() : duration{magnitude(-12, 9)});
    for (int slice = 0; slice < 6; ++slice) {
      const slice_plan plan = sizer.plan();
      CAPTURE(trial, slice);
      REQUIRE(plan.window >= std::min(job.blocks, job.resident));
      REQUIRE(plan.window <= std::min(job.blocks, job.max_window));
      REQUIRE(plan.deadline > 0s);
      REQUIRE(plan.deadline <= std::max(sizer.budget(), duration{20us}));
      // A count of nanoseconds must not overflow when the device adds the time of day to it.
      REQUIRE(plan.deadline.count() * 1e9 < 9e18);
      const std::uint64_t ran = random() % (plan.window + 1);
      sizer.observe(plan, {duration{slice == 3 ? 0 : magnitude(-9, 3)}, ran, plan.window - ran,
                           random() % job.blocks, duration{magnitude(-9, 0)}});
    }
  }
}

}  // namespace
}  // namespace chunked::detail
