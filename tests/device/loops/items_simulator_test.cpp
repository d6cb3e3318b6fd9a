// Times in this file are simulated, so they are exact and the same on every machine.

#include <device/loops/item_cases.cuh>

#include <cmath>

namespace test {
namespace {

TEST_CASE("for_each holds the budget when its items turn a thousand times dearer") {
  const backend gpu({1, start_order::shuffled, 1});
  const std::uint64_t cliff = GENERATE(9'000U, 50'000U);
  buffer<unsigned> visits(cliff + 20'000);
  const chunked::report report =
      gpu.for_each(cliff + 20'000, quiet(16ms), count_item{visits.data(), {90, cliff, 90'000}});
  CHECK(report.slices > 3);
  CHECK(report.longest_slice <= 16ms);
  CHECK(all_equal(visits.to_vector(), 1));
}

TEST_CASE("the progress of for_each counts every thread's items") {
  const backend gpu({1, start_order::ascending, 1});
  buffer<unsigned> visits(33'000);
  chunked::options options = quiet(2ms);
  // The job rests during the callback, so the counts are those of the update.
  options.duty_cycle = 0.1;
  options.on_progress = [&](const chunked::progress& update) {
    const std::vector<unsigned> now = visits.to_vector();
    CHECK(std::abs(update.fraction * 33'000 -
                   static_cast<double>(std::count(now.begin(), now.end(), 1))) < 0.01);
  };
  const auto uneven = [&](std::uint64_t index) {
    spend(index % 33 == 32 ? 30'000 : 10'000);
    ++visits.data()[index];
  };
  CHECK(gpu.for_each(33'000, options, uneven).slices > 10);
}

}  // namespace
}  // namespace test
