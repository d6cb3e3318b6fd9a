#pragma once

#include <chunked/detail/sizing/job_geometry.hpp>
#include <chunked/detail/sizing/skip_estimate.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/duration.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

namespace chunked::detail {

/// Measurements in, the next window and deadline out.
///
/// A plan makes room in the budget for the worst that a launch can do:
///
///     skip the grid + start blocks until the deadline + finish them + refuse the whole window
///
/// So a wrong prediction of the cost per block wastes a little time but does not overrun.
///
/// It learns the cost of a block, the cost of skipping one, and the tail, which is how long blocks
/// run on after the deadline. In a kernel with loops, the tail is a strip and the saving of the
/// state, rather than a whole block. The first slice knows none of these, and aims at a third of
/// the budget. A wave is the blocks that run at once.
///
/// A queued job applies a short form of this rule on the device: see queue/steering_decisions.hpp.
class slice_sizer {
 public:
  slice_sizer(const job_geometry& job, duration budget)
      : job_(job), requested_(budget), skip_(job) {}

  /// What each launch spends on blocks outside its window.
  [[nodiscard]] duration skipping() const { return skip_.per_launch(); }

  /// The part of that which cannot be put down to other work.
  [[nodiscard]] duration evident_skipping() const { return skip_.evident_per_launch(); }

  [[nodiscard]] duration fixed_cost() const { return skipping(); }

  /// The requested budget, raised if skipping would take more than half of it.
  [[nodiscard]] duration budget() const { return (std::max)(requested_, 2 * skipping()); }

  void set_budget(duration budget) { requested_ = budget; }

  /// Whether a launch that finds nothing to do costs less than waking the host to decide on it.
  [[nodiscard]] bool is_cheap_to_waste() const { return skipping() < host_round_trip; }

  /// A queued launch passes over the grid also after a cancel. Between long slices, the gap that it
  /// would close is not worth that.
  [[nodiscard]] bool may_queue() const { return is_cheap_to_waste() || budget() <= long_slice; }

  [[nodiscard]] slice_plan plan() const {
    const duration room = budget() * (1 - jitter_share) - skipping();
    if (!block_cost_) {
      // A launch of the whole grid pays for its blocks anyway, so its window may be generous.
      const double share = job_.launches_whole_grid ? 0.1 : 0.005;
      return plan_for(refusable_in(budget() * share), room * first_slice_share);
    }
    const duration tail = (std::max)(tail_, budget() * unseen_tail_share);
    const duration usable = (std::max)({room - tail, room * least_usable_share, earliest_deadline});
    const double expected = usable / (*block_cost_ + refusal_cost());
    // Loops stop together at a deadline, so blocks to spare keep the device full until then.
    if (has_loops_) {
      return plan_for(expected + (std::min)(expected / 2, refusable_in(budget() * waste_share)),
                      usable);
    }
    // Other blocks run to their ends. Whole waves give each multiprocessor as many of them, where a
    // deadline would leave some a block behind.
    const auto wave = static_cast<double>(job_.resident);
    return plan_for(std::floor(expected * window_share / wave) * wave, usable);
  }

  /// The plan for a queued job's first slice. All of its slices have this window, so that is a
  /// compromise: what the deadline leaves of it has to be refused, and each end of it idles the
  /// device. Their sum is least for a window that goes as the root of the budget. A launch of
  /// the whole grid pays for all blocks at each end of a window, so it gets a wide one.
  [[nodiscard]] slice_plan plan_for_queue() const {
    const auto blocks = static_cast<double>(job_.blocks);
    const auto wave = static_cast<double>(job_.resident);
    const duration refusal = job_.launches_whole_grid
                                 ? budget() * least_usable_share
                                 : queued_refusal * std::sqrt(budget() / duration{0.1});
    const double widest = (std::min)((std::max)(refusable_in(refusal), 4 * wave),
                                     static_cast<double>(job_.max_window));
    // The last window is as full as the others.
    const double window = std::ceil(blocks / std::ceil(blocks / widest));
    const duration room = budget() * (1 - jitter_share) - skipping();
    slice_plan first = plan_for(window - wave, room * first_slice_share);
    first.queued = true;
    return first;
  }

  /// What the device needs to set the deadlines of the slices that follow that one.
  [[nodiscard]] deadline_rule rule_for(const slice_plan& first) const {
    const auto nanoseconds = [](duration time) { return static_cast<float>(time.count() * 1e9); };
    return {nanoseconds(skipping() + refusal_cost() * static_cast<double>(first.window)),
            nanoseconds(earliest_deadline),
            static_cast<float>(job_.resident),
            static_cast<float>(1 - jitter_share),
            static_cast<float>(first_slice_share),
            static_cast<float>(unseen_tail_share),
            static_cast<float>(least_usable_share),
            static_cast<float>(tail_safety),
            static_cast<float>(tail_memory),
            static_cast<std::uint32_t>(first.window)};
  }

  void observe(const slice_plan& plan, const slice_measurement& slice) {
    skip_.observe(plan, slice);
    if (slice.ran == 0) return;

    const auto ran = static_cast<double>(slice.ran);
    const auto refused = static_cast<double>(slice.refused);
    const double skipped = static_cast<double>(job_.blocks) - ran - refused;
    const duration idle = skip_.per_skipped_block() * skipped + skip_.per_refused_block() * refused;
    const bool met_deadline = slice.refused > 0 || slice.loops.suspended > 0;
    const duration busy =
        (std::max)(slice.elapsed - idle, met_deadline ? plan.deadline : duration::zero());
    has_loops_ = has_loops_ || slice.loops.began;
    const duration cost =
        has_loops_ ? cost_with_loops(plan, slice, busy) : cost_in_waves(plan, slice, busy);
    note_second_wave(slice);
    block_cost_ = (std::max)({cost, skip_.per_refused_block(), cheapest_block});

    // When blocks move in step, the time past the deadline depends on where in a wave the deadline
    // fell. The mean life of a block does not. A block with a resumable loop can be
    // stopped after any strip.
    const duration block_life = busy / ran * (std::min)(ran, static_cast<double>(job_.resident));
    const duration unstoppable = slice.loops.began ? slice.loops.longest_strip : block_life;
    // Without loops a window ends before the deadline, but the next one may end right at it.
    const duration drain = busy - slice.window_time.value_or(busy);
    const duration overshoot =
        (std::max)(busy - plan.deadline, has_loops_ ? duration::zero() : drain) * tail_safety;
    tail_ = (std::min)((std::max)({unstoppable, overshoot, tail_ * tail_memory}), budget());
    drain_ = (std::max)({tail_, drain, drain_ * tail_memory});
    if (slice.loops.longest_strip > budget() * unseen_tail_share) uneven_loops_ = true;
  }

 private:
  /// About what the device idles when the host has to wake before it queues a slice.
  static constexpr duration host_round_trip{50e-6};
  static constexpr duration long_slice{0.25};
  static constexpr duration prompt_refusal{0.8e-3};
  static constexpr duration queued_refusal{0.6e-3};  ///< At a budget of 100 ms.
  static constexpr double jitter_share = 0.02;
  static constexpr double first_slice_share = 1.0 / 3;
  /// Blocks may become this long without notice, and the launch still fits.
  static constexpr double unseen_tail_share = 0.1;
  /// Blocks so long that they leave less than this cannot be helped by an earlier deadline.
  static constexpr double least_usable_share = 1.0 / 8;
  static constexpr double waste_share = 0.002;
  /// So that jitter does not make the deadline cut the last wave.
  static constexpr double window_share = 0.995;
  static constexpr double most_patience = 64;
  static constexpr double tail_safety = 1.25;
  static constexpr double tail_memory = 0.9;
  /// Long enough for a GPU to start one full wave.
  static constexpr duration earliest_deadline{20e-6};
  /// Thirty years, which a 64-bit count of nanoseconds can add to the time of day.
  static constexpr duration latest_deadline{1e9};
  static constexpr duration cheapest_block{1e-12};
  /// A look at the clock takes about a microsecond, and some clocks tick no faster.
  static constexpr duration shortest_strip{10e-6};
  static constexpr duration longest_strip{200e-6};

  /// No block starts after the deadline. Counting the tail too would shrink each window to a
  /// fraction of the last.
  [[nodiscard]] static duration cost_with_loops(const slice_plan& plan,
                                                const slice_measurement& slice, duration busy) {
    duration starting = (std::min)(busy, plan.deadline);
    if (slice.loops.suspended > 0 && slice.refused == 0) {
      starting = (std::min)(starting, slice.window_time.value_or(starting));
    }
    return starting / static_cast<double>(slice.ran);
  }

  /// The first wave starts at once, and each later block when one has ended. That pace holds
  /// however long the last blocks run on. A single wave does not show it, so then the last estimate
  /// fades, until a second wave is tried again.
  [[nodiscard]] duration cost_in_waves(const slice_plan& plan, const slice_measurement& slice,
                                       duration busy) const {
    const duration most = 2 * (std::min)(busy / static_cast<double>(slice.ran),
                                         plan.deadline / static_cast<double>(job_.resident));
    if (slice.ran <= job_.resident) {
      if (slice.refused > 0 || !block_cost_) return most;
      return (std::min)(most, *block_cost_) * std::exp2(-1 / patience_);
    }
    const duration starting = slice.refused > 0
                                  ? plan.deadline
                                  : slice.window_time.value_or((std::min)(busy, plan.deadline));
    return (std::min)(most, starting / static_cast<double>(slice.ran - job_.resident));
  }

  /// A second wave that is refused whole costs next to nothing. One that is cut leaves most of the
  /// device idle while it runs, so each such try puts off the next for longer.
  void note_second_wave(const slice_measurement& slice) {
    if (slice.ran >= 2 * job_.resident) {
      patience_ = 1;
    } else if (slice.ran > job_.resident && slice.refused > 0) {
      patience_ = (std::min)(4 * patience_, most_patience);
    }
  }

  /// What one more block in the window adds to the worst case.
  [[nodiscard]] duration refusal_cost() const {
    return skip_.per_refused_block() - skip_.per_skipped_block();
  }

  [[nodiscard]] double refusable_in(duration time) const {
    const duration cost = refusal_cost();
    return cost > duration::zero() ? time / cost : static_cast<double>(job_.blocks);
  }

  /// After a cancel, the rest of two windows has to be refused, which at a long budget could take a
  /// noticeable time. There a compact launch is kept short, unless waiting for its last blocks
  /// would then take over half a percent of the job.
  [[nodiscard]] double longest_prompt_window() const {
    if (job_.launches_whole_grid || budget() <= long_slice) return static_cast<double>(job_.blocks);
    return (std::max)(refusable_in(prompt_refusal), block_cost_ ? 200 * drain_ / *block_cost_ : 0);
  }

  /// Adds the wave that is under way at the deadline, and sets aside the time to refuse them all.
  [[nodiscard]] slice_plan plan_for(double blocks, duration usable) const {
    const std::uint64_t limit = (std::min)(job_.blocks, job_.max_window);
    const double wanted =
        (std::min)(blocks, longest_prompt_window()) + static_cast<double>(job_.resident);
    const std::uint64_t window =
        wanted < static_cast<double>(limit) ? static_cast<std::uint64_t>(wanted) : limit;
    const duration deadline = usable - refusal_cost() * static_cast<double>(window);
    return {window, std::clamp(deadline, earliest_deadline, latest_deadline),
            std::clamp(budget() / 64, shortest_strip, longest_strip), uneven_loops_ ? 1U : 3U};
  }

  job_geometry job_;
  duration requested_;
  skip_estimate skip_;
  std::optional<duration> block_cost_;  ///< The time from one block's start to the next one's.
  duration tail_{};                     ///< How long blocks run on after the deadline.
  duration drain_{};                    ///< And after the window's last one has started.
  /// The slices of one wave in which the cost of a block fades by half.
  double patience_ = 1;
  /// Where a dear iteration recurs, a strip that grew eightfold could take in seven of them.
  bool uneven_loops_{};
  bool has_loops_{};
};

}  // namespace chunked::detail
