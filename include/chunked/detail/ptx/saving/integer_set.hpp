#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace chunked::detail::ptx {

/// The integers `offset + k * stride` from `low` to `high`. By default, all.
struct integer_set {
  /// A bound of this size means that there is no bound. No offset into a saved variable is near it,
  /// and no product of two numbers up to it overflows.
  static constexpr std::int64_t distant = std::int64_t{1} << 30;

  std::int64_t offset{};
  std::int64_t stride = 1;
  std::int64_t low = -distant;
  std::int64_t high = distant;

  static integer_set of(std::int64_t offset, std::int64_t stride = 0, std::int64_t low = -distant,
                        std::int64_t high = distant) {
    if (offset <= -distant || offset >= distant || stride >= distant) return {};
    if (stride == 0) return {offset, 0, offset, offset};
    return {(offset % stride + stride) % stride, stride, std::clamp(low, -distant, distant - 1),
            std::clamp(high, 1 - distant, distant)};
  }

  [[nodiscard]] bool is_exact() const { return stride == 0; }

  [[nodiscard]] bool is(const integer_set& other) const {
    return offset == other.offset && stride == other.stride && low == other.low &&
           high == other.high;
  }

  [[nodiscard]] integer_set plus(const integer_set& other) const {
    return of(offset + other.offset, std::gcd(stride, other.stride),
              low == -distant || other.low == -distant ? -distant : low + other.low,
              high == distant || other.high == distant ? distant : high + other.high);
  }

  [[nodiscard]] integer_set times(const integer_set& other) const {
    const bool has_sign = low < 0 || other.low < 0;
    return of(
        offset * other.offset,
        std::gcd(std::gcd(stride * other.offset, offset * other.stride), stride * other.stride),
        has_sign ? -distant : low * other.low, has_sign ? distant : high * other.high);
  }

  /// What is known of it once zeros are put before its bits.
  [[nodiscard]] integer_set as_unsigned() const {
    return low >= 0 ? *this : of(offset, is_exact() ? 1 : stride, 0);
  }

  /// What is known of it in so many bytes, with a sign or without. An index does not wrap in four.
  [[nodiscard]] integer_set cut_to(std::int64_t bytes) const {
    return bytes >= 4 || (bytes > 0 && low >= 0 && high < std::int64_t{1} << (8 * bytes - 1))
               ? *this
               : integer_set{};
  }

  /// The union. A bound that would have to move is dropped, so that the analysis of a loop settles
  /// quickly.
  [[nodiscard]] integer_set joined_with(const integer_set& other) const {
    return of(offset, std::gcd(std::gcd(stride, other.stride), offset - other.offset),
              other.low < low ? -distant : low, other.high > high ? distant : high);
  }

  /// Whether `bytes` here may overlap `other_bytes` there.
  [[nodiscard]] bool overlaps(std::int64_t bytes, const integer_set& other,
                              std::int64_t other_bytes) const {
    if (high + bytes <= other.low || other.high + other_bytes <= low) return false;
    const integer_set gap = of(offset - other.offset, std::gcd(stride, other.stride));
    return gap.is_exact() || gap.offset < other_bytes || gap.stride - gap.offset < bytes;
  }
};

}  // namespace chunked::detail::ptx
