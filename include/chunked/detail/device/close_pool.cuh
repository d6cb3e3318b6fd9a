#pragma once

#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/turn.cuh>

// The part of close_slice() that concerns loops. A barrier stands between any two of these steps.

namespace chunked::detail {

/// Carries the suspended blocks that got no turn over to the next list, and checks the others.
__device__ inline void review_old_list(const slice_view& view) {
  job_state& state = *view.state;
  const pool_position& old = state.position.suspended;
  word resumed = 0;
  for (unsigned place = gpu::thread_index().x; place < old.count; place += gpu::block_size().x) {
    const suspended_block& entry = listed_block(view, place);
    if (entry.resumed_at == 0) {
      const word next = gpu::atomic_add(state.slice.suspended, 1);
      if (next < view.pool.capacity) {
        *view.pool.entry(1 - old.list, static_cast<unsigned>(next)) = entry;
      } else {
        report_fault(view, fault::pool_overflow, entry.block);
      }
      continue;
    }
    ++resumed;
    if (!has_begun_loop(view, place)) report_fault(view, fault::no_thread, entry.block);
  }
  if (resumed != 0) gpu::atomic_add(state.summary.resumed, resumed);
}

__device__ inline void fill_words(word* words, word count, word value) {
  for (word i = gpu::thread_index().x; i < count; i += gpu::block_size().x) words[i] = value;
}

/// The part of its loop that a block has done, in units of 1 / whole_loop.
__host__ __device__ inline word loop_progress(const suspended_block& entry) {
  // The total has been rounded to a float.
  if (entry.left >= entry.total) return 0;
  const double share = 1 - static_cast<double>(entry.left) / static_cast<double>(entry.total);
  return static_cast<word>(share * static_cast<double>(whole_loop - 1));
}

/// Enters the next list into the emptied table, and summarises it.
__device__ inline void index_next_list(const slice_view& view) {
  job_state& state = *view.state;
  const suspended_block* const list = view.pool.entry(1 - state.position.suspended.list, 0);
  const word count = gpu::load(state.slice.suspended);
  slice_summary found{};
  for (unsigned place = gpu::thread_index().x; place < count; place += gpu::block_size().x) {
    const suspended_block entry = list[place];
    view.pool.insert(entry.block, place);
    const word inverted = ~entry.block;
    // NOLINTNEXTLINE(readability-use-std-min-max): device code cannot call std::max
    if (inverted > found.inverted_begin) found.inverted_begin = inverted;
    if (entry.block >= found.suspended_end) found.suspended_end = entry.block + 1;
    found.halves_in_use |= entry.offset < view.pool.half_bytes ? 1 : 2;
    found.progress += loop_progress(entry);
  }
  if (found.halves_in_use == 0) return;
  gpu::atomic_max(state.summary.inverted_begin, found.inverted_begin);
  gpu::atomic_max(state.summary.suspended_end, found.suspended_end);
  gpu::atomic_or(state.summary.halves_in_use, found.halves_in_use);
  gpu::atomic_add(state.summary.progress, found.progress);
}

/// `slice` is the state as the kernel left it.
__device__ inline void close_pool(const slice_view& view, const slice_state& slice) {
  const word old_count = view.state->position.suspended.count;
  const word turns = view.turns > old_count ? view.turns : old_count;
  const word mark_words = (turns + word_bits - 1) / word_bits;
  if (old_count + slice.suspended == 0) {
    if (slice.looped != 0) fill_words(view.loop_marks(), mark_words, 0);
    return;
  }
  if (has_failed(view)) return;
  // All threads have made that choice before the review can report a fault.
  gpu::barrier_in_step();
  review_old_list(view);
  fill_words(view.pool.table, view.pool.table_size(), state_pool::absent);
  gpu::barrier_in_step();
  fill_words(view.loop_marks(), mark_words, 0);
  if (!has_failed(view)) index_next_list(view);
}

/// `halves` is the summary's.
__device__ inline pool_position next_pool_position(const slice_view& view, word halves) {
  job_state& state = *view.state;
  if (halves == 0) return {};
  const pool_position& old = state.position.suspended;
  const bool none_empty = halves == 3;
  return {gpu::load(state.slice.suspended),
          ~gpu::load(state.summary.inverted_begin),
          gpu::load(state.summary.suspended_end),
          none_empty ? old.half : halves % 2,
          none_empty ? old.half_taken + gpu::load(state.slice.pool_bytes) : 0,
          1 - old.list,
          gpu::load(state.summary.progress)};
}

}  // namespace chunked::detail
