#pragma once

#include <chunked/detail/sizing/job_geometry.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/detail/sizing/wave_floor.hpp>
#include <chunked/duration.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

namespace chunked::detail {

/// Measurements in, the length of the next range out. Lengths are counted in steps of
/// job_geometry::multiple items.
///
/// Nothing can cut a range short, so it aims at 18% of the budget (survivable_jump). A range takes
///
///     fixed cost + steps * cost per step
///
/// The cost per step comes from the last range alone. The fixed cost shows only between two
/// consecutive ranges of different lengths, so when the length settles, one now and then is a
/// probe: it is halved, or doubled if it is one step. If the fixed cost is large, ranges take more
/// of the budget.
///
/// The first range is one step, and each is at most four times as long as one that has been timed.
/// Where shorter ranges would be no quicker because they do not fill the GPU, wave_floor sets the
/// length.
class range_sizer {
 public:
  range_sizer(const job_geometry& job, duration budget) : job_(job), budget_(budget) {}

  [[nodiscard]] duration budget() const { return budget_; }
  void set_budget(duration budget) { budget_ = budget; }

  /// A change in the items' cost between two ranges can pass for a fixed cost, but hardly twice.
  [[nodiscard]] duration fixed_cost() const {
    if (!fixed_) return {};
    return (std::min)({*fixed_, earlier_fixed_.value_or(*fixed_), last_.time});
  }

  /// Whether, for many ranges now, much of the time has gone to the fixed cost.
  [[nodiscard]] bool is_mostly_fixed_cost() const { return wasteful_ranges_ >= 16; }

  /// Whether the last range was as long as it was although the one before spoke against that.
  [[nodiscard]] bool has_risked_budget() const { return has_risked_budget_; }

  [[nodiscard]] slice_plan plan() const {
    const double steps = next_steps();
    const std::uint64_t whole_steps = job_.blocks / job_.multiple;
    const bool fits = steps < 0x1p64 && static_cast<std::uint64_t>(steps) <= whole_steps;
    return {fits ? static_cast<std::uint64_t>(steps) * job_.multiple : job_.blocks};
  }

  /// Whether the next range may wait behind a running one, with which a driver may time it as one.
  [[nodiscard]] bool may_queue() const {
    return last_.steps > 0 &&
           2 * last_.time * (std::max)(next_steps() / last_.steps, 1.0) <= budget_;
  }

  /// A range never finds its work done by the one before.
  [[nodiscard]] static bool is_cheap_to_waste() { return false; }

  void observe(const slice_plan& plan, const slice_measurement& range) {
    const sample next{static_cast<double>(range.ran) / static_cast<double>(job_.multiple),
                      range.elapsed};
    done_ += range.ran;
    // The rest of a claim may be of any length, and the next range should not start from that.
    if (range.ran < plan.window / 2 && next.steps < last_.steps && next.time < last_.time) return;
    ++ranges_;
    ++alike_;
    may_have_loaded_ = ranges_ == 1 && range.host_time > range.elapsed / 2;
    has_risked_budget_ = next.steps * last_.time > last_.steps * budget_;
    floor_.observe(last_, next, budget_);
    const bool grew = next.steps > last_.steps;
    const sample shorter = grew ? last_ : next;
    const sample longer = grew ? next : last_;
    if (shorter.steps > 0 && longer.steps >= 1.5 * shorter.steps) {
      const duration per_step = (longer.time - shorter.time) / (longer.steps - shorter.steps);
      earlier_fixed_ = fixed_;
      fixed_ = std::clamp(shorter.time - per_step * shorter.steps, duration::zero(),
                          (std::min)(shorter.time, longer.time));
      if (alike_ > patience_) patience_ = (std::min)(4 * patience_, most_patience);
      alike_ = 0;
    }
    last_ = next;
    wasteful_ranges_ =
        fixed_cost() > (std::max)(aim() / 2, next.time / 3) ? wasteful_ranges_ + 1 : 0;
  }

 private:
  using sample = range_sample;

  /// Items may become this much dearer, with a tenth to spare, and a range still takes only twice
  /// the budget.
  static constexpr double survivable_jump = 11;
  static constexpr std::uint64_t most_patience = 128;

  [[nodiscard]] duration aim() const { return 2 * budget_ / survivable_jump; }

  /// How much longer than the last a range may get on trial, if its time grows with it.
  [[nodiscard]] double safe_growth() const {
    return job_.watchdog_limit ? (std::min)(*job_.watchdog_limit / 2 / last_.time, 4.0) : 4;
  }

  /// The time that a range should spend on its items.
  [[nodiscard]] duration item_time(duration fixed) const {
    // No length keeps the budget, so only speed is left to save.
    if (fixed > 0.85 * budget_) return fixed / 2;
    return (std::min)((std::max)(aim() - fixed, fixed), (2 * budget_ - fixed) / survivable_jump);
  }

  [[nodiscard]] double next_steps() const {
    if (last_.steps == 0) return 1;
    if (floor_.is_climbing()) {
      return std::floor(last_.steps *
                        std::clamp(safe_growth(), 1.0, last_.time > budget_ ? 4.0 : 2.0));
    }
    // One step is over the budget already, and two may take no longer.
    const bool is_untried = !fixed_ && !may_have_loaded_;
    if (is_untried && last_.steps == 1 && last_.time > budget_ && safe_growth() >= 2) return 2;

    const duration fixed = fixed_cost();
    const duration spent = last_.time - fixed;
    const duration wanted = item_time(fixed);
    const double limit = last_.time < aim() / 8 ? 4 : 2;
    const double growth = wanted >= limit * spent ? limit : wanted / spent;
    const double steps =
        floor_.best_steps().value_or((std::max)(std::floor(last_.steps * growth), floor_.steps()));

    const bool settled = steps < 1.5 * last_.steps && last_.steps < 1.5 * steps;
    if (!settled || alike_ < patience_) return steps;
    if (steps > 1) return std::floor(steps / 2);
    return may_probe_upward() ? 2 : 1;
  }

  /// If one step takes much of the budget, two may overrun it. That is risked only to save a long
  /// job from running at one step a range for no reason.
  [[nodiscard]] bool may_probe_upward() const {
    if (2 * last_.time <= 0.9 * budget_) return true;
    // Other work may have held up an earlier probe.
    const bool may_be_stale =
        alike_ >= (std::max)(ranges_ / 2, std::uint64_t{64}) && last_.time <= budget_;
    const bool may_be_fixed = !fixed_ || *fixed_ > last_.time / 2 || may_be_stale;
    return may_be_fixed && alike_ >= 8 && (job_.blocks - done_) / job_.multiple >= 32 &&
           2 * last_.time <= longest_probe;
  }

  /// A quarter of the shortest watchdog limit that systems come with.
  static constexpr duration longest_probe{0.5};

  job_geometry job_;
  duration budget_;
  sample last_{};
  std::optional<duration> fixed_;
  std::optional<duration> earlier_fixed_;
  wave_floor floor_;
  bool may_have_loaded_{};
  bool has_risked_budget_{};
  std::uint64_t done_{};
  std::uint64_t ranges_{};
  std::uint64_t alike_{};  ///< Ranges since two last differed enough to show the fixed cost.
  std::uint64_t patience_ = 2;
  std::uint64_t wasteful_ranges_{};
};

}  // namespace chunked::detail
