#pragma once

#include <chunked/detail/device/block_threads.cuh>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>

namespace chunked::detail {

/// What grid_round() returns if some block never came.
inline constexpr unsigned round_abandoned = ~0U;

/// A block that has returned leaves no trace, so only time tells it from a slow one. The wait is
/// this much more than the budget, of which a first slice's deadline is a third.
inline constexpr word first_round_patience_ns = 1'000'000'000;

/// One block's arrival. A verdict has the round's number in its upper half.
template <class Decide>
__device__ void await_verdict(const slice_view& view, bool vote, const Decide& decide) {
  constexpr word upper_one = word{1} << 32;
  grid_meeting& meeting = view.state->meeting;
  const word previous = gpu::load(meeting.verdict);
  if (static_cast<unsigned>(previous) == round_abandoned) return;
  const word round = (previous | (upper_one - 1)) + 1;
  // The verdict is read before the arrival that lets it change.
  gpu::fence();
  const word arrival = 1 + (vote ? upper_one : 0);
  const word arrivals = gpu::atomic_add(meeting.arrivals, arrival) + arrival;
  if (arrivals % upper_one == view.block_limit) {
    const unsigned decision = decide(arrivals >= upper_one);
    gpu::store(meeting.arrivals, 0);
    gpu::fence();
    gpu::compare_and_swap(meeting.verdict, previous, round | decision);
    return;
  }
  const word since = gpu::clock();
  while (gpu::load(meeting.verdict) == previous) {
    const word waited = gpu::clock() - since;
    if (previous == 0 && waited > first_round_patience_ns + 3 * view.deadline_ns &&
        gpu::compare_and_swap(meeting.verdict, 0, round | round_abandoned) == 0) {
      report_fault(view, fault::missing_blocks, gpu::load(meeting.arrivals) % upper_one);
    }
    gpu::pause(static_cast<unsigned>(waited < 3'200'000 ? waited / 32 : 100'000));
  }
  gpu::fence();
}

/// A barrier for all blocks of a cooperative launch. The last to arrive calls `decide` with whether
/// any thread voted true, and all get its result.
template <class Decide>
__device__ unsigned grid_round(const slice_view& view, bool vote, const Decide& decide) {
  const bool block_vote = gpu::vote_any(vote);
  if (elect_leader()) await_verdict(view, block_vote, decide);
  gpu::barrier();
  // It stands until this block's next arrival, and there is a barrier before that.
  return static_cast<unsigned>(gpu::load(view.state->meeting.verdict));
}

}  // namespace chunked::detail
