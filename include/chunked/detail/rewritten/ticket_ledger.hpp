#pragma once

#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/ptx/code.hpp>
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

  /// How a job's blocks are dealt to its launches.
  struct dealing {
    std::uint64_t most_waiting{};  ///< That can be suspended at once, or 0 if none ever is.
    std::uint64_t multiprocessors{1};
    bool is_cooperative{};
    std::uint32_t batch{1};  ///< The job's blocks for each of a launch.
  };

  ticket_ledger(const job_geometry& job, const dealing& deals)
      : job_(job), deals_(deals), fresh_{0, job.blocks} {}

  /// The blocks that have not started. No launch is in flight during these three.
  [[nodiscard]] index_range fresh() const { return fresh_; }
  void set_fresh(index_range blocks) { fresh_ = blocks; }

  void start_from(const saved_work& saved) {
    waiting_ = saved.suspended.size();
    progress_ = suspended_progress(saved.partly_done());
  }

  /// Sets the fields that differ between launches.
  void open(const slice_plan& plan, ptx::slice_parameters& slice) {
    const bool admits_wave = deals_.is_cooperative || (!plan.stress && should_admit_wave());
    std::uint64_t turns = deals_.is_cooperative ? left() : turns_for(plan);
    if (admits_wave && (waiting_ != 0 || opened_ != closed_)) turns = with_even_wave(turns);
    describe(plan, turns, admits_wave, slice);
    turns_[opened_++ % max_in_flight] = std::uint64_t{slice.turns} * deals_.batch;
    deadline_ = plan.deadline;
  }

  /// The same for slices of a queued job, which have to suit any position that they may find.
  void open_for_queue(const slice_plan& plan, bool is_first, ptx::slice_parameters& slice) const {
    // With one block for a multiprocessor at most, the device knows best which have no other work.
    const bool has_homes = deals_.most_waiting != 0 && job_.blocks > deals_.multiprocessors;
    const bool admits_wave = deals_.is_cooperative || (!plan.stress && has_homes);
    std::uint64_t turns = (std::min)(job_.blocks, plan.stress ? job_.resident : plan.window);
    if (plan.stress && is_first) turns = (std::min)(turns, (job_.blocks + 1) / 2);
    if (deals_.is_cooperative) turns = job_.blocks;
    describe(plan, admits_wave ? with_even_wave(turns) : turns, admits_wave, slice);
    slice.may_withhold = deals_.is_cooperative ? 0 : slice.admitted;
  }

  /// Lets close() take a record of a queued job, whichever it has taken before.
  void skip_to(const ptx::ticket_record& record) {
    waiting_ = record.waiting + record.resumed - record.suspended;
    fresh_.begin = fresh_.end - (record.outline.left - record.waiting) - record.fresh;
    turns_.fill(std::uint64_t{record.fresh} + record.resumed);
    progress_.forget_parts();
  }

  /// For the oldest launch. `closing_time` runs from the end of its kernel to that of the closing
  /// one.
  slice_result close(const ptx::ticket_record& record, duration closing_time) {
    if (record.outline.halt == slice_outline::failed) {
      throw error(
          failure::misuse,
          "the state of the suspended blocks is too large to save, because more ran at once "
          "than the device says that it holds. Launch fewer blocks.");
    }
    const std::uint64_t offered = (std::min)(turns_[closed_++ % max_in_flight], left());
    slice_result result;
    result.partly_done = progress_.add(record, waiting_, job_.blocks <= job_.resident);
    result.is_uncounted = record.is_work_unknown != 0;

    fresh_.begin += record.fresh;
    waiting_ = waiting_ - record.resumed + record.suspended;

    result.interrupted = record.was_interrupted != 0;
    slice_measurement& measured = result.measurement;
    measured.ran = std::uint64_t{record.fresh} + record.resumed;
    measured.refused = offered - measured.ran;
    measured.loops = {deals_.most_waiting != 0, record.resumed, record.suspended};
    const std::uint64_t opened_at = record.outline.opened_at;
    if (opened_at == 0) return result;
    const auto since_opening = [&](std::uint64_t time) {
      return duration{static_cast<double>(time - (std::min)(time, opened_at)) * 1e-9};
    };
    measured.elapsed =
        (std::max)(since_opening(record.outline.closed_at) - closing_time, duration::zero());
    if (record.last_ticket_at != 0) measured.window_time = since_opening(record.last_ticket_at);
    // The first wave is late if the device is busy, as with another program's work. Admitting such
    // a wave at any time would overrun the budget.
    is_crowded_ = record.first_wave_at == 0 || since_opening(record.first_wave_at) > deadline_ / 2;
    return result;
  }

  [[nodiscard]] running_work running() const {
    if (opened_ == closed_) return {};
    return {{fresh_.begin, end_in_flight()}, waiting_, {0, fresh_.begin}};
  }

 private:
  static constexpr std::uint64_t longest_stressed_ns = 5'000'000;

  /// Raises a launch's blocks to an even first wave. Each multiprocessor needs as many as it has
  /// suspended, whatever the others have.
  [[nodiscard]] std::uint64_t with_even_wave(std::uint64_t turns) const {
    return (std::max)(turns, (std::min)(ptx::round_up(job_.blocks, deals_.multiprocessors),
                                        job_.resident));
  }

  void describe(const slice_plan& plan, std::uint64_t turns, bool admits_wave,
                ptx::slice_parameters& slice) const {
    turns = ptx::round_up((std::max<std::uint64_t>)(turns, 1), deals_.batch);
    slice.batch = deals_.batch;
    slice.turns = static_cast<std::uint32_t>(turns / deals_.batch);
    slice.first_wave = static_cast<std::uint32_t>((std::min)(turns, job_.resident) / deals_.batch);
    slice.admitted = admits_wave ? slice.first_wave : 0;
    slice.blocks = fresh_.end;
    slice.may_be_empty = plan.queued && !deals_.is_cooperative ? 1 : 0;
    slice.deadline_ns = static_cast<std::uint64_t>(plan.deadline.count() * 1e9);
    // A device makes one or two cycles in a nanosecond.
    std::uint32_t cycles = 1;
    while (cycles < plan.strip.count() * 1.5e9) cycles *= 2;
    slice.poll_bits = ~(cycles - 1);
    slice.strip_mask = ~0U;
    slice.stress_seed = slice.stress_odds = 0;
    if (!plan.stress) return;
    // Under stress, strips have up to seven iterations and each poll suspends threads at random. A
    // thread that waits for a suspended one may not be picked for long, so the deadline is short.
    slice.deadline_ns = (std::min)(slice.deadline_ns, longest_stressed_ns);
    slice.poll_bits = ~0U;
    slice.strip_mask = (plan.stress->seed >> 8) % (std::min)(plan.stress->last_strip, 7U);
    slice.stress_seed = plan.stress->seed;
    slice.stress_odds = ~0U / (plan.stress->last_strip + 1);
  }

  /// The blocks that have not ended, as of the last record. Their number never grows.
  [[nodiscard]] std::uint64_t left() const { return fresh_.size() + waiting_; }

  /// The end of the range of blocks that the launches in flight may start.
  [[nodiscard]] std::uint64_t end_in_flight() const {
    std::uint64_t end = fresh_.begin;
    for (std::uint64_t slice = closed_; slice < opened_; ++slice)
      end += turns_[slice % max_in_flight];
    return (std::min)(end, fresh_.end);
  }

  /// Fresh blocks keep the device evenly full, except at the start and after the last of them. A
  /// block that comes late does little harm only if it can be suspended.
  [[nodiscard]] bool should_admit_wave() const {
    const bool is_start = opened_ == closed_ && waiting_ == 0;
    return deals_.most_waiting != 0 && !is_crowded_ && (is_start || end_in_flight() == fresh_.end);
  }

  [[nodiscard]] std::uint64_t turns_for(const slice_plan& plan) const {
    // Under stress a block is suspended while others still start, so only a launch of one wave
    // bounds their number. Half of the fresh blocks wait, so that even two take two slices.
    if (plan.stress) return (std::min)(waiting_ + (fresh_.size() + 1) / 2, job_.resident);
    // The device may be a launch ahead, and have suspended a wave that is not known here.
    const std::uint64_t unknown =
        opened_ != closed_ ? (std::min)(deals_.most_waiting, job_.resident) : 0;
    return (std::min)({plan.window + (std::max)(waiting_, unknown), left(), job_.max_window});
  }

  job_geometry job_;
  dealing deals_;
  std::array<std::uint64_t, max_in_flight> turns_{};  ///< In blocks of the job.
  std::uint64_t opened_{};
  std::uint64_t closed_{};
  index_range fresh_;
  std::uint64_t waiting_{};
  suspended_progress progress_;
  duration deadline_{};
  bool is_crowded_{};
};

}  // namespace chunked::detail
