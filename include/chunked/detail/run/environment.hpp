#pragma once

#include <chunked/detail/sizing/budget.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <charconv>
#include <cstdlib>
#include <string>

// The environment variables that override a job's options.

namespace chunked::detail {

/// Empty if it is not set.
inline std::string environment_variable(const char* name) {
#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4996)  // New Visual Studio projects make this deprecation an error.
#endif
  const char* const text = std::getenv(name);
#ifdef _MSC_VER
#pragma warning(pop)
#endif
  return text != nullptr ? text : "";
}

inline duration parse_budget_ms(const std::string& text) {
  double milliseconds = 0;
  const char* const last = text.data() + text.size();
  const char* const end = std::from_chars(text.data(), last, milliseconds).ptr;
  const duration budget{milliseconds / 1e3};
  if (end != last || !is_valid_budget(budget)) {
    throw error(failure::misuse, "CHUNKED_BUDGET_MS is \"" + text +
                                     "\", but a budget is a positive, finite number of "
                                     "milliseconds, such as 16 or 0.5. Correct it or unset it.");
  }
  return budget;
}

/// The budget that a job runs with: the environment's if it has one, else the program's.
inline duration resolve_budget(duration requested) {
  check_budget(requested, "options.budget");
  const std::string text = environment_variable("CHUNKED_BUDGET_MS");
  return text.empty() ? requested : parse_budget_ms(text);
}

/// Whether a job runs under stress. The environment can turn it on, but not off.
inline bool resolve_stress(bool requested) {
  const std::string text = environment_variable("CHUNKED_STRESS");
  if (!text.empty() && text != "0" && text != "1") {
    throw error(failure::misuse,
                "CHUNKED_STRESS is \"" + text + "\", but must be 1 or 0. Correct it or unset it.");
  }
  return requested || text == "1";
}

}  // namespace chunked::detail
