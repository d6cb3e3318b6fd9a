#include <chunked/detail/sizing/item_bands.hpp>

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

}  // namespace
}  // namespace chunked::detail
