#pragma once

#include <chunked/detail/checkpoint/unsaved_jobs.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/detail/text.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

namespace chunked::detail {

/// What a job's checkpoint has found to warn of. It waits here until the job may call the user's
/// code.
struct checkpoint_warnings {
  std::optional<std::string> declaration_problems;
  std::optional<std::string> damage;
  bool is_set_aside{};
  std::optional<std::error_code> write_problem;
  std::optional<std::string> no_more_saves;  ///< Why the job is not saved from now on.
  /// What a restart would find, if a save that the user counts on has not happened.
  std::optional<std::string> last_good;
  bool repeats{};  ///< The user is told of that, however often they have been told before.
  std::optional<std::error_code> removal_problem;
  std::optional<job_series> unsaved_series;

  CHUNKED_DETAIL_COLD void deliver(warning_sink& warnings, const std::filesystem::path& path) {
    if (declaration_problems) {
      warnings.warn(warning_cause::checkpoint_buffers, [&] { return *declaration_problems; });
    }
    if (damage) {
      warnings.warn(warning_cause::checkpoint_damaged, [&] {
        return "the checkpoint " + *damage +
               ", so the job goes on from the one before it. Check the disk.";
      });
    }
    if (is_set_aside) {
      warnings.warn(warning_cause::checkpoint_overlaps, [&] {
        return "the checkpoint " + to_text(path) +
               " covers work that another participant's file covers too, so they are from "
               "different runs. It is set aside, and its work is done again.";
      });
    }
    if (std::exchange(repeats, false)) warnings.allow_again(warning_cause::checkpoint_not_written);
    if (no_more_saves) {
      warnings.warn(warning_cause::checkpoint_not_written, [&] {
        return "the job cannot be saved: " + *no_more_saves + " " + last_good.value_or("");
      });
    }
    if (write_problem) {
      warnings.warn(warning_cause::checkpoint_not_written, [&] {
        return "cannot write the checkpoint " + to_text(path) + ": " + write_problem->message() +
               (last_good ? ", so the cancelled job is not saved. " + *last_good
                          : ". The last good one stays, and the job tries again at each "
                            "interval. Free space on that disk, or check it.");
      });
    }
    if (removal_problem) {
      warnings.warn(warning_cause::checkpoint_not_removed, [&] {
        return "the job has finished, but its checkpoint " + to_text(path) +
               " cannot be removed: " + removal_problem->message() +
               ". Remove it before the next run.";
      });
    }
    if (unsaved_series) {
      warnings.warn(warning_cause::checkpoint_unused, [&] {
        return std::to_string(unsaved_series->jobs) + " jobs in a row, of " +
               to_text(unsaved_series->time) +
               " in all, have each ended before their first save. A checkpoint saves one job and "
               "goes when that ends, so nothing saves a loop of them. Make the loop's steps the "
               "items of one for_each_range, and give the checkpoint to that.";
      });
    }
  }
};

}  // namespace chunked::detail
