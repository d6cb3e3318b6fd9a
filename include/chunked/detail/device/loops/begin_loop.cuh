#pragma once

#include <chunked/detail/device/block_record.cuh>
#include <chunked/detail/device/block_threads.cuh>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/loops/grid_round.cuh>
#include <chunked/detail/device/loops/strips.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/turn.cuh>

// After a fault, threads exit. But in a cooperative launch the others might wait for them in
// grid.sync() for ever, so unless all can be seen to leave together, the loop runs unsliced.

namespace chunked::detail {

struct loop_start {
  bool sliced;
  cell* saved;  ///< The thread's cells, if it resumes.
};

/// Holds a barrier.
__device__ inline fault check_resume(const slice_view& view, const suspended_block& entry,
                                     cell signature) {
  const block_record record(view.pool, entry.offset);
  if (gpu::count_threads() != entry.threads || !record.holds_own_thread(entry.threads)) {
    return fault::other_threads;
  }
  const cell saved = *record.cells_of(record.own_rank(entry.threads), entry.cells);
  return saved == signature ? fault::none : fault::other_loop;
}

/// Ends all threads of the block if one objects, or if they differ in their pacing. Holds a
/// barrier.
__device__ inline void agree_in_block(const slice_view& view, word block, pacing own,
                                      bool objects) {
  if (!gpu::vote_any(objects || own == pacing::warp)) return;
  // If it was an objection, that has been reported first.
  if (own == pacing::block) report_fault(view, fault::mixed_pacing, block);
  if (gpu::vote_any(objects || own == pacing::block)) gpu::exit_thread();
}

/// Returns whether the loop is sliced, unless all threads have to exit. Holds a barrier.
__device__ inline bool agree_in_grid(const slice_view& view, const turn& own, bool objects) {
  const unsigned verdict = grid_round(view, objects, [](bool any) { return any ? 0U : 1U; });
  // On a resume every block has been here before, so those that are missing have left.
  if (verdict == 0 || (verdict == round_abandoned && own.resumes)) gpu::exit_thread();
  return verdict != round_abandoned;
}

/// Checks the rules, and restores the shared memory of a block that resumes. `mistake` is what is
/// wrong with the bounds. On a resume, a barrier must follow.
template <grid_kind Grid>
__device__ loop_start begin_loop(const slice_view& view, pacing own_pacing, unsigned cells,
                                 cell signature, fault mistake) {
  slice_state& slice = view.state->slice;
  const turn own = find_turn<Grid>(view);
  const bool may_run = has_turn(view, own);
  // The loads are issued before any is needed.
  const bool is_second = may_run && has_begun_loop(view, own.index);
  const bool entered = may_run && has_entered(view, own);
  if (!entered || is_second) {
    // A nested loop may be reached by only some of the threads, so there is no barrier before this.
    report_fault(view, entered ? fault::second_loop : fault::loop_without_enter, own.block);
    if (entered && view.cooperative) return {};
    gpu::exit_thread();
  }

  const bool leads = elect_leader();
  if (leads) {
    gpu::atomic_or(view.loop_marks()[own.index / word_bits], bit_of(own.index));
    if (gpu::load(slice.looped) == 0) gpu::store(slice.looped, 1);
  }
  if (own.resumes) {
    // The saved position wins over the bounds, so what is wrong with those no longer matters.
    const fault on_resume = check_resume(view, listed_block(view, own.index), signature);
    if (mistake != fault::kept_pointer) mistake = on_resume;
  }
  if (view.cooperative != (own_pacing == pacing::grid)) {
    mistake = view.cooperative ? fault::needs_per_grid : fault::needs_cooperative;
  }
  if (mistake != fault::none) {
    report_fault(view, mistake, own.block);
  } else if (cells > view.pool.max_cells) {
    mistake = fault::state_too_large;
    report_fault(view, mistake, word{cells} * sizeof(cell));
  }
  if (!view.cooperative) {
    agree_in_block(view, own.block, own_pacing, mistake != fault::none);
  } else if (!agree_in_grid(view, own, mistake != fault::none)) {
    return {};
  }
  if (!own.resumes) return {true, nullptr};

  const suspended_block& entry = listed_block(view, own.index);
  const block_record record(view.pool, entry.offset);
  const unsigned rank = record.own_rank(entry.threads);
  record.restore_shared({rank, entry.threads});
  if (leads) gpu::atomic_add(slice.resume_ns, gpu::clock() - gpu::load(entry.resumed_at));
  return {true, record.cells_of(rank, entry.cells)};
}

}  // namespace chunked::detail
