#pragma once

#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/check_record.hpp>
#include <chunked/detail/kernel/pool_transfer.hpp>
#include <chunked/detail/kernel/ring_transfer.hpp>
#include <chunked/detail/sizing/job_geometry.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/duration.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace chunked::detail {

/// The size of the ring, and of the loop marks, that a job uses.
inline std::size_t mark_words(const job_geometry& job) {
  const std::uint64_t bits = (std::min)(2 * job.blocks, job.max_window);
  return static_cast<std::size_t>((bits + word_bits - 1) / word_bits);
}

/// The host's side of the device protocol. It turns each plan into the view that a launch gets, and
/// the record that the launch leaves into a result.
class slice_protocol {
 public:
  /// `job_view` has the fields that are the same for all slices.
  slice_protocol(const job_geometry& job, const slice_view& job_view)
      : job_(job), views_{job_view, job_view} {
    set_claim_end(job.blocks);
  }

  /// The view for the next launch.
  slice_view open(const slice_plan& plan, word number) {
    slice_view& view = views_[opened_++ % max_in_flight];
    view.number = number;
    // Steps of the golden ratio fall into no rhythm with the blocks or the pool.
    if (rotates_) {
      const word share = static_cast<unsigned>(opened_ * 0x9E3779B9U);
      view.rotation = static_cast<unsigned>((share * job_.blocks) >> 32);
    }
    view.may_be_empty = plan.queued && !view.cooperative;
    view.turns = static_cast<unsigned>(turns_for(plan));
    view.is_usual = !plan.stress && !view.cooperative && !rotates_;
    view.deadline_ns = static_cast<word>(plan.deadline.count() * 1e9);
    view.strip_ns = static_cast<unsigned>(plan.strip.count() * 1e9);
    view.growth_log2 = plan.strip_growth_log2;
    view.last_strip = plan.stress ? plan.stress->last_strip : slice_view{}.last_strip;
    view.stress_seed = plan.stress ? plan.stress->seed : 0;
    return view;
  }

  /// The view for slices of a queued job, which has to suit any position that they may find.
  [[nodiscard]] slice_view view_for_queue(const slice_plan& plan, word number) const {
    slice_protocol anywhere = *this;
    anywhere.looped_ = true;
    return anywhere.open(plan, number);
  }

  /// Reads the oldest launch's record. `closing_time` runs from the end of the kernel to the end of
  /// close_slice().
  slice_result close(const slice_record& record, duration closing_time) {
    check_record(record, views_[closed_++ % max_in_flight]);
    position_ = record.after;
    looped_ = looped_ || record.slice.looped != 0;
    return {measure(record, closing_time), record.slice.stopped != 0,
            static_cast<double>(position_.suspended.progress) / static_cast<double>(whole_loop),
            record.interrupted};
  }

  [[nodiscard]] running_work running() const {
    if (opened_ == closed_) return {};
    word end = position_.frontier;
    const pool_position& suspended = position_.suspended;
    for (std::uint64_t slice = closed_; slice < opened_; ++slice) {
      end += (std::min<word>)(views_[slice % max_in_flight].turns, claim_end() - end);
    }
    return {{position_.frontier, end}, suspended.count, {suspended.begin, suspended.end}};
  }

  /// Moves the frontier to other blocks. No slice is in flight, and no block is waiting.
  void assign(index_range claim, memory_copier& memory) {
    set_claim_end(claim.end);
    open_ring(views_[0].ring, claim, memory);
    position_.frontier = position_.high_water = position_.started = claim.begin;
    memory.copy(&views_[0].state->position, &position_, sizeof position_);
  }

  /// No slice is in flight.
  void save(saved_work& saved, memory_copier& memory) const {
    saved.waiting = save_ring(views_[0], position_, memory);
    save_pool(views_[0].pool, position_.suspended, memory, saved);
  }

  /// Sets up all of the device's state, which so needs no clearing.
  void restore(const saved_work& saved, memory_copier& memory) {
    set_claim_end(saved.claim_end());
    const slice_view& view = views_[0];
    require_fit(saved.suspended.size() <= mark_words(job_) * word_bits);
    job_state state{};
    state.position = restore_ring(view, mark_words(job_), saved.waiting, memory);
    state.position.suspended = restore_pool(view.pool, saved, memory);
    constexpr std::size_t skipped = offsetof(job_state, position);
    memory.copy(&view.state->position, reinterpret_cast<const std::byte*>(&state) + skipped,
                sizeof state - skipped);
    position_ = state.position;
    looped_ = !saved.suspended.empty();
    rotates_ = saved.bands.wave == job_.blocks && job_.blocks > job_.resident;
  }

  /// The view for a launch that starts no block, and whose loops end at their checks.
  [[nodiscard]] slice_view trial_view(word number) const {
    slice_view view = views_[0];
    view.number = number;
    view.turns = static_cast<unsigned>(position_.suspended.count);
    view.deadline_ns = 1'000'000;
    view.pool.max_cells = 0;
    return view;
  }

 private:
  [[nodiscard]] word claim_end() const { return views_[0].block_limit; }

  void set_claim_end(word end) {
    for (slice_view& view : views_) view.block_limit = end;
  }

  static duration nanoseconds(word count) { return duration{static_cast<double>(count) * 1e-9}; }

  static duration time_between(word earlier, word later) {
    return nanoseconds(later > earlier ? later - earlier : 0);
  }

  /// The blocks that the slice being opened will find waiting. A compact launch pays for each turn
  /// beyond those, and without loops the slice before it seldom leaves any of its window.
  [[nodiscard]] word likely_unstarted() const {
    const word known = claim_end() - position_.frontier;
    if (job_.launches_whole_grid || looped_ || opened_ - closed_ < 2) return known;
    const word taken = views_[closed_ % max_in_flight].turns;
    return taken < known ? known - taken : known;
  }

  /// The device may be a slice ahead of position_, and have suspended a wave that is not known
  /// here.
  [[nodiscard]] word turns_for(const slice_plan& plan) const {
    const word wave = looped_ ? (std::min)(job_.resident, job_.blocks) : 0;
    const word fresh = (std::min<word>)(plan.window, likely_unstarted());
    // Under stress a block is suspended while others still start, so only this bounds their number.
    const word limit = plan.stress && job_.blocks > job_.resident ? job_.resident : job_.max_window;
    return (std::min)(fresh + (std::max)(wave, position_.suspended.count), limit);
  }

  [[nodiscard]] slice_measurement measure(const slice_record& record, duration closing_time) const {
    const slice_state& slice = record.slice;
    const word closed_at = record.outline.closed_at;
    const word started_at = record.outline.opened_at != 0 ? record.outline.opened_at : closed_at;

    slice_measurement measured;
    measured.elapsed =
        (std::max)(time_between(started_at, closed_at) - closing_time, duration::zero());
    measured.ran = record.after.started - record.before.started + record.resumed;
    if (record.after.frontier < record.window_end) {
      // Blocks that earlier slices started beyond this window make this an underestimate.
      measured.refused =
          record.window_end - (std::min)(record.after.started, record.window_end - 1);
    }
    if (job_.launches_whole_grid) {
      const pool_position& suspended = record.before.suspended;
      measured.lead_blocks =
          (std::min)(record.before.frontier, suspended.count != 0 ? suspended.begin : job_.blocks);
      measured.lead_time = time_between(started_at, slice.opened_at);
    }
    measured.loops.began = slice.looped != 0;
    measured.loops.resumed = record.resumed;
    measured.loops.suspended = slice.suspended;
    measured.loops.longest_strip = nanoseconds(slice.longest_strip_ns);
    measured.loops.resume_time = nanoseconds(slice.resume_ns / (std::max<word>)(record.resumed, 1));
    if (slice.window_spent_at != 0) {
      measured.window_time = time_between(slice.opened_at, slice.window_spent_at);
    }
    return measured;
  }

  job_geometry job_;
  std::array<slice_view, max_in_flight> views_{};
  std::uint64_t opened_{};
  std::uint64_t closed_{};
  job_position position_{};  ///< As of the last record.
  bool looped_{};
  /// A for_each of one band, restored on a device that cannot run it at once. It may be a search
  /// whose blocks never finish, so the same ones must not always start first.
  bool rotates_{};
};

}  // namespace chunked::detail
