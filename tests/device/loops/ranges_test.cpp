#include <chunked/detail/device/loops/ranges.cuh>

#include <catch2/catch_template_test_macros.hpp>

#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

namespace test {
namespace {

using chunked::detail::counted_range;
using chunked::detail::fault;
using chunked::detail::unit_stride;
using std::int64_t;
using std::uint64_t;

template <class First, class Last, class Stride = unit_stride>
using index_t = typename chunked::detail::index_for<First, Last, Stride>::type;

static_assert(std::is_same_v<index_t<int, int>, int>);
static_assert(std::is_same_v<index_t<int, short>, int>);
static_assert(std::is_same_v<index_t<unsigned, int>, unsigned>);
static_assert(std::is_same_v<index_t<unsigned, int, unsigned>, unsigned>);
static_assert(std::is_same_v<index_t<unsigned, int, int>, long long>);
static_assert(std::is_same_v<index_t<unsigned, uint64_t>, uint64_t>);
static_assert(std::is_same_v<index_t<int, unsigned>, long long>);
static_assert(std::is_same_v<index_t<int, int64_t>, int64_t>);
static_assert(std::is_same_v<index_t<int, uint64_t>, long long>);
static_assert(std::is_same_v<index_t<uint64_t, int, int>, uint64_t>);
static_assert(std::is_same_v<index_t<std::uint8_t, int>, int>);

template <class T>
std::vector<T> edge_values() {
  constexpr T least = std::numeric_limits<T>::min();
  constexpr T most = std::numeric_limits<T>::max();
  return {least, T(least + 3), T(-2), 0, 1, 7, T(most / 3), T(most - 4), most};
}

/// Compares the first indices, and the count, with a loop in 128 bits.
template <class First, class Last, class Stride>
bool equals_plain_loop(First first, Last last, Stride stride) {
  using index = index_t<First, Last, Stride>;
  fault mistake = fault::none;
  counted_range<index, true> range(first, last, stride, mistake);
  if (stride == 0) return mistake == fault::zero_stride;
  const __int128_t step = +stride;
  const __int128_t span = (__int128_t{+last} - first) * (step > 0 ? 1 : -1);
  if (span > UINT64_MAX) return mistake == fault::range_too_wide;
  const __int128_t count = span <= 0 ? 0 : (span - 1) / (step > 0 ? step : -step) + 1;
  if (mistake != fault::none || range.left() != count) return false;

  std::vector<index> found;
  for (const unsigned length : {1U, 3U, 8U}) {
    range.run(length, [&](index i) {
      found.push_back(i);
      return false;
    });
  }
  std::vector<index> expected;
  for (int k = 0; k < 12 && k < count; ++k)
    expected.push_back(static_cast<index>(first + k * step));
  return found == expected;
}

template <class First, class Last, class Stride>
void check_edges() {
  for (const First first : edge_values<First>()) {
    for (const Last last : edge_values<Last>()) {
      for (const Stride stride : edge_values<Stride>()) {
        if (!equals_plain_loop(first, last, stride))
          FAIL(+first << ", " << +last << ", " << +stride);
      }
    }
  }
  SUCCEED();
}

template <class First, class... Others>
void check_with_each() {
  const auto with_last = [](auto last) { (check_edges<First, decltype(last), Others>(), ...); };
  (with_last(Others{}), ...);
}

}  // namespace

TEMPLATE_TEST_CASE("a range has the indices of the plain loop at the edges of every type", "",
                   std::int8_t, std::uint16_t, int, unsigned, int64_t, uint64_t) {
  check_with_each<TestType, std::int8_t, int, unsigned, int64_t, uint64_t>();
}

}  // namespace test
