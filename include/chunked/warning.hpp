#pragma once

#include <string>

namespace chunked {

/// What a warning is about. Later releases may add causes.
enum class warning_cause {
  long_block,         ///< A block, item or range kept a slice running past the budget.
  large_grid,         ///< Skipping the blocks without a turn takes over a tenth of the budget.
  small_budget,       ///< The budget is so small that starting slices takes much of the job's time.
  long_iteration,     ///< One iteration of a resumable loop kept a slice running past the budget.
  slow_resume,        ///< Getting a suspended block back into its loop takes much of each slice.
  started_cancelled,  ///< The job's control had been cancelled, and not reset.
  budget_lowered,     ///< The budget was over a quarter of the watchdog's limit.
  checkpoint_damaged,      ///< The job went on from the checkpoint before the newest.
  checkpoint_not_written,  ///< A save failed. The last good checkpoint stays.
  checkpoint_not_removed,  ///< The job has finished, but its checkpoint is still there.
  checkpoint_overlaps,     ///< A participant's file was set aside for another that covers more.
  participant_late,        ///< A shared job has waited long for all participants to call it.
  checkpoint_buffers,      ///< The declared memory may not be what the job writes.
  checkpoint_unused,       ///< One job after another has ended before its first save.
  device_launch,           ///< The kernel launches others, which follow a slice and not the grid.
  still_running,           ///< A slice has not ended after many budgets.
  unbounded_graph,  ///< A job in a captured graph is one launch, or a watchdog may time it as one.
};

/// Something that a job's user should know. The job goes on.
struct warning {
  warning_cause cause{};
  std::string message;  ///< What happened and what to do. Its wording may change in any release.
};

}  // namespace chunked
