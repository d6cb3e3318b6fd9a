#include <chunked/detail/sizing/item_grid.hpp>

#include <catch2/catch_test_macros.hpp>

#include <random>

namespace chunked::detail {
namespace {

TEST_CASE("bands cover any count, and none is empty") {
  std::mt19937_64 random(1);
  for (int turn = 0; turn < 5000; ++turn) {
    const std::uint64_t count = turn < 50 ? UINT64_MAX : (random() >> (random() % 64)) | 1;
    const std::uint64_t resident = 1 + random() % 5000;
    const item_bands cut = cut_into_bands(count, resident, 32U << (random() % 4));
    CAPTURE(count, resident);
    REQUIRE(cut.wave <= resident);
    REQUIRE(cut.blocks % cut.wave == 0);
    const std::uint64_t bands = cut.blocks / cut.wave;
    REQUIRE(bands <= (count == UINT64_MAX ? 1 : 32));
    REQUIRE((count - 1) / cut.band_items == bands - 1);
  }
}

TEST_CASE("there is one band, or so many that the last one's tail is short") {
  constexpr std::uint64_t resident = 792;
  constexpr unsigned threads = 256;
  for (std::uint64_t rounds = 1; rounds < 200'000; ++rounds) {
    const item_bands cut = cut_into_bands(rounds * resident * threads, resident, threads);
    const unsigned bands = cut.blocks / cut.wave;
    if (rounds < 1024 ? bands != 1 : bands < 16) FAIL(rounds << " rounds in " << bands << " bands");
  }
  CHECK(cut_into_bands(2'000'000'000, resident, threads).blocks == 32 * resident);
}

TEST_CASE("the grid of a shared job has room for any claim") {
  std::mt19937_64 random(2);
  for (int turn = 0; turn < 5000; ++turn) {
    const std::uint64_t count = (random() >> (1 + random() % 63)) | 1;
    item_grid grid(count, 1 + random() % 5000, 32U << (random() % 4));
    if (turn % 2 == 0) grid.adopt(cut_into_bands(count, 1 + random() % 5000, 256, 4096));
    grid.make_room_for_claims();
    const std::uint64_t size = 1 + ((random() % count) >> (random() % 32));
    CAPTURE(count, size);
    REQUIRE(grid.lay_over({count - size, count}).blocks <= grid.blocks());
  }
}

}  // namespace
}  // namespace chunked::detail
