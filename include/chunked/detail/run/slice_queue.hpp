#pragma once

#include <chunked/detail/diagnostics/diagnosis.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/run/slice_trace.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/duration.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace chunked::detail {

/// A slice, from its plan to its result.
struct tracked_slice {
  slice_plan plan;
  duration budget{};  ///< That it was planned for.
  duration queued_at{};
  slice_result result{};
  bool may_be_saved = true;
};

/// A job's slices in flight, and the sum of those that have ended.
class slice_queue {
 public:
  explicit slice_queue(executor& work) : work_(&work) {}

  [[nodiscard]] std::uint64_t enqueued() const { return enqueued_; }
  [[nodiscard]] std::uint64_t ended() const { return ended_; }
  [[nodiscard]] std::uint64_t in_flight() const { return enqueued_ - ended_; }
  /// Blocks that have not finished, the suspended ones included.
  [[nodiscard]] std::uint64_t left() const { return left_; }
  [[nodiscard]] std::uint64_t suspended() const { return suspended_; }
  [[nodiscard]] std::uint64_t unstarted() const { return left_ - suspended_; }

  /// Whether the oldest slice in flight has room for all blocks that have not started.
  [[nodiscard]] bool oldest_may_finish() const {
    return slices_[ended_ % max_in_flight].plan.window >= unstarted();
  }

  [[nodiscard]] duration oldest_budget() const { return slices_[ended_ % max_in_flight].budget; }

  /// For when push() or pop() has thrown.
  [[nodiscard]] last_slices last() const {
    const duration now = work_->now();
    const std::uint64_t count = in_flight() + (is_pushing_ ? 1 : 0);
    return {ended_ + 1, count, now - waiting_since_.value_or(now),
            count != 0 ? now - slices_[ended_ % max_in_flight].queued_at : duration::zero()};
  }

  /// Comes before the first slice.
  void start_from(const saved_work& saved) {
    left_ = saved.unfinished();
    suspended_ = saved.suspended.size();
  }

  /// For the blocks that the source of work gives, and those of a slice that does not count.
  void add(std::uint64_t blocks) { left_ += blocks; }

  void push(const slice_plan& plan, duration budget) {
    slices_[enqueued_ % max_in_flight] = {plan, budget, work_->now()};
    trace_.begin();
    is_pushing_ = true;
    work_->enqueue(plan);
    is_pushing_ = false;
    ++enqueued_;
  }

  /// Sleeps until the oldest slice has ended.
  tracked_slice pop() {
    tracked_slice slice = slices_[ended_ % max_in_flight];
    waiting_since_ = work_->now();
    slice.result = work_->wait();
    waiting_since_.reset();
    ++ended_;
    const slice_measurement& measured = slice.result.measurement;
    left_ -= measured.ran - measured.loops.suspended;
    suspended_ = suspended_ - measured.loops.resumed + measured.loops.suspended;
    trace_.end();
    if (in_flight() > 0 && left_ > 0) trace_.begin();
    return slice;
  }

 private:
  executor* work_;
  std::array<tracked_slice, max_in_flight> slices_{};
  slice_trace trace_;
  std::uint64_t enqueued_{};
  std::uint64_t ended_{};
  std::uint64_t left_{};
  std::uint64_t suspended_{};
  std::optional<duration> waiting_since_;
  bool is_pushing_{};
};

}  // namespace chunked::detail
