#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scoped_variable.hpp>

#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>

#include <atomic>
#include <set>

namespace test {
namespace {

using chunked::detail::resolve_stress;
using chunked::detail::stress_for;

TEST_CASE("CHUNKED_STRESS turns stress on but not off") {
  for (const char* const off : {"", "0"}) {
    const scoped_variable variable("CHUNKED_STRESS", off);
    CHECK(!resolve_stress(false));
    CHECK(resolve_stress(true));
  }
  const scoped_variable variable("CHUNKED_STRESS", "1");
  CHECK(resolve_stress(false));
}

TEST_CASE("a CHUNKED_STRESS that is neither 0 nor 1 is refused before any work") {
  const scoped_variable variable("CHUNKED_STRESS", "yes");
  check_misuse("CHUNKED_STRESS is \"yes\"",
               [] { chunked::for_each_cpu(1, [](std::uint64_t) { FAIL_CHECK("an item ran"); }); });
}

TEST_CASE("stress starts with single iterations, varies them, and ends") {
  std::set<std::uint32_t> lengths;
  for (std::uint64_t slice = 0; slice < 40; ++slice) {
    const auto plan = stress_for(slice).value_or(chunked::detail::stress_plan{});
    CHECK(plan.seed != 0);
    CHECK((slice < 16 ? plan.last_strip == 1 : plan.last_strip >= 1));
    lengths.insert(plan.last_strip);
  }
  CHECK(lengths.size() > 20);
  CHECK(!stress_for(40));
}

TEST_CASE("stress slices a short CPU job") {
  std::atomic<std::uint64_t> sum{};
  CHECK(chunked::for_each_cpu(100, stressed(), [&](std::uint64_t i) { sum += i + 1; }).slices > 5);
  CHECK(sum == 5050);
}

}  // namespace
}  // namespace test
