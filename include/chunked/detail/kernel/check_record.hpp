#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/error.hpp>

#include <string>

namespace chunked::detail {

inline constexpr const char* entry_rule =
    ", so its results cannot be trusted. Call slice.enter() once, as the kernel's first statement, "
    "in every thread.";

CHUNKED_DETAIL_COLD inline std::string explain(fault what, word detail, const slice_view& view) {
  const std::string number = std::to_string(detail);
  const std::string block = "block " + number;
  const std::string same_path =
      " The code before the loop runs again on each resume and must take the same path: do not "
      "return or branch on slice.resumed(), or on memory that the job changes. Give a thread with "
      "nothing to do an empty range instead.";
  switch (what) {
    case fault::entered_twice:
      return "the kernel called enter() twice in " + block + entry_rule;
    case fault::never_entered:
      return "the kernel never called enter()" + std::string(entry_rule);
    case fault::start_without_enter:
      return "the first thread of " + block + " did not call enter()" + entry_rule;
    case fault::resume_without_enter:
      return block + " did not call enter() when it resumed" + entry_rule;
    case fault::loop_without_enter:
      return "the kernel began a resumable loop without enter()" + std::string(entry_rule);
    case fault::second_loop:
      return "a thread of " + block +
             " began a second resumable loop, inside or after its first. A thread runs only one: "
             "make an inner loop a plain `for`, or flatten the two into one loop over "
             "outer * inner, or over first + second, iterations.";
    case fault::zero_stride:
      return "a loop in " + block +
             " has a stride of 0. Give it a positive or a negative one, or use slice.repeat.";
    case fault::range_too_wide:
      return "the bounds of a loop in " + block +
             " are 2^64 or more apart. Give both the same 64-bit type.";
    case fault::mixed_pacing:
      return "some threads of " + block +
             " began a per_warp() loop and others a loop paced by the block. Use one pacing.";
    case fault::other_threads:
      return "when " + block + " resumed, other threads reached its loop than before." + same_path;
    case fault::other_loop:
      return "when " + block + " resumed, a thread reached another loop than before." + same_path;
    case fault::no_thread:
      return "when " + block + " resumed, no thread reached its loop." + same_path;
    case fault::needs_cooperative:
      return "per_grid() needs a cooperative launch. Pass chunked::launch_shape{grid, "
             "block}.cooperative(), or leave out per_grid() if the body has no grid.sync().";
    case fault::needs_per_grid:
      return "the blocks of a cooperative launch must stop together. Write slice.per_grid().loop "
             "or slice.per_grid().repeat, or leave out cooperative().";
    case fault::missing_blocks:
      return "only " + number + " of " + std::to_string(view.block_limit) +
             " blocks reached the per_grid() loop in time. Every block must call it; give "
             "one with nothing to do an empty range.";
    case fault::state_too_large:
      return "the loop's state is too large to save: " + number +
             " bytes for each thread, where this job has room for " +
             std::to_string(view.pool.max_cells * sizeof(cell)) +
             ". Keep only local variables, since global and shared memory outlast a slice anyway. "
             "Move a large array to global memory, launch fewer threads, or free device memory if "
             "it is short.";
    case fault::kept_pointer:
      return "a loop in " + block +
             " keeps a pointer, which would dangle after a restart from a checkpoint. Keep an "
             "index or an offset instead.";
    default:
      return "the state of " + block +
             " is too large to save, because more blocks ran at once than the device says that it "
             "holds. Launch fewer blocks.";
  }
}

/// A trial launch has no room for any loop's state, so a loop that fits the saved one fails on
/// that.
CHUNKED_DETAIL_COLD inline void check_trial_record(const slice_record& record,
                                                   const slice_view& view) {
  const auto what = static_cast<fault>(record.slice.fault);
  const std::string block = "block " + std::to_string(record.slice.fault_detail);
  if (what == fault::other_loop) {
    throw snapshot_refused(
        "belongs to another job: the size of the kept variables, or of the "
        "index, of the loop in " +
        block + " is not the one in the file");
  }
  if (what == fault::other_threads || what == fault::no_thread) {
    throw snapshot_refused("belongs to another job: other threads reach the loop in " + block +
                           " than in the file");
  }
  if (what != fault::none && what != fault::state_too_large) {
    throw error(failure::misuse, explain(what, record.slice.fault_detail, view));
  }
}

/// Throws if the record shows that the kernel broke a rule.
inline void check_record(const slice_record& record, const slice_view& view) {
  const slice_state& slice = record.slice;
  if (slice.fault == 0) return;
  throw error(failure::misuse, explain(static_cast<fault>(slice.fault), slice.fault_detail, view));
}

}  // namespace chunked::detail
