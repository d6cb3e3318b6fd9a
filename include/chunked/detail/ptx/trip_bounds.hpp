#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/value_ranges.hpp>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

// The most trips that a loop makes. A wrong bound could only make a launch longer.

// Formulas for the most trips that a loop makes. They only decide which loops go without a poll, so
// a wrong bound could make a launch longer, but could not change a result.
namespace chunked::detail::ptx {

inline constexpr std::uint64_t unbounded = ~std::uint64_t{0};

/// How a loop's index moves, and when the loop goes on.
struct loop_test {
  enum class motion : std::uint8_t { rises, falls, doubles, halves };

  motion moves{};
  std::string_view relation{};  ///< "ne", "lt" or "le" for one that grows, and else "gt" or "ge".
  bool is_signed{};
  bool is_wide{};  ///< 64 bits, and not 32.
  bool lags{};     ///< It tests the index as it was before its step.
  /// The index changes its width on the way. That does nothing to the numbers from 0 to INT32_MAX.
  bool converts{};
};

struct trip_formula {
  loop_test test{};
  /// Steps. `start` is `none` if the loop has no formula.
  id start = none;
  id bound{};
  id stride{};

  /// Whether ptxas too can tell the exact number.
  [[nodiscard]] bool is_constant(const std::vector<value_range>& ranges) const {
    return start != none && ranges[start].root == ranges[bound].root &&
           ranges[start].low == ranges[start].high && ranges[bound].low == ranges[bound].high;
  }

  [[nodiscard]] std::uint64_t most_trips(const std::vector<value_step>& steps,
                                         const std::vector<value_range>& ranges) const {
    if (start == none) return unbounded;
    const value_range& from = ranges[start];
    const value_range& to = ranges[bound];
    if (test.moves >= loop_test::motion::doubles)
      return test.converts ? unbounded : most_shifts(from, to);
    if (test.converts && (from.root != none || may_wrap(from, to, ranges[stride].high)))
      return unbounded;
    // A root that is written again may have one value in the start and another in the bound.
    if (from.root != to.root ||
        (from.root != none && steps[from.root].is == value_step::kind::changing))
      return unbounded;
    return most_steps(from, to, ranges[stride]);
  }

 private:
  [[nodiscard]] std::int64_t largest() const {
    if (test.converts) return INT32_MAX;
    if (test.is_wide) return largest_value;
    return test.is_signed ? INT32_MAX : UINT32_MAX;
  }

  [[nodiscard]] std::uint64_t most_steps(const value_range& from, const value_range& to,
                                         const value_range& by) const {
    const bool rises = test.moves == loop_test::motion::rises;
    const std::int64_t farthest = rises ? to.high - from.low : from.high - to.low;
    const std::int64_t nearest = rises ? to.low - from.high : from.low - to.high;
    // A start beyond its bound may be before it if either has wrapped.
    if (by.root != none || by.low < 1 || by.high > INT32_MAX || (from.root != none && nearest < 0))
      return unbounded;
    const bool meets_bound =
        farthest == nearest ? nearest % by.low == 0 : (std::min)(from.unit, to.unit) % by.low == 0;
    const bool may_miss = nearest < 0 || farthest == 0 || !by.is_exact() || !meets_bound;
    if (test.relation == "ne" ? may_miss : from.root == none && may_wrap(from, to, by.high))
      return unbounded;
    return static_cast<std::uint64_t>((std::max<std::int64_t>)(farthest, 0) / by.low +
                                      (test.lags ? 2 : 1));
  }

  /// Whether the index may step past the end of its type while it is compared with the bound.
  [[nodiscard]] bool may_wrap(const value_range& from, const value_range& to,
                              std::int64_t by) const {
    const std::int64_t least = test.is_signed && !test.converts ? -largest() - 1 : 0;
    if ((std::min)(from.low, to.low) < least || (std::max)(from.high, to.high) > largest())
      return true;
    const std::int64_t strictness = is_among(test.relation, "lt gt") ? 1 : 0;
    // A compiler guards a loop whose start may be its bound, so only the farthest start counts.
    return test.moves == loop_test::motion::rises
               ? (std::max)(from.low, to.high - strictness) + by > largest()
               : (std::min)(from.high, to.low + strictness) - by < least;
  }

  /// An index that halves ends at 0, or at -1. One that doubles must pass its bound before that.
  [[nodiscard]] std::uint64_t most_shifts(const value_range& from, const value_range& to) const {
    if (!to.is_natural() || to.high > largest() / 2) return unbounded;
    std::int64_t reach = to.high;
    if (test.moves == loop_test::motion::halves) {
      if (test.relation == "ne" ? to.high != 0 : test.relation == "ge" && to.low == 0)
        return unbounded;
      if (!from.is_natural()) return test.is_wide ? 65 : 33;
      reach = from.high;
    } else if (test.relation == "ne" || from.root != none || from.low < 1 ||
               from.high > largest() / 2) {
      return unbounded;
    }
    std::uint64_t trips = 2;
    for (; reach > 0; reach /= 2) ++trips;
    return trips;
  }
};

/// The loops that a rewrite has taken for short because of one launch's shape and arguments.
struct trip_assumptions {
  struct limit {
    trip_formula trips;
    std::uint64_t most;
  };

  std::vector<value_step> steps;
  std::vector<limit> limits;

  /// @param ranges Room to work in.
  [[nodiscard]] bool hold_for(const launch_values& launch, std::vector<value_range>& ranges) const {
    if (limits.empty()) return true;
    range_evaluator::run(steps, &launch, ranges);
    bool hold = true;
    for (const limit& one : limits) hold = hold && one.trips.most_trips(steps, ranges) <= one.most;
    return hold;
  }
};

}  // namespace chunked::detail::ptx
