#pragma once

#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/loop_marker.cuh>
#include <chunked/detail/device/loops/begin_loop.cuh>
#include <chunked/detail/device/loops/strips.cuh>
#include <chunked/detail/device/loops/suspend.cuh>
#include <chunked/detail/device/loops/thread_state.cuh>
#include <chunked/detail/device/primitives.cuh>

// How the loop of an edited kernel is suspended and resumed.
//
// 1. begin_loop() sets the mark of the block's turn (see turn.cuh). That is how a second loop is
//    seen, and a resume that never reaches the loop.
// 2. The loop runs in strips, which are the iterations between two looks at the clock. strips.cuh
//    sizes them.
// 3. After the deadline, each thread saves its position and kept variables in the state_pool, the
//    block saves its shared memory, and all exit. Threads and warps that have finished wait and are
//    saved too, so that the code after the loop runs once, for the whole block.
// 4. close_pool() indexes the suspended blocks for the next slice. They count as started and do not
//    hold back the frontier, so one long block does not stall the window.
// 5. In a later slice the block runs the kernel from its start again, and the loop takes its
//    position and kept variables from the pool.

namespace chunked::detail {

/// Runs a range in strips. Returns when all threads that are paced together have finished theirs;
/// or saves the block, and ends the thread.
///
/// Sliced or not, every iteration goes through the one call of `iterate`, and so rounds alike.
template <grid_kind Grid, pacing Pacing, class Range, class Iterate, class... Kept>
__device__ CHUNKED_DETAIL_INLINE void run_resumable(const slice_view& view, Range range,
                                                    fault mistake, const Iterate& iterate,
                                                    Kept&... kept) {
  constexpr unsigned cells = cells_for<cell, Range, Kept...>;
  constexpr cell signature = signature_of<Range, Kept...>();
  mark_module<cells>();
  strip_pacer<Pacing> pacer;
  if (view.state != nullptr) {
    if (holds_pointer_v<Kept...> && view.checkpointed) mistake = fault::kept_pointer;
    const loop_start start = begin_loop<Grid>(view, Pacing, cells, signature, mistake);
    if (start.saved != nullptr) {
      detail::restore_values(start.saved + warp_lanes, range, kept...);
      // The shared memory is whole before any body runs, also a part that was passed as kept.
      gpu::barrier();
    }
    if (start.sliced) pacer.start();
  } else if (mistake != fault::none) {
    // A plain launch has no other way to report it.
    gpu::trap();
  }

  after_strip next = after_strip::go_on;
  CHUNKED_DETAIL_UNROLL(1)
  while (next == after_strip::go_on) {
    range.run(pacer.length(view), iterate);
    const bool more = range.left() != 0;
    if (pacer.is_sliced()) {
      next = pacer.next(view, more);
    } else if (!more) {
      next = after_strip::finish;
    } else if (view.state != nullptr && gpu::load(view.state->slice.stopped) != 0) {
      // This runs unsliced after a fault, and may be a search that nothing else ends.
      gpu::exit_thread();
    }
  }
  if (next == after_strip::finish) return;
  const auto suspend = [&view, total = range.total(), left = range.left()] {
    return suspend_block<Grid, Range::counts_all_threads>(view, cells, total, left);
  };
  detail::save_values(suspend, cell{signature}, range, kept...);
  gpu::exit_thread();
}

}  // namespace chunked::detail
