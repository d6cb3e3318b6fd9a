#pragma once

#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <vector>

// Formulas for the integers that loops count with. The rewriter works them out for any launch, and
// a job for its own.

namespace chunked::detail::ptx {

struct launch_values {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  void* const* arguments;
  const std::size_t* sizes;
};

/// The values that an integer may have, modulo 2 to the power of its type's width. Each is a
/// multiple of `unit` from `low` to `high`, plus the unknown value of the step `root` if there is
/// one.
struct value_range {
  id root = none;
  std::int64_t low{};
  std::int64_t high{};
  std::int64_t unit = 1;  ///< A power of two.
  /// The value of a step that gives a real number, if that is known.
  double real = std::numeric_limits<double>::quiet_NaN();

  [[nodiscard]] bool is_exact() const { return root == none && low == high; }
  [[nodiscard]] bool is_natural() const { return root == none && low >= 0; }
};

struct value_step {
  enum class kind : std::uint8_t {
    number,
    unknown,   ///< The register `first`, which keeps its value.
    changing,  ///< One that may not.
    argument,  ///< Number `first`, from the byte `number` on.
    // These are along the axis `number`.
    thread_index,
    block_size,
    block_index,
    grid_size,
    // These take the results of the steps `first` and `second`.
    converted,  ///< From this step's type.
    either,
    sum,
    difference,
    product,
    masked,
    quotient,
    remainder,
    shifted_right,
    least,
    most,
    // These give a real number of `bits` bits. The first two take no steps.
    real_number,    ///< Whose bits are `number`.
    real_argument,  ///< As `argument`.
    real_of_integer,
    real_rounded,  ///< To a whole number, if `number` is one of the letters of "zmpn", as in PTX.
    real_sum,
    real_difference,
    real_product,
    real_quotient,
    integer_of_real,
  };

  kind is{};
  id first{};
  id second{};
  std::int64_t number{};
  unsigned bits = 64;
  bool is_signed = true;

  [[nodiscard]] bool takes_steps() const {
    return is >= kind::converted && is != kind::real_number && is != kind::real_argument;
  }
};

inline constexpr std::int64_t largest_value = std::int64_t{1} << 61;

/// Works out the range of each step, from those before it.
class range_evaluator {
 public:
  /// @param launch Null for any launch.
  static void run(const std::vector<value_step>& steps, const launch_values* launch,
                  std::vector<value_range>& ranges) {
    ranges.clear();
    for (const value_step& step : steps) {
      const value_range unknown{static_cast<id>(ranges.size()), 0, 0, largest_value};
      value_range found = step.takes_steps()
                              ? combine(step, ranges[step.first], ranges[step.second], unknown)
                              : leaf(step, launch, unknown);
      if (found.low <= -largest_value || found.high >= largest_value) found = unknown;
      if (found.low == found.high)
        found.unit = found.low != 0 ? found.low & -found.low : largest_value;
      ranges.push_back(found);
    }
  }

 private:
  using kind = value_step::kind;

  /// A larger argument is taken for an address, whose distance from others is all that matters.
  static constexpr std::int64_t largest_argument = std::int64_t{1} << 40;

  static value_range leaf(const value_step& step, const launch_values* launch,
                          const value_range& unknown) {
    if (step.is == kind::number) return {none, step.number, step.number};
    if (step.is == kind::real_number) return from_bits(step.number, step, unknown);
    if (step.is < kind::argument) return unknown;
    if (step.is == kind::argument || step.is == kind::real_argument)
      return launch != nullptr ? argument(step, *launch, unknown) : unknown;
    const bool is_in_block = step.is <= kind::block_size;
    std::int64_t size = is_in_block ? 1024 : INT32_MAX;
    if (launch != nullptr)
      size = (is_in_block ? launch->block : launch->grid)[static_cast<std::size_t>(step.number)];
    // A block's index is the root of many pairs of a start and a bound.
    if (step.is == kind::block_index && launch == nullptr) return unknown;
    if (step.is == kind::thread_index || step.is == kind::block_index) return {none, 0, size - 1};
    return {none, launch != nullptr ? size : 1, size};
  }

  static value_range argument(const value_step& step, const launch_values& launch,
                              const value_range& unknown) {
    const auto offset = static_cast<std::size_t>(step.number);
    if (offset + step.bits / 8 > launch.sizes[step.first]) return unknown;
    std::int64_t value = 0;
    std::memcpy(&value, static_cast<const std::byte*>(launch.arguments[step.first]) + offset,
                step.bits / 8);
    if (step.is == kind::real_argument) return from_bits(value, step, unknown);
    if (step.bits == 32) value = static_cast<std::int32_t>(value);
    return value > -largest_argument && value < largest_argument ? value_range{none, value, value}
                                                                 : unknown;
  }

  static value_range from_bits(std::int64_t bits, const value_step& step, value_range made) {
    float single = 0;
    std::memcpy(&single, &bits, sizeof single);
    std::memcpy(&made.real, &bits, sizeof made.real);
    if (step.bits == 32) made.real = single;
    return made;
  }

  static double real_result(const value_step& step, const value_range& a, const value_range& b) {
    switch (step.is) {
      case kind::real_of_integer:
        return a.is_exact() ? static_cast<double>(a.low) : value_range{}.real;
      case kind::real_sum:
      case kind::real_difference: {
        const double sum = step.is == kind::real_sum ? a.real + b.real : a.real - b.real;
        // What is left when two nearly cancel depends on whether the device fuses a product.
        return std::abs(sum) * 1024 >= std::abs(a.real) ? sum : value_range{}.real;
      }
      case kind::real_product:
        return a.real * b.real;
      case kind::real_quotient:
        return b.real != 0 ? a.real / b.real : value_range{}.real;
      default:
        if (step.number == 'z') return std::trunc(a.real);
        if (step.number == 'm') return std::floor(a.real);
        if (step.number == 'p') return std::ceil(a.real);
        return step.number == 'n' ? std::nearbyint(a.real) : a.real;
    }
  }

  static value_range combine_reals(const value_step& step, const value_range& a,
                                   const value_range& b, value_range made) {
    if (step.is != kind::integer_of_real) {
      const double exact = real_result(step, a, b);
      made.real = step.bits == 32 ? static_cast<float>(exact) : exact;
    } else if (a.real >= 0 && a.real <= INT32_MAX) {
      made = {none, static_cast<std::int64_t>(a.real), static_cast<std::int64_t>(a.real)};
    }
    return made;
  }

  /// As the step's type reads it. It has a root only if nothing is known of a value of 64 bits.
  static value_range as_type(value_range value, const value_step& step,
                             const value_range& unknown) {
    if (step.bits == 64)
      return value.root == none && (step.is_signed || value.low >= 0) ? value : unknown;
    const std::int64_t size = std::int64_t{1} << step.bits;
    const std::int64_t least = step.is_signed ? -size / 2 : 0;
    const std::int64_t turns = (value.low - least) & -size;
    value.low -= turns;
    value.high -= turns;
    value.unit = (std::min)(value.unit, size);
    return value.root == none && value.high < least + size
               ? value
               : value_range{none, least, least + size - 1};
  }

  static value_range combine(const value_step& step, const value_range& a, const value_range& b,
                             const value_range& unknown) {
    if (step.is >= kind::real_number) return combine_reals(step, a, b, unknown);
    const std::int64_t unit = (std::min)(a.unit, b.unit);
    switch (step.is) {
      case kind::converted:
        return a.root != none && step.bits >= 32 ? a : as_type(a, step, unknown);
      case kind::either:
        return a.root != b.root ? unknown
                                : value_range{a.root, (std::min)(a.low, b.low),
                                              (std::max)(a.high, b.high), unit};
      case kind::sum:
        if (a.root != none && b.root != none) return unknown;
        return {(std::min)(a.root, b.root), a.low + b.low, a.high + b.high, unit};
      case kind::difference:
        return b.root != none ? unknown : value_range{a.root, a.low - b.high, a.high - b.low, unit};
      case kind::product:
        return product(a, b, unknown);
      case kind::masked:
        return masked(a, b, unknown);
      default:
        return ordered(step.is, as_type(a, step, unknown), as_type(b, step, unknown), unknown);
    }
  }

  static value_range product(const value_range& a, const value_range& b,
                             const value_range& unknown) {
    const auto size = [](const value_range& one) {
      return (std::max)({-one.low, one.high, std::int64_t{1}});
    };
    if (a.root != none || b.root != none || size(a) >= largest_value / size(b)) return unknown;
    const std::initializer_list<std::int64_t> corners{a.low * b.low, a.low * b.high, a.high * b.low,
                                                      a.high * b.high};
    return {none, (std::min)(corners), (std::max)(corners),
            a.unit < largest_value / b.unit ? a.unit * b.unit : 1};
  }

  static value_range masked(const value_range& a, const value_range& b,
                            const value_range& unknown) {
    if (a.is_exact() && b.is_exact()) return {none, a.low & b.low, a.low & b.low};
    if (!a.is_natural() && !b.is_natural()) return unknown;
    const auto most = [](const value_range& one) {
      return one.is_natural() ? one.high : largest_value;
    };
    const auto unit = [](const value_range& one) { return one.root == none ? one.unit : 1; };
    return {none, 0, (std::min)(most(a), most(b)), (std::max)(unit(a), unit(b))};
  }

  /// The operations whose results depend on whether their type has a sign.
  static value_range ordered(kind is, const value_range& a, const value_range& b,
                             const value_range& unknown) {
    if (a.root != none || b.root != none) return unknown;
    if (is == kind::least) return {none, (std::min)(a.low, b.low), (std::min)(a.high, b.high)};
    if (is == kind::most) return {none, (std::max)(a.low, b.low), (std::max)(a.high, b.high)};
    if (is == kind::shifted_right) {
      return b.is_exact() && b.low >= 0 && b.low < 64
                 ? value_range{none, a.low >> b.low, a.high >> b.low}
                 : unknown;
    }
    if (b.low < 1) return unknown;
    if (is == kind::remainder) return {none, a.low < 0 ? 1 - b.high : 0, b.high - 1};
    return a.low < 0 ? unknown : value_range{none, a.low / b.high, a.high / b.low};
  }
};

}  // namespace chunked::detail::ptx
