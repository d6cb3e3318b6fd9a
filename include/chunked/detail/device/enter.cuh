#pragma once

#include <chunked/detail/device/block_record.cuh>
#include <chunked/detail/device/block_threads.cuh>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/loop_marker.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/turn.cuh>

// How a slice of an edited kernel ends. A kernel with no slice draws tickets instead: see
// ptx/runtime/tickets.hpp.
//
// The host predicts and the device enforces, because no prediction survives a jump in the cost of a
// block. So each slice has a window, which is the blocks that it may start, and a deadline. The
// window begins at the frontier, which is the first block that has not started.
//
// 1. In enter(), a block that is far from the window exits.
// 2. In any other, the first thread reads the clock and the gate, a word that holds the deadline.
//    The first block to ask sets that, and later ones are let in until it has passed.
// 3. A barrier gives the decision to the whole block. Threads leave by PTX's `exit`, so enter() has
//    no result that could be ignored, and works in a helper. It uses no shared memory.
// 4. A block that is let in marks itself in the start_ring.
// 5. After the kernel, close_slice() moves the frontier to the first gap in the ring, and writes
//    the slice's counts and times to mapped host memory. The frontier stays on the device, so the
//    host can queue a slice before it knows how the running one went.
//
// Slices do not overlap. With programmatic dependent launch, one slice's tail could run beside the
// next. But a suspended loop could not resume there, the position would change under running
// blocks, and other work would lose the gap between two launches.

namespace chunked::detail {

/// Whether the slice still takes blocks. The first block to ask starts the clock and is let in,
/// so that every slice does some work.
__device__ inline bool pass_gate(const slice_view& view, word gate, word now, bool interrupted) {
  slice_state& slice = view.state->slice;
  if (gate == gate_unopened && !(interrupted && view.may_be_empty)) {
    gate = gpu::compare_and_swap(slice.gate, gate_unopened, now + view.steered_deadline_ns());
    if (gate == gate_unopened) {
      gpu::store(slice.opened_at, now);
      return true;
    }
  }
  // All blocks of a cooperative launch enter or none, so they go by what held before it.
  if (view.cooperative) return view.state->position.stopped == 0;
  if (now < gate && !interrupted) return true;
  // Millions of blocks may come late, and stores to one word queue up where loads do not.
  if (gate != gate_closed) gpu::store(slice.gate, gate_closed);
  return false;
}

/// Stress keeps half of the fresh blocks waiting. The frontier's block always runs and the next one
/// never, so that even two blocks take two slices.
__device__ inline bool is_deferred(const slice_view& view, const turn& own) {
  if (view.stress_seed == 0 || view.cooperative || own.resumes) return false;
  const word distance = own.block - view.state->position.frontier;
  if (distance < 2) return distance == 1;
  const unsigned mixed = (static_cast<unsigned>(distance) ^ view.stress_seed) * 0x9E3779B1U;
  return ((mixed ^ (mixed >> 15)) * 0x9E3779B1U) >> 31 != 0;
}

__device__ inline void note_launch(const slice_view& view) {
  gpu::store(view.state->slice.launched_at, gpu::clock());
}

/// Decides whether a block runs now, and if so marks it. One thread asks for its block.
template <grid_kind Grid>
__device__ bool take_turn(const slice_view& view) {
  job_state& state = *view.state;
  if ((holds_whole_grid<Grid>(view) ? number_in_launch() : gpu::block_index().x) == 0) {
    note_launch(view);
  }
  const turn own = find_turn<Grid>(view);
  if (!has_turn(view, own)) return false;
  // The loads are issued before any is needed.
  const word gate = gpu::load(state.slice.gate);
  const bool interrupted = view.is_interrupted();
  if (has_entered(view, own)) {
    if (own.resumes || own.block >= state.position.high_water) {
      report_fault(view, fault::entered_twice, own.block);
    }
    return false;
  }
  const word now = gpu::clock();
  if (is_deferred(view, own) || !pass_gate(view, gate, now, interrupted)) return false;
  if (own.resumes) {
    gpu::store(listed_block(view, own.index).resumed_at, now);
  } else {
    view.ring.mark_started(own.block);
    if (own.index + 1 == view.turns) gpu::store(state.slice.window_spent_at, now);
  }
  return true;
}

/// Does what take_turn() would for nearly all blocks of a large job, in fewer
/// instructions: for a fresh one that comes in time, in mid-window. For any other, it does nothing.
template <grid_kind Grid>
__device__ bool take_usual_turn(const slice_view& view) {
  const word gate = gpu::load(view.state->slice.gate);
  const bool interrupted = view.is_interrupted();
  const word frontier = view.state->position.frontier;
  // A block that is before the window wraps around to far behind it.
  const word distance = Grid == grid_kind::compact ? gpu::block_index().x - view.suspended()
                                                   : number_in_job<Grid>(view) - frontier;
  const word block = frontier + distance;
  const unsigned room = view.fresh_turns();
  const bool in_mid_window = distance != 0 && distance < room && distance + 1 != room;
  if (!view.is_usual || !in_mid_window || block >= view.block_limit) return false;
  if (view.ring.has_started(block) || interrupted || gpu::clock() >= gate) return false;
  view.ring.mark_started(block);
  return true;
}

/// Returns only in a block that runs in this slice, and with its shared memory as it left it.
///
/// A kernel that keeps the arithmetic units busy pays for each instruction of each warp, so all
/// that can be is left to the first thread.
template <grid_kind Grid>
__device__ void enter_block(const slice_view& view) {
  mark_module<0>();
  // This is the same for all threads of the block, so it needs no vote.
  if (Grid != grid_kind::compact && !may_have_turn<Grid>(view)) {
    if (number_in_launch() == 0) note_launch(view);
    gpu::exit_thread();
  }
  // Threads would see different times, so one decides and the barrier tells the others.
  const bool runs = is_first_thread() && (take_usual_turn<Grid>(view) || take_turn<Grid>(view));
  if (!gpu::vote_in_step(runs)) gpu::exit_thread();
  if (view.pool.shared_bytes == 0 || view.suspended() == 0) return;
  if (const turn own = find_turn<Grid>(view); own.resumes) {
    block_record(view.pool, listed_block(view, own.index).offset)
        .restore_shared({thread_number(), threads_in_block()});
    gpu::barrier_in_step();
  }
}

}  // namespace chunked::detail
