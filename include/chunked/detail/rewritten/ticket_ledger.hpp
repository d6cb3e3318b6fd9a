#pragma once

#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/rewritten/suspended_progress.hpp>
#include <chunked/detail/sizing/job_geometry.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace chunked::detail {

/// The host's side of a rewritten kernel's protocol. It turns each plan into the parameters of a
/// launch, and the record that the launch leaves into a result.
class ticket_ledger {
 public:
  ticket_ledger() = default;

  /// @param most_waiting The most blocks that can be suspended at once, or 0 if none ever is.
  ticket_ledger(const job_geometry& job, std::uint64_t most_waiting, bool is_cooperative = false)
      : job_(job),
        most_waiting_(most_waiting),
        is_cooperative_(is_cooperative),
        fresh_{0, job.blocks} {}

  /// The blocks that have not started. No launch is in flight during these three.
  [[nodiscard]] index_range fresh() const { return fresh_; }
  void set_fresh(index_range blocks) { fresh_ = blocks; }

  void start_from(const saved_work& saved) {
    waiting_ = saved.suspended.size();
    progress_ = suspended_progress(saved.partly_done());
  }

  /// Sets the fields that differ between launches.
  void open(const slice_plan& plan, ptx::slice_parameters& slice) {
    const bool rotates = slice.record_of_block != nullptr && may_rotate() && !plan.stress;
    slice.admits_all = is_cooperative_ || rotates ? 1 : 0;
    slice.rotation = rotates ? next_rotation() : 0;
    slice.blocks = fresh_.end;
    slice.turns = static_cast<std::uint32_t>(slice.admits_all != 0 ? left() : turns_for(plan));
    slice.turns = turns_[opened_++ % max_in_flight] = (std::max)(slice.turns, 1U);
    slice.may_be_empty = plan.queued && !is_cooperative_ ? 1 : 0;
    slice.deadline_ns = static_cast<std::uint64_t>(plan.deadline.count() * 1e9);
    deadline_ = plan.deadline;
    // A device makes one or two cycles in a nanosecond.
    for (slice.poll_cycles = 1; slice.poll_cycles < plan.strip.count() * 1.5e9;)
      slice.poll_cycles *= 2;
    slice.longest_strip = ~0U;
    slice.stress_seed = slice.stress_odds = 0;
    if (!plan.stress) return;
    // A thread that waits for a suspended one may be long in drawing its own lot.
    slice.deadline_ns = (std::min)(slice.deadline_ns, longest_stressed_ns);
    slice.poll_cycles = 0;
    slice.longest_strip = 1 + (plan.stress->seed >> 8) % (std::min)(plan.stress->last_strip, 7U);
    slice.stress_seed = plan.stress->seed;
    slice.stress_odds = ~0U / (plan.stress->last_strip + 1);
  }

  /// For the oldest launch. `closing_time` runs from the end of its kernel to that of the closing
  /// one.
  slice_result close(const ptx::ticket_record& record, duration closing_time) {
    if (record.has_overflowed != 0) {
      throw error(
          failure::misuse,
          "the state of the suspended blocks is too large to save, because more ran at once "
          "than the device says that it holds. Launch fewer blocks.");
    }
    const std::uint64_t offered =
        (std::min<std::uint64_t>)(turns_[closed_++ % max_in_flight], left());
    slice_result result;
    result.partly_done = progress_.add(record, waiting_, job_.blocks <= job_.resident);
    result.is_uncounted = record.is_work_unknown != 0;
    knows_records_ = knows_records_ || record.resumed == waiting_;
    fresh_.begin += record.fresh;
    waiting_ = waiting_ - record.resumed + record.suspended;

    result.interrupted = record.was_interrupted != 0;
    slice_measurement& measured = result.measurement;
    measured.ran = std::uint64_t{record.fresh} + record.resumed;
    measured.refused = offered - measured.ran;
    measured.loops = {most_waiting_ != 0, record.resumed, record.suspended};
    if (record.opened_at == 0) return result;
    const auto since_opening = [&](std::uint64_t time) {
      return duration{static_cast<double>(time - (std::min)(time, record.opened_at)) * 1e-9};
    };
    measured.elapsed = (std::max)(since_opening(record.closed_at) - closing_time, duration::zero());
    if (record.last_ticket_at != 0) measured.window_time = since_opening(record.last_ticket_at);
    // Such as by another program's work. Blocks that are let in late would overrun the budget.
    is_crowded_ = measured.refused != 0 || (record.last_ticket_at != 0 &&
                                            since_opening(record.last_ticket_at) > deadline_ / 2);
    return result;
  }

  [[nodiscard]] running_work running() const {
    if (opened_ == closed_) return {};
    std::uint64_t end = fresh_.begin;
    for (std::uint64_t slice = closed_; slice < opened_; ++slice)
      end += turns_[slice % max_in_flight];
    return {{fresh_.begin, (std::min)(end, fresh_.end)}, waiting_, {0, fresh_.begin}};
  }

 private:
  static constexpr std::uint64_t longest_stressed_ns = 5'000'000;

  /// As of the last record. It never grows.
  [[nodiscard]] std::uint64_t left() const { return fresh_.size() + waiting_; }

  [[nodiscard]] bool may_rotate() const {
    return knows_records_ && !is_crowded_ && waiting_ == job_.blocks &&
           job_.blocks <= job_.max_window;
  }

  /// Steps of the golden ratio give each block about the same time in each rank.
  std::uint32_t next_rotation() {
    turn_ += 0x9E3779B9U;
    return static_cast<std::uint32_t>((turn_ * job_.blocks >> 32) + 1);
  }

  [[nodiscard]] std::uint64_t turns_for(const slice_plan& plan) const {
    // Under stress a block is suspended while others still start, so only a launch of one wave
    // bounds their number. Half of the fresh blocks wait, so that even two take two slices.
    if (plan.stress) return (std::min)(waiting_ + (fresh_.size() + 1) / 2, job_.resident);
    // The device may be a launch ahead, and have suspended a wave that is not known here.
    const std::uint64_t unknown = opened_ != closed_ ? (std::min)(most_waiting_, job_.resident) : 0;
    return (std::min)({plan.window + (std::max)(waiting_, unknown), left(), job_.max_window});
  }

  job_geometry job_;
  std::uint64_t most_waiting_{};
  bool is_cooperative_{};
  std::array<std::uint32_t, max_in_flight> turns_{};
  std::uint64_t opened_{};
  std::uint64_t closed_{};
  index_range fresh_;
  std::uint64_t waiting_{};
  suspended_progress progress_;
  duration deadline_{};
  std::uint32_t turn_{};
  bool knows_records_{};  ///< The device has noted each block's, which a restore does not.
  bool is_crowded_{};
};

}  // namespace chunked::detail
