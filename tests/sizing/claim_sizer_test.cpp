#include <chunked/detail/sizing/claim_sizer.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <random>
#include <vector>

namespace {

using namespace std::chrono_literals;
using chunked::detail::claim_situation;
using chunked::detail::claim_sizer;

TEST_CASE("first claims follow one another, and nobody is left out while there is work") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::uint64_t> lanes(1 + random() % 9);
    const std::uint64_t multiple = round % 3 == 0 ? 1 + random() % 100 : 1;
    for (std::uint64_t& one : lanes) one = 1 + (random() >> (45 + random() % 19));
    const std::uint64_t units = random() >> (1 + random() % 63);
    CAPTURE(units, lanes, multiple);
    std::uint64_t next = 0;
    for (std::size_t own = 0; own < lanes.size(); ++own) {
      const claim_sizer sizer(units, lanes, own, multiple);
      REQUIRE(sizer.first_begin() == next);
      next = sizer.first_end();
      REQUIRE((next > sizer.first_begin()) == (units > own * multiple));
      REQUIRE((next % multiple == 0 || next == units));
      if (own + 1 == lanes.size()) REQUIRE(sizer.preassigned() == next);
    }
    REQUIRE(next <= units);
  }
}

TEST_CASE("a grid that would not fill the devices is dealt whole, by their sizes") {
  const std::vector<std::uint64_t> lanes{1000, 3000};
  CHECK(claim_sizer(402, lanes, 0, 1).first_end() == 101);
  CHECK(claim_sizer(402, lanes, 1, 1).first_end() == 402);
}

TEST_CASE("a search of endless indices is shared out from its beginning") {
  CHECK(claim_sizer(INT64_MAX, {100, 100}, 1, 1).preassigned() < 1'000'000);
}

claim_situation half_way() {
  claim_situation now;
  now.unclaimed = now.unfinished = 50'000;
  now.age = 10s;
  return now;
}

TEST_CASE("claims are whole waves that grow with the pace and shrink toward the end") {
  const auto claim = [](double pace, double left, int earlier = 2) {
    claim_sizer sizer(1'000'000, {10, 10}, 0, 1);
    sizer.observe(pace, 1s);
    claim_situation now = half_way();
    now.unclaimed = now.unfinished = left;
    now.others_pace = 100'000;
    for (; earlier > 0; --earlier) sizer.claim(now);
    return sizer.claim(now);
  };
  // Four times the first claim.
  CHECK(claim(100'000, 50'000, 0) == 1920);
  CHECK(claim(100'000, 50'000) == 8330);
  CHECK(claim(10'000, 50'000) == 1510);
  CHECK(claim(10'000, 20'000) == 600);
  CHECK(claim(10'000, 7) == 7);
}

TEST_CASE("a participant that holds its due claims nothing, and an idle one always something") {
  claim_sizer sizer(100'000, {10, 10}, 0, 1);
  sizer.observe(1, 1s);
  claim_situation now = half_way();
  now.others_pace = 1e9;
  now.staleness = 1s;
  now.held = 5;
  CHECK(sizer.claim(now) == 0);
  now.held = 0;
  CHECK(sizer.claim(now) == 1);
}

TEST_CASE("lanes that stand idle beside one long block are filled") {
  claim_sizer sizer(100'000, {1000, 1000}, 0, 1);
  sizer.observe(1e-3, 1s);
  claim_situation now = half_way();
  now.others_pace = 1e6;
  now.held = 0.9;
  now.free_lanes = 999;
  CHECK(sizer.claim(now) == 999);
}

}  // namespace
