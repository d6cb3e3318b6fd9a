#pragma once

#include <chunked/detail/diagnostics/obstacle_text.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/sizing/range_sizer.hpp>
#include <chunked/detail/sizing/slice_sizer.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace chunked::detail {

/// Tells the user when a job cannot keep its budget, or keeps it only by crawling. Other work on
/// the GPU lengthens any measurement, so a warning blames the user's code only with evidence.
class budget_watch {
 public:
  budget_watch(const job_description& job, warning_sink& warnings)
      : job_(job), warnings_(&warnings) {}

  /// The budget to run with, for one that was asked for.
  [[nodiscard]] duration within_limit(duration budget) const {
    return (std::min)(budget, longest_budget(job_.watchdog));
  }

  void warn_if_lowered(duration asked) {
    if (within_limit(asked) == asked) return;
    warnings_->warn(warning_cause::budget_lowered, [&] {
      return "the budget of " + to_text(asked) + " is lowered to " + to_text(within_limit(asked)) +
             ", a quarter of the limit that this device's watchdog " +
             (job_.watchdog.assumed ? "is assumed to have" : "has") +
             ". Ask for no more than that, or use a device without a watchdog.";
    });
  }

  /// No budget holds for what the device launches.
  void warn_of_device_launches() {
    if (!job_.launches_from_device) return;
    warnings_->warn(warning_cause::device_launch, [] {
      return std::string(
          "the kernel can launch other kernels from the device. A tail launch runs after its "
          "slice, and so before the blocks of later slices, and no kernel that the device launches "
          "is sliced. Launch those from the host, after the job.");
    });
  }

  /// `budget` is the one that the sizer was given, here and below.
  void before_slice(const slice_sizer& sizer, duration budget) {
    if (job_.watchdog.limit && sizer.budget() > within_limit(sizer.budget())) {
      throw error(failure::misuse, skipping_text(sizer) + ". That needs a budget of " +
                                       to_text(sizer.budget()) +
                                       ", too near this device's watchdog limit of " +
                                       to_text(*job_.watchdog.limit) + ". " + compact_advice);
    }
    check_size(budget);
    if (is_grid_large(sizer, budget)) {
      warnings_->warn(warning_cause::large_grid, [&] {
        const std::string raised =
            sizer.budget() > budget ? ", which is raised to " + to_text(sizer.budget()) : "";
        return skipping_text(sizer) + ", against a budget of " + to_text(budget) + raised + ". " +
               compact_advice;
      });
    }
  }

  void after_slice(const slice_sizer& sizer, const slice_measurement& slice, duration budget,
                   bool is_last) {
    check_resume_time(slice.loops, sizer.budget());
    // Only a warning about the grid has told of a raised budget.
    if (is_grid_large(sizer, budget)) budget = sizer.budget();
    // On the CPU the deadline itself comes late, by as long as its thread takes to wake.
    const double slack = job_.unit == work_unit::cpu_item ? 1.25 : 1;
    const bool is_over = slice.elapsed > (std::max)(budget * slack, smallest_useful_budget);
    const bool is_suspect = is_over && is_one_long_strip(sizer, slice, budget);
    suspects_ = is_suspect ? suspects_ + 1 : 0;
    if (suspects_ >= slices_of_evidence) {
      unexplained_.reset();
      return warn_of_iteration(sizer, slice, budget);
    }
    if (is_over && !warnings_->has_given(warning_cause::long_iteration)) unexplained_ = slice;
    if (!unexplained_ || (is_suspect && !is_last)) return;
    warn_of_overrun(*unexplained_, budget, block_advice(sizer, *unexplained_, budget));
    unexplained_.reset();
  }

  void before_slice(const range_sizer& /*sizer*/, duration budget) { check_size(budget); }

  void after_slice(const range_sizer& sizer, const slice_measurement& range, duration budget,
                   bool /*is_last*/) {
    if (sizer.is_mostly_fixed_cost()) {
      warnings_->warn(warning_cause::small_budget, [&] {
        return "each range takes " + to_text(sizer.fixed_cost()) +
               " however few items it has, so at a budget of " + to_text(budget) +
               " the job is slow. That may be other work on the GPU, set-up in the range function, "
               "or what one thread needs. If it cannot be cut, use a budget of " +
               whole_milliseconds(100 * sizer.fixed_cost()) + ".";
      });
    }
    // A library loads each kernel on its first use, and picks other ones as the ranges grow.
    const bool may_have_loaded =
        ranges_ == 0 || (ranges_ < 16 && !last_was_over_ && range.host_time > range.elapsed / 2);
    ++ranges_;
    last_was_over_ = range.elapsed > (std::max)(budget, smallest_useful_budget);
    if (!last_was_over_ || (may_have_loaded && range.ran != job_.geometry.blocks)) return;
    warn_of_overrun(range, budget,
                    range.ran > job_.geometry.multiple && !sizer.has_risked_budget()
                        ? "its items cost more than those before, and a range cannot be cut short. "
                          "Put the dearest items first, or use a smaller budget than you need."
                        : "even the shortest range is too long. Give each item less work, lower "
                          "multiple_of, or raise the budget.");
  }

 private:
  static constexpr duration smallest_useful_budget{100e-6};
  /// Other work hardly holds up this many slices in a row at the same place.
  static constexpr std::uint64_t slices_of_evidence = 3;
  static constexpr const char* compact_advice =
      "Give the kernel a chunked::compact_slice, which launches only the blocks that run.";

  static std::string whole_milliseconds(duration time) {
    return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(time).count()) + " ms";
  }

  void check_size(duration budget) {
    if (budget >= smallest_useful_budget) return;
    warnings_->warn(warning_cause::small_budget, [&] {
      return "the budget of " + to_text(budget) +
             " is close to what it takes to start a slice, so the job will be slow and slices "
             "may overrun. Use a budget of 1 ms or more.";
    });
  }

  static bool is_grid_large(const slice_sizer& sizer, duration budget) {
    return sizer.evident_skipping() > (std::max)(budget, smallest_useful_budget) / 10;
  }

  void check_resume_time(const loop_measurement& loops, duration budget) {
    const bool is_slow = loops.resume_time > (std::max)(budget / 4, smallest_useful_budget);
    slow_resumes_ = is_slow ? slow_resumes_ + 1 : 0;
    if (slow_resumes_ < slices_of_evidence) return;
    warnings_->warn(warning_cause::slow_resume, [&] {
      return "a block takes " + to_text(loops.resume_time) +
             " to get back into its loop in each slice, against a budget of " + to_text(budget) +
             ". Put costly code before the loop under `if (!slice.resumed())` and keep its "
             "results, or raise the budget.";
    });
  }

  [[nodiscard]] bool has_long_strip(const slice_measurement& slice, duration budget) const {
    return job_.unit == work_unit::block && slice.loops.longest_strip > budget / 2;
  }

  /// A strip also looks long if the GPU turned to another process in the middle of it. But the GPU
  /// then gives this one a turn of a millisecond or more, which shows as time outside the strip.
  [[nodiscard]] bool is_one_long_strip(const slice_sizer& sizer, const slice_measurement& slice,
                                       duration budget) const {
    const duration strip = slice.loops.longest_strip;
    const duration outside =
        slice.elapsed - strip - slice.loops.resume_time - sizer.evident_skipping();
    return has_long_strip(slice, budget) && outside < (std::max)(duration{0.5e-3}, strip / 50);
  }

  static std::string iteration_advice(const slice_sizer& sizer, const slice_measurement& slice) {
    const duration needed = (std::max)(2 * slice.loops.longest_strip, slice.elapsed) +
                            2 * (slice.loops.resume_time + sizer.skipping());
    return "Give each iteration less work, or use a budget of " + whole_milliseconds(needed) + ".";
  }

  void warn_of_iteration(const slice_sizer& sizer, const slice_measurement& slice,
                         duration budget) {
    warnings_->warn(warning_cause::long_iteration, [&] {
      return "one iteration of the kernel's loop, or a run of them that suddenly cost more, took " +
             to_text(slice.loops.longest_strip) + ", too long for the budget of " +
             to_text(budget) + ". " + iteration_advice(sizer, slice);
    });
  }

  void warn_of_overrun(const slice_measurement& slice, duration budget, const std::string& advice) {
    warnings_->warn(warning_cause::long_block, [&] {
      return "a slice took " + to_text(slice.elapsed) + ", over the budget of " + to_text(budget) +
             ". Unless other work held it up, " + advice;
    });
  }

  [[nodiscard]] std::string block_advice(const slice_sizer& sizer, const slice_measurement& slice,
                                         duration budget) const {
    if (job_.unit != work_unit::block) {
      return "an item is too long. Give each item less work, or raise the budget.";
    }
    if (job_.obstacle != nullptr) return explain_obstacle(job_.obstacle);
    if (has_long_strip(slice, budget)) {
      return "some iterations of the loop are too long. " + iteration_advice(sizer, slice);
    }
    return slice.loops.began
               ? "the code outside the loop is too long. Move it into the loop, or raise "
                 "the budget."
               : "a block is too long. Make the kernel's long loop resumable with "
                 "slice.loop, give each block less work, or raise the budget.";
  }

  [[nodiscard]] std::string skipping_text(const slice_sizer& sizer) const {
    return "each launch spends about " + to_text(sizer.skipping()) + " skipping through " +
           std::to_string(job_.geometry.blocks) + " blocks" +
           (sizer.skipping() > sizer.evident_skipping() ? " or waiting for other work" : "");
  }

  job_description job_;
  warning_sink* warnings_;
  std::uint64_t slow_resumes_{};  ///< In a row.
  std::uint64_t suspects_{};      ///< Slices in a row that were one long strip.
  /// A slice over the budget, whose warning waits for the next ones to show the cause.
  std::optional<slice_measurement> unexplained_;
  std::uint64_t ranges_{};
  bool last_was_over_{};
};

}  // namespace chunked::detail
