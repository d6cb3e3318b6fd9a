#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/job/duty_cycle.hpp>
#include <chunked/detail/job/job_sharer.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/devices.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

// A job's options, and the environment variables that override them.
namespace chunked::detail {

class file_operations;

/// The most of a watchdog's limit that a budget may be. Two slices may be timed as one, and either
/// may overrun.
inline constexpr double watchdog_share = 0.25;

inline duration longest_budget(const watchdog& of_device) {
  return of_device.limit ? *of_device.limit * watchdog_share : (duration::max)();
}

inline bool is_valid_budget(duration budget) {
  return std::isfinite(budget.count()) && budget.count() > 0;
}

inline void check_budget(duration budget, const char* what) {
  if (!is_valid_budget(budget)) {
    throw error(failure::misuse, what + (" is " + to_text(budget)) +
                                     ", but a budget is positive and finite, such as 100 ms.");
  }
}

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

CHUNKED_DETAIL_COLD inline duration parse_budget_ms(const std::string& text) {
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

inline bool is_budget_overridden() { return !environment_variable("CHUNKED_BUDGET_MS").empty(); }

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

/// A job's options, checked and with the environment applied. They outlive this.
struct job_settings {
  explicit job_settings(const options& job_options, job_sharer* self = nullptr)
      : given(&job_options),
        sharer(self),
        budget(resolve_budget(job_options.budget)),
        stress(resolve_stress(job_options.stress)),
        duty(job_options.duty_cycle),
        forgotten_cancels(access::contents(job_options.control)->forgotten_cancels()) {
    if (job_options.checkpoint.path.empty()) return;
    const duration every = job_options.checkpoint.every;
    if (std::isnan(every.count()) || every < duration::zero()) {
      throw error(failure::misuse, "options.checkpoint.every is " + to_text(every) +
                                       ", but it is the time between two saves: 0 or more, such "
                                       "as 60 s.");
    }
    was_cancelled = access::contents(job_options.control)->is_cancelled();
    opens_checkpoint = !was_cancelled;
  }

  const options* given;
  job_sharer* sharer;  ///< Null unless the job is shared.
  duration budget;
  bool stress;
  duty_cycle duty;
  std::uint64_t forgotten_cancels;  ///< The control's count when the job was called.
  /// A job that starts cancelled leaves the path alone, which may hold the job before it.
  bool was_cancelled{};
  bool opens_checkpoint{};
  file_operations* disk{};  ///< Null for the real one.
};

}  // namespace chunked::detail
