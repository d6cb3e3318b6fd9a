#pragma once

#include <chunked/detail/device/close_pool.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>

#include <cstdint>

namespace chunked::detail {

/// Summarises this thread's share of the ring's bits for the blocks [begin, end).
__device__ inline slice_summary scan_ring(const start_ring& ring, word begin, word end) {
  constexpr word bits = word_bits;
  const word stride = bits * gpu::block_size().x;
  slice_summary found{};
  const auto scan_word = [&](word base, word content) {
    word in_range = ~word{0};
    if (base < begin) in_range <<= begin - base;
    if (end - base < bits) in_range &= (word{1} << (end - base)) - 1;
    const word started = ring.decode(base, content) & in_range;
    const word gaps = ~started & in_range;
    found.started += gpu::count_ones(started);
    if (started != 0) found.high_water = base + gpu::bit_width(started);
    if (gaps != 0 && found.gap_to_end == 0) {
      found.gap_to_end = end - (base + gpu::bit_width(gaps & (~gaps + 1)) - 1);
    }
  };
  word base = (begin / bits + gpu::thread_index().x) * bits;
  // A window may have millions of blocks. Loads go in batches, and words of nothing but ones or
  // zeros, which nearly all are, need no closer look.
  constexpr unsigned batch = 8;
  if (base < begin) {
    scan_word(base, ring.word_of(base));
    base += stride;
  }
  for (; base + (batch - 1) * stride + bits <= end; base += batch * stride) {
    word all = ~word{0};
    word any = 0;
    for (unsigned i = 0; i < batch; ++i) {
      const word started = ring.decode(base + i * stride, ring.word_of(base + i * stride));
      all &= started;
      any |= started;
    }
    if (all == ~word{0}) {
      found.started += batch * bits;
      found.high_water = base + (batch - 1) * stride + bits;
    } else if (any != 0 || found.gap_to_end == 0) {
      CHUNKED_DETAIL_UNROLL(1)
      for (word at = base; at < base + batch * stride; at += stride)
        scan_word(at, ring.word_of(at));
    }
  }
  for (; base < end; base += stride) scan_word(base, ring.word_of(base));
  return found;
}

/// Notes a fault if blocks that had a turn did not call enter().
__device__ inline void check_entries(const slice_view& view, slice_record& record) {
  slice_state& slice = record.slice;
  const bool gaps_are_explained =
      view.stress_seed != 0 ||
      (slice.gate == gate_closed && (record.after.started > 0 || record.interrupted));
  if (record.after.started == 0 && slice.launched_at == 0) {
    slice.fault = static_cast<word>(fault::never_entered);
  } else if (record.after.frontier < record.window_end && !gaps_are_explained) {
    slice.fault = static_cast<word>(fault::start_without_enter);
    slice.fault_detail = record.after.frontier;
  } else if (slice.gate == gate_unopened && record.before.suspended.count != 0) {
    slice.fault = static_cast<word>(fault::resume_without_enter);
    slice.fault_detail = record.before.suspended.begin;
  }
}

__device__ inline slice_outline outline_of(const slice_view& view, const slice_record& record) {
  const slice_state& slice = record.slice;
  slice_outline outline{};
  outline.opened_at = slice.launched_at;
  if (slice.opened_at != 0 && (slice.launched_at == 0 || slice.opened_at < slice.launched_at)) {
    outline.opened_at = slice.opened_at;
  }
  outline.left = view.block_limit - record.after.started + record.after.suspended.count;
  outline.started = record.after.started - record.before.started;
  outline.has_loops = static_cast<std::uint32_t>(slice.looped);
  outline.longest_strip_ns = slice.longest_strip_ns;
  if (slice.stopped != 0) outline.halt = slice_outline::stopped_early;
  if (slice.fault != 0) outline.halt = slice_outline::failed;
  outline.closed_at = gpu::clock();
  return outline;
}

/// Runs as one block after each slice. It moves the frontier, reports to the host and readies the
/// state for the next slice, which may thus be queued before the host knows how this one went.
__device__ inline void close_slice(const slice_view& view, slice_record& record) {
  job_state& state = *view.state;
  const job_position before = state.position;
  slice_state slice = state.slice;
  const bool interrupted = view.is_interrupted();
  const word window_end = view.window_end();
  const word end = window_end > before.high_water ? window_end : before.high_water;

  const slice_summary found = scan_ring(view.ring, before.frontier, end);
  if (found.started != 0) {
    gpu::atomic_add(state.summary.started, found.started);
    gpu::atomic_max(state.summary.high_water, found.high_water);
  }
  if (found.gap_to_end != 0) gpu::atomic_max(state.summary.gap_to_end, found.gap_to_end);
  close_pool(view, slice);
  // All threads have read the old position and added their findings before one of them goes on.
  gpu::barrier_in_step();
  if (gpu::thread_index().x != 0) return;

  // The loads are issued before any is needed.
  const word high_water = gpu::load(state.summary.high_water);
  const word resumed = gpu::load(state.summary.resumed);
  const word gap_to_end = gpu::load(state.summary.gap_to_end);
  const word started = gpu::load(state.summary.started);
  const word halves = gpu::load(state.summary.halves_in_use);
  slice.fault_detail = gpu::load(state.slice.fault_detail);
  slice.fault = has_failed(view) ? gpu::load(state.slice.fault) : 0;
  job_position after{end - gap_to_end,
                     high_water > before.high_water ? high_water : before.high_water,
                     next_pool_position(view, halves), before.frontier + started, 0};
  slice_record made{{}, before, after, window_end, resumed, slice, interrupted};
  if (slice.fault == 0) check_entries(view, made);
  made.after.stopped = after.stopped = slice.stopped | made.slice.fault;
  state.position = after;
  state.summary = {};
  state.meeting = {};
  state.slice = {};
  if (after.stopped != 0) {
    state.slice.stopped = 1;
    state.slice.gate = gate_closed;
  }
  made.outline = outline_of(view, made);
  record = made;
}

}  // namespace chunked::detail
