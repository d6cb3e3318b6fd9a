#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/checkpoint/participant_folder.hpp>
#include <chunked/detail/checkpoint/resolve_path.hpp>
#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/detail/run/duty_cycle.hpp>
#include <chunked/detail/run/environment.hpp>
#include <chunked/detail/sharing/participant.hpp>
#include <chunked/duration.hpp>
#include <chunked/options.hpp>

#include <cmath>
#include <filesystem>

namespace chunked::detail {

/// For a call without options. New ones would allocate a control, which nobody could reach. They
/// are never destroyed, so that a job may run from the destructor of a static object.
inline const options& default_options() {
  static const auto* const defaults = new options;
  return *defaults;
}

/// A job's options, checked and with the environment applied. They outlive this.
struct job_settings {
  explicit job_settings(const options& job_options, participant* self = nullptr)
      : given(&job_options),
        sharer(self),
        budget(resolve_budget(job_options.budget)),
        stress(resolve_stress(job_options.stress)),
        duty(job_options.duty_cycle) {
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

  /// The file that a restart reads. Needs a checkpoint path.
  [[nodiscard]] std::filesystem::path checkpoint_file() const {
    std::filesystem::path path = resolve_path(given->checkpoint.path);
    return sharer != nullptr ? participant_folder::file_in(path, sharer->index()) : path;
  }

  const options* given;
  participant* sharer;  ///< Null unless the job is shared.
  duration budget;
  bool stress;
  duty_cycle duty;
  /// A job that starts cancelled leaves the path alone, which may hold the job before it.
  bool was_cancelled{};
  bool opens_checkpoint{};
  file_operations* disk = &file_operations::native();
};

}  // namespace chunked::detail
