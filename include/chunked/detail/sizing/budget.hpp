#pragma once

#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <cmath>
#include <string>

namespace chunked::detail {

/// The most of a watchdog's limit that a budget may be. Two slices may be timed as one, and either
/// may overrun.
inline constexpr double watchdog_share = 0.25;

inline bool is_valid_budget(duration budget) {
  return std::isfinite(budget.count()) && budget.count() > 0;
}

inline void check_budget(duration budget, const char* what) {
  if (!is_valid_budget(budget)) {
    throw error(failure::misuse, what + (" is " + to_text(budget)) +
                                     ", but a budget is positive and finite, such as 100 ms.");
  }
}

}  // namespace chunked::detail
