#pragma once

#include <chunked/detail/console/status_line.hpp>
#include <chunked/options.hpp>
#include <chunked/warning.hpp>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail {

/// Delivers the warnings of one job, each cause once.
class warning_sink {
 public:
  warning_sink(const options& job_options, const void* identity)
      : options_(&job_options), identity_(identity) {}

  /// Calls `message` only for a cause that is new to the job.
  template <class Message>
  void warn(warning_cause cause, const Message& message) {
    if (!options_->on_warning) return print(cause, message);
    if (is_new_to_job(cause)) options_->on_warning(warning{cause, message()});
  }

  /// The same, but always to stderr, for a time at which the user's code must not run.
  template <class Message>
  void print(warning_cause cause, const Message& message) {
    const bool repeats = is_printed_every_time(cause) && !options_->on_warning;
    if (is_new_to_job(cause) && (repeats || is_new_to_process(cause))) {
      status_line::of_process().print(std::string("chunked: warning: ") + message());
    }
  }

  [[nodiscard]] bool has_given(warning_cause cause) const { return (seen_ & bit_for(cause)) != 0; }

  void allow_again(warning_cause cause) { seen_ &= ~bit_for(cause); }

 private:
  static std::uint32_t bit_for(warning_cause cause) { return 1U << static_cast<unsigned>(cause); }

  bool is_new_to_job(warning_cause cause) {
    return (std::exchange(seen_, seen_ | bit_for(cause)) & bit_for(cause)) == 0;
  }

  static bool is_printed_every_time(warning_cause cause) {
    return cause == warning_cause::checkpoint_damaged ||
           cause == warning_cause::checkpoint_not_written ||
           cause == warning_cause::checkpoint_not_removed ||
           cause == warning_cause::checkpoint_overlaps || cause == warning_cause::still_running;
  }

  [[nodiscard]] bool is_new_to_process(warning_cause cause) const {
    struct printed_warnings {
      std::mutex mutex;
      std::vector<std::pair<const void*, warning_cause>> keys;
    };
    // Never destroyed, so that a job may run from the destructor of a static object.
    static auto* const printed = new printed_warnings;
    const std::scoped_lock lock(printed->mutex);
    auto& keys = printed->keys;
    if (std::find(keys.begin(), keys.end(), std::pair(identity_, cause)) != keys.end())
      return false;
    keys.emplace_back(identity_, cause);
    return true;
  }

  const options* options_;
  const void* identity_;
  std::uint32_t seen_{};
};

}  // namespace chunked::detail
