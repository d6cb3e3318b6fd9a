#pragma once

#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/job_saver.hpp>
#include <chunked/detail/run/slice_queue.hpp>
#include <chunked/detail/sharing/agreement.hpp>
#include <chunked/detail/sharing/claim_list.hpp>
#include <chunked/detail/sharing/participant.hpp>
#include <chunked/detail/sharing/shared_counters.hpp>
#include <chunked/detail/sizing/claim_sizer.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail {

/// Which work of a shared job comes next, and how the whole job stands.
///
/// The executor works on one claim, while the next is fetched. A `time` is that of
/// job_clock::active().
///
/// A kernel's blocks keep their numbers. With nothing in flight, the host moves the executor on to
/// the next claim, while suspended blocks stay where they are. That costs a round trip to the host
/// for each claim, and a slice no instruction. A for_each lays new bands over each claim, and so
/// has to finish one claim before it starts the next.
class job_claims {
 public:
  job_claims(participant& self, executor& work, slice_queue& queue)
      : self_(&self),
        part_(&self.work()),
        counters_(&self.counts()),
        work_(&work),
        queue_(&queue) {}

  /// Waits for all participants. Returns false if one was cancelled before it started.
  bool begin(job_saver& saver, job_link& link, warning_sink& warnings) {
    const job_geometry job = work_->describe().geometry;
    const item_grid* const grid = part_->grid();
    units_ = grid != nullptr ? grid->count() : job.blocks;
    part_->begin(self_->count(), units_);

    start_message own;
    own.lanes = lanes_ = grid != nullptr ? grid->lanes() : job.resident;
    own.is_cancelled = link.started_cancelled();
    own.files = saver.found();
    const auto warn = [&](duration waited) {
      warnings.warn(warning_cause::participant_late, [&] {
        return "participant " + std::to_string(self_->index()) + " has waited " + to_text(waited) +
               " for the others. A shared job starts once all " + std::to_string(self_->count()) +
               " have called it, each on a thread or in a process of its own.";
      });
    };
    const std::optional<std::vector<start_message>> start_messages =
        self_->exchange_start(std::move(own), [&] { return link.is_cancelled(); }, warn);
    if (!start_messages) return false;
    const std::vector<start_message>& all = *start_messages;
    check_shapes(all);
    if (std::any_of(all.begin(), all.end(),
                    [](const start_message& g) { return g.is_cancelled; })) {
      self_->exchange_end({});
      return false;
    }
    check_all_files_are_read(all);
    restart_plan plan = plan_restart(all, units_);
    is_restored_ = std::count(plan.restores.begin(), plan.restores.end(), true) != 0;
    must_restore_ = plan.restores[self_->index()];
    if (!must_restore_) saver.set_aside();
    done_at_start_ = plan.done;
    claims_ = claim_list(std::move(plan.uncovered));
    take_first_claim(all, job.multiple);
    channel& others = self_->own_channel();
    if (others.needs_progress_calls()) work_->set_poll_task([&others] { others.make_progress(); });
    started_ = sent_at_ = polled_ = work_->now();
    return true;
  }

  /// Whether any participant goes on from a file.
  [[nodiscard]] bool is_restored() const { return is_restored_; }

  /// Comes after the queue's start_from().
  void start_from(const saved_work& saved, const saved_share& share) {
    part_->start_from(share);
    partly_done_ = saved.partly_done();
    own_at_start_ = own_done_ = static_cast<double>(part_->size()) - unfinished_units();
    must_restore_ = false;
  }

  /// The whole job's units, and those that are known to be done.
  [[nodiscard]] double units() const { return static_cast<double>(units_); }
  [[nodiscard]] double done() const { return done_at_start_ + done_since_; }

  [[nodiscard]] bool is_finished() const { return counters_->sums().idle == self_->count(); }
  [[nodiscard]] bool is_stopped() const { return counters_->sums().stopped != 0; }
  [[nodiscard]] bool is_halted() const { return is_stopped() || counters_->sums().halted != 0; }

  [[nodiscard]] bool has_claim() const { return claims_.size() != 0; }

  /// Whether the next claim may start beside blocks that are suspended.
  [[nodiscard]] bool overlaps_claims() const { return part_->grid() == nullptr; }

  [[nodiscard]] bool can_take_claim() const {
    return has_claim() && !must_restore_ && queue_->in_flight() == 0 && has_started_all_blocks();
  }

  void take_claim(duration time) {
    if (queue_->left() == 0) measured_at_ = time;
    const index_range blocks = part_->take(claims_.take());
    work_->assign(blocks);
    queue_->add(blocks.size());
  }

  void note_slice(const slice_result& slice, duration time) {
    partly_done_ = slice.partly_done;
    const double before =
        std::exchange(own_done_, static_cast<double>(part_->size()) - unfinished_units());
    if (slice.measurement.ran != 0) {
      sizer_.observe(own_done_ - before, time - std::exchange(measured_at_, time));
    }
    receive_answer();
    update_done();
  }

  /// Takes in an answer, if one has come.
  void receive_answer() { collect(duration::zero()); }

  /// Adds this participant's changes and next claim to the counters, unless an answer is still due.
  /// It never waits.
  void send_update(bool may_claim, duration fixed_cost) {
    if (counters_->is_waiting()) return;
    if (may_claim && needs_claim() && unclaimed() != 0) {
      counter_values amounts;
      amounts.claimed = sizer_.claim(situation(fixed_cost));
      if (amounts.claimed != 0) {
        round_trip_ *= 0.97;
        send(amounts);
        if (counters_->is_waiting()) return;
      }
    }
    counter_values amounts;
    if (needs_claim() && unclaimed() == 0 && queue_->left() == 0) amounts.idle = 1 - sent_.idle;
    if (amounts.idle != 0 || work_->now() >= next_poll()) send(amounts);
  }

  /// The latest time on the executor's clock at which an idle participant calls receive_answer()
  /// and send_update() again.
  [[nodiscard]] duration next_poll() const {
    return counters_->is_waiting() ? work_->now() + poll_interval() : polled_ + poll_interval();
  }

  /// Waits a little for an answer. Returns false if none is due.
  bool await_answer() {
    if (!counters_->is_waiting()) return false;
    collect(poll_interval());
    round_trip_ = (std::max)(round_trip_, work_->now() - sent_at_);
    return true;
  }

  /// Tells the others to end, if that needs no wait.
  void try_to_halt(bool stopped_early) {
    receive_answer();
    if (is_finished() || counters_->is_waiting() || std::exchange(has_halted_, true)) return;
    counter_values amounts;
    (stopped_early ? amounts.stopped : amounts.halted) = 1;
    send(amounts);
  }

  /// Waits until all have ended, and returns how the job has.
  outcome end(bool stopped_early) {
    while (await_answer()) try_to_halt(stopped_early);
    try_to_halt(stopped_early);
    std::uint64_t finished = 0;
    for (const end_message& one :
         self_->exchange_end({queue_->left() == 0 ? part_->size() : 0, stopped_early})) {
      if (one.stopped_early) return outcome::stopped_early;
      finished += one.finished;
    }
    return finished == units_ ? outcome::finished : outcome::cancelled;
  }

 private:
  // Fixed points, with room for the sums.
  static constexpr double whole_job = 0x1p62;
  static constexpr double job_a_second = 0x1p32;
  static constexpr double highest_pace = 0x1p44;

  void take_first_claim(const std::vector<start_message>& all, std::uint64_t multiple) {
    std::vector<std::uint64_t> lanes;
    lanes.reserve(all.size());
    for (const start_message& one : all) lanes.push_back(one.lanes);
    sizer_ = claim_sizer(claims_.places(), lanes, self_->index(), multiple);
    claims_.set({sizer_.first_begin(), sizer_.first_end()});
  }

  [[nodiscard]] bool needs_claim() const { return !has_claim() && !must_restore_; }

  [[nodiscard]] bool has_started_all_blocks() const {
    return (overlaps_claims() ? queue_->unstarted() : queue_->left()) == 0;
  }

  /// The unfinished units that the executor has.
  [[nodiscard]] double unfinished_units() const {
    return (static_cast<double>(queue_->left()) - partly_done_) * part_->units_per_block();
  }

  [[nodiscard]] std::uint64_t unclaimed() const {
    const std::uint64_t open = claims_.places() - sizer_.preassigned();
    return open - (std::min)(open, counters_->sums().claimed);
  }

  /// Idle participants learn of the end this late, so it is a small part of the job's time. Many of
  /// them must not swamp the counters.
  [[nodiscard]] duration poll_interval() const {
    if (self_->own_channel().needs_progress_calls()) return poll_task_interval;
    const duration least = duration{10e-6} * static_cast<double>(self_->count() + 10);
    return (std::max)((std::min)((work_->now() - started_) / 200, duration{20e-3}), least);
  }

  [[nodiscard]] claim_situation situation(duration fixed_cost) const {
    const counter_values sums = counters_->sums();
    claim_situation now;
    now.unclaimed = static_cast<double>(unclaimed());
    now.unfinished = units() - done();
    now.held = queue_->left() != 0 ? (std::max)(unfinished_units(), 1e-9) : 0;
    if (has_started_all_blocks()) {
      now.free_lanes = static_cast<double>(lanes_ - (std::min)(lanes_, queue_->suspended()));
    }
    now.others_pace = static_cast<double>(sums.pace - sent_.pace) / job_a_second * units();
    now.unpaced = static_cast<double>(self_->count() - 1 - (sums.paced - sent_.paced));
    now.staleness = work_->now() - sent_at_;
    now.round_trip = round_trip_;
    now.fixed_cost = fixed_cost;
    now.age = work_->now() - started_;
    return now;
  }

  /// Adds what has changed in the progress and the pace.
  void send(counter_values amounts) {
    const double per_unit = 1 / (std::max)(units(), 1.0);
    const double own = (std::max)(own_done_ - own_at_start_, 0.0);
    const double pace = (std::min)(sizer_.pace() * per_unit * job_a_second, highest_pace);
    const auto change = [](std::uint64_t& sent, double value) {
      const std::uint64_t before = std::exchange(sent, static_cast<std::uint64_t>(value));
      return sent - before;
    };
    amounts.done = change(sent_.done, own * per_unit * whole_job);
    amounts.pace = change(sent_.pace, pace);
    amounts.paced = change(sent_.paced, pace >= 1 ? 1 : 0);
    sent_.idle += amounts.idle;
    sent_.claimed = amounts.claimed;
    sent_at_ = work_->now();
    counters_->add(amounts);
    receive_answer();
  }

  void collect(duration timeout) {
    if (!counters_->collect(timeout)) return;
    polled_ = work_->now();
    const counter_values sums = counters_->sums();
    others_done_ = static_cast<double>(sums.done - sent_.done) / whole_job * units();
    update_done();
    if (sent_.claimed == 0) return;
    const std::uint64_t end = sizer_.preassigned() + sums.claimed;
    claims_.set({end - sent_.claimed, end});
  }

  void update_done() {
    const double sum = others_done_ + own_done_ - own_at_start_;
    done_since_ = (std::min)((std::max)(done_since_, sum), units() - done_at_start_);
  }

  participant* self_;
  own_part* part_;
  shared_counters* counters_;
  executor* work_;
  slice_queue* queue_;
  std::uint64_t units_{};
  std::uint64_t lanes_{};
  claim_list claims_;
  claim_sizer sizer_;
  counter_values sent_;  ///< The sums of this participant's additions, but only its last claim.
  duration started_{};
  duration sent_at_{};
  duration polled_{};  ///< When the last answer was taken in.
  duration round_trip_{};
  duration measured_at_{};
  double partly_done_{};  ///< In blocks. The other amounts are in units.
  double done_at_start_{};
  double done_since_{};
  double own_at_start_{};
  double own_done_{};
  double others_done_{};
  bool is_restored_{};
  bool has_halted_{};
  bool must_restore_{};
};

}  // namespace chunked::detail
