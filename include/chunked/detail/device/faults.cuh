#pragma once

#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>

namespace chunked::detail {

/// A breach of the rules for a kernel that the device has seen. It ends the job.
enum class fault : unsigned {
  none,
  entered_twice,
  loop_without_enter,
  second_loop,
  zero_stride,
  range_too_wide,
  mixed_pacing,
  other_threads,
  other_loop,
  no_thread,
  needs_cooperative,
  needs_per_grid,
  missing_blocks,
  state_too_large,
  pool_overflow,
  kept_pointer,
  never_entered,
  start_without_enter,
  resume_without_enter,
};

__device__ inline void stop_job(const slice_view& view) {
  if (view.state == nullptr) return;
  slice_state& slice = view.state->slice;
  if (gpu::load(slice.stopped) != 0) return;
  gpu::store(slice.gate, gate_closed);
  gpu::store(slice.stopped, 1);
}

/// Stops the job, and has the host throw. `detail` is the block's number unless the fault's message
/// says otherwise.
__device__ inline void report_fault(const slice_view& view, fault what, word detail) {
  slice_state& slice = view.state->slice;
  if (gpu::load(slice.fault) == 0 &&
      gpu::compare_and_swap(slice.fault, 0, static_cast<word>(what)) == 0) {
    gpu::store(slice.fault_detail, detail);
  }
  if (gpu::load(slice.gate) != gate_closed) gpu::store(slice.gate, gate_closed);
}

/// For after the kernel. Threads may well return before their loop on seeing that a search has its
/// hit, so that is no fault in a slice that stop_early() ends.
__device__ inline bool has_failed(const slice_view& view) {
  const auto what = static_cast<fault>(gpu::load(view.state->slice.fault));
  const bool left_out_loop = what == fault::other_threads || what == fault::no_thread;
  return left_out_loop ? gpu::load(view.state->slice.stopped) == 0 : what != fault::none;
}

}  // namespace chunked::detail
