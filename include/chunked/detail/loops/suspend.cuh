#pragma once

#include <chunked/detail/device/block_record.cuh>
#include <chunked/detail/device/block_threads.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/stop.cuh>
#include <chunked/detail/device/turn.cuh>

namespace chunked::detail {

__device__ inline suspended_block* next_list(const slice_view& view) {
  return view.pool.list(1 - view.state->position.suspended.list);
}

/// Lists the block and finds room for its record. Returns its place in the list, or the list's
/// capacity after a fault. One thread does this for its block.
__device__ inline unsigned list_block(const slice_view& view, const turn& own, unsigned threads,
                                      unsigned cells) {
  slice_state& slice = view.state->slice;
  if (view.stress_seed == 0) {
    // No block may start in this one's place, whatever its own clock says: the pool has no room.
    gpu::store(slice.gate, gate_closed);
    gpu::fence();
  }
  const word place = gpu::atomic_add(slice.suspended, 1);
  const pool_position& pool = view.state->position.suspended;
  const word half_begin = pool.half * view.pool.half_bytes;
  word offset = own.resumes ? listed_block(view, own.index).offset : state_pool::absent;
  if (offset == state_pool::absent || offset - half_begin >= view.pool.half_bytes) {
    const word bytes = block_record::size_bytes(view.pool, threads, cells);
    const word taken = pool.half_taken + gpu::atomic_add(slice.pool_bytes, bytes);
    if (taken + bytes <= view.pool.half_bytes) offset = half_begin + taken;
  }
  if (place >= view.pool.capacity || offset == state_pool::absent) {
    report_fault(view, fault::pool_overflow, own.block);
    return view.pool.capacity;
  }
  next_list(view)[place] = {own.block, offset, 0, 0, 0, threads, cells};
  block_record(view.pool, offset).clear_mask();
  return static_cast<unsigned>(place);
}

/// Saves all of a block but its threads' variables, and returns this thread's cells for those.
template <grid_kind Grid, bool CountsAllThreads>
__device__ cell* suspend_block(const slice_view& view, unsigned own_cells, word total, word left) {
  const unsigned threads = gpu::count_threads();
  const unsigned cells = block_max(own_cells, view.pool.max_cells);
  unsigned place = 0;
  if (elect_leader()) place = list_block(view, find_turn<Grid>(view), threads, cells);
  place = block_max(place, view.pool.capacity);
  if (place == view.pool.capacity) gpu::exit_thread();

  suspended_block& entry = next_list(view)[place];
  const block_record record(view.pool, gpu::load(entry.offset));
  record.add_own_thread();
  if constexpr (CountsAllThreads) {
    gpu::atomic_add(entry.total, total);
    gpu::atomic_add(entry.left, left);
  } else {
    gpu::atomic_max(entry.total, total);
    gpu::atomic_max(entry.left, left);
  }
  gpu::barrier();
  const unsigned rank = record.own_rank();
  record.save_shared({rank, threads});
  return record.cells_of(rank, cells);
}

}  // namespace chunked::detail
