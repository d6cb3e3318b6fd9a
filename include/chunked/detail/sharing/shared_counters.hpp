#pragma once

#include <chunked/detail/sharing/channel.hpp>
#include <chunked/duration.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace chunked::detail {

/// A job's counters by name: either sums over all participants, or what one of them adds.
struct counter_values {
  std::uint64_t claimed{};  ///< Units of work, after those of the first claims.
  std::uint64_t done{};     ///< A fraction of the job, in fixed point.
  std::uint64_t pace{};     ///< A fraction of the job each second, likewise.
  // These count participants.
  std::uint64_t paced{};    ///< That are part of `pace`.
  std::uint64_t idle{};     ///< That have finished their work, and found no more.
  std::uint64_t stopped{};  ///< Early.
  std::uint64_t halted{};   ///< By a cancel or an exception.
};

/// One participant's view of a job's counters. They are never cleared, so each job counts from
/// where it finds them.
class shared_counters {
 public:
  explicit shared_counters(channel& own) : channel_(&own) {}

  /// For one participant to call, while no job is adding.
  [[nodiscard]] counters read_origin() {
    add({});
    finish_addition();
    return seen_;
  }

  void start_from(const counters& origin) { seen_ = origin_ = origin; }

  /// As of the last answer, with the amounts that it was the answer to.
  [[nodiscard]] counter_values sums() const {
    const auto at = [this](std::size_t i) { return seen_[i] - origin_[i]; };
    return {at(0), at(1), at(2), at(3), at(4), at(5), at(6)};
  }

  [[nodiscard]] bool is_waiting() const { return sent_.has_value(); }

  /// No earlier addition is waiting for its answer.
  void add(const counter_values& own) {
    sent_ = counters{own.claimed, own.done, own.pace, own.paced, own.idle, own.stopped, own.halted};
    channel_->begin_addition(*sent_);
  }

  /// Returns whether an answer has come.
  bool collect(duration timeout) {
    if (!sent_) return false;
    const std::optional<counters> before = channel_->await_addition(timeout);
    if (!before) return false;
    for (std::size_t i = 0; i < seen_.size(); ++i) seen_[i] = (*before)[i] + (*sent_)[i];
    sent_.reset();
    return true;
  }

  void finish_addition() {
    while (is_waiting()) collect(duration{1});
  }

 private:
  channel* channel_;
  counters origin_{};
  counters seen_{};
  std::optional<counters> sent_;
};

}  // namespace chunked::detail
