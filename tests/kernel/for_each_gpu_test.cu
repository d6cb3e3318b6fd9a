#include <device/loops/item_cases.cuh>
#include <support/stream.hpp>

namespace test {

namespace {

struct lambdas {
  static void fill(const chunked::items& indices, std::uint64_t* out) {
    chunked::for_each(indices, [=] __device__(auto index) { out[index] = 3 * index; });
  }

  static chunked::report stop_at(std::uint64_t wanted) {
    return chunked::for_each(UINT64_MAX,
                             [=] __device__(std::uint64_t index, chunked::loop_break stop) {
                               if (index == wanted) return stop();
                             });
  }

  /// Sets a bit for each index, and counts those that were set before.
  static chunked::report mark(std::uint64_t count, unsigned* bits, unsigned* repeats) {
    return chunked::for_each(count, quiet(4ms), [=] __device__(std::uint64_t index) {
      const unsigned bit = 1U << (index % 32);
      if ((atomicOr(&bits[index / 32], bit) & bit) != 0) *repeats = 1;
    });
  }
};

TEST_CASE("for_each runs a lambda on the given stream, and a lambda may stop it") {
  require_gpu();
  const stream own;
  const buffer<std::uint64_t> out(100'000);
  lambdas::fill({100'000, own.get()}, out.data());
  std::uint64_t index = 0;
  const std::vector<std::uint64_t> values = out.to_vector();
  CHECK(
      std::all_of(values.begin(), values.end(), [&](auto value) { return value == 3 * index++; }));
  CHECK(lambdas::stop_at(5'000'000).outcome == chunked::outcome::stopped_early);
}

TEST_CASE("for_each visits each of 2^33 indices once", "[huge]") {
  require_gpu();
  constexpr std::uint64_t count = std::uint64_t{1} << 33;
  const buffer<unsigned> bits(count / 32 + 1);
  const buffer<unsigned> repeats(1);
  CHECK(lambdas::mark(count, bits.data(), repeats.data()).slices > 1);
  CHECK(repeats.to_vector()[0] == 0);
  std::vector<unsigned> words = bits.to_vector();
  CHECK(words.back() == 0);
  words.pop_back();
  CHECK(all_equal(words, ~0U));
}

TEST_CASE("an item of for_each that is longer than the budget warns of the item") {
  require_gpu();
  const buffer<unsigned> visits(1);
  observer seen;
  chunked::for_each(1, seen.options(1ms), count_item{visits.data(), {5'000'000}});
  REQUIRE(seen.warnings.size() == 1);
  CHECK_THAT(seen.said(chunked::warning_cause::long_block), ContainsSubstring("each item"));
}

}  // namespace
}  // namespace test
