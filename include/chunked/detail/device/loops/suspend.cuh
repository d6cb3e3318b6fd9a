#pragma once

#include <chunked/detail/device/block_record.cuh>
#include <chunked/detail/device/block_threads.cuh>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/turn.cuh>

namespace chunked::detail {

inline constexpr word no_record = ~word{0};

__device__ inline suspended_block& next_entry(const slice_view& view, unsigned place) {
  return *view.pool.entry(1 - view.state->position.suspended.list, place);
}

/// No block may start in a suspended one's place, whatever its own clock says: the pool has no
/// room. So this returns only once all can see that the gate is closed.
__device__ inline void close_gate(slice_state& slice) {
  word gate = gpu::load(slice.gate);
  while (gate != gate_closed) gate = gpu::compare_and_swap(slice.gate, gate, gate_closed);
}

/// The offset for a block's record, or no_record.
__device__ inline word find_room(const slice_view& view, const turn& own, word bytes) {
  const pool_position& pool = view.state->position.suspended;
  const word half_begin = pool.half != 0 ? view.pool.half_bytes : 0;
  const word old = own.resumes ? listed_block(view, own.index).offset : no_record;
  if (old - half_begin < view.pool.half_bytes) return old;
  const word taken = pool.half_taken + gpu::atomic_add(view.state->slice.pool_bytes, bytes);
  return taken + bytes <= view.pool.half_bytes ? half_begin + taken : old;
}

/// Lists the block and starts its record. Returns its place in the list, or the list's capacity
/// after a fault. One thread does this for its block.
__device__ inline unsigned list_block(const slice_view& view, const turn& own, unsigned threads,
                                      unsigned cells, word total, word left) {
  slice_state& slice = view.state->slice;
  if (view.stress_seed == 0) close_gate(slice);
  const auto place = static_cast<unsigned>(gpu::atomic_add(slice.suspended, 1));
  const word offset = find_room(view, own, block_record::size_bytes(view.pool, threads, cells));
  if (place >= view.pool.capacity || offset == no_record) {
    report_fault(view, fault::pool_overflow, own.block);
    return view.pool.capacity;
  }
  next_entry(view, place) = {own.block, offset, 0, total, left, threads, cells};
  block_record(view.pool, offset).start_mask(threads == threads_in_block());
  return place;
}

/// Saves all of a block but its threads' variables, and returns this thread's cells for those.
template <grid_kind Grid, bool CountsAllThreads>
__device__ cell* suspend_block(const slice_view& view, unsigned own_cells, word total, word left) {
  const unsigned threads = gpu::count_threads();
  const unsigned cells = block_max(own_cells, view.pool.max_cells);
  const bool leads = elect_leader();
  unsigned place = 0;
  if (leads) place = list_block(view, find_turn<Grid>(view), threads, cells, total, left);
  place = block_max(place, view.pool.capacity);
  if (place == view.pool.capacity) gpu::exit_thread();

  // Atomics on one word queue up, and in most blocks the leader has said all that there is to say.
  suspended_block& entry = next_entry(view, place);
  if constexpr (CountsAllThreads) {
    if (!leads) gpu::atomic_add(entry.total, total);
    if (!leads) gpu::atomic_add(entry.left, left);
  } else {
    const bool exceeds = total > gpu::load(entry.total);
    if (left > gpu::load(entry.left)) gpu::atomic_max(entry.left, left);
    if (exceeds) gpu::atomic_max(entry.total, total);
  }
  const block_record record(view.pool, gpu::load(entry.offset));
  if (threads != threads_in_block()) {
    record.add_own_thread();
    gpu::barrier();
  }
  const unsigned rank = record.own_rank(threads);
  record.save_shared({rank, threads});
  return record.cells_of(rank, cells);
}

}  // namespace chunked::detail
