#pragma once

#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <algorithm>
#include <cstdint>

namespace chunked::detail {

/// Sums up what a rewritten kernel's suspended warps report, as the finished parts of their blocks.
class suspended_progress {
 public:
  suspended_progress() = default;
  explicit suspended_progress(double partly_done) : partly_done_(partly_done) {}

  /// For when launches have been left out, in which any of the parts may have been finished.
  void forget_parts() { partly_done_ = 0; }

  /// Returns the parts after a launch. With the finished blocks, they never fall.
  /// @param waiting The blocks that were suspended before it.
  /// @param is_one_wave All blocks of the job run at once.
  double add(const ptx::ticket_record& record, std::uint64_t waiting, bool is_one_wave) {
    const auto reports =
        static_cast<double>(record.work_left % (std::uint64_t{1} << ptx::work_shift));
    const double left =
        static_cast<double>(record.work_left >> ptx::work_shift) / ptx::staging_head::whole_work;
    const auto unmoved = static_cast<double>(waiting - record.resumed);
    double parts = waiting != 0 ? partly_done_ * unmoved / static_cast<double>(waiting) : 0;
    if (reports != 0) {
      warps_in_block_ = (std::max)(warps_in_block_, reports / record.suspended);

      const double slowest = static_cast<double>(record.most_work_left) /
                             ptx::staging_head::whole_work * record.suspended;
      const double mean = left / warps_in_block_;
      parts += record.suspended - (is_one_wave ? mean + slowest_weight * (slowest - mean) : mean);
    }
    const auto finished = static_cast<double>(record.fresh + record.resumed - record.suspended);
    return partly_done_ = std::clamp((std::max)(parts, partly_done_ - finished), 0.0,
                                     (unmoved + record.suspended) * nearly_all);
  }

 private:
  /// A grid of one wave counts by its mean and, with this weight, by its slowest warp. The job ends
  /// with that warp, but it runs several times as fast once the others have ended. The weight is
  /// fitted to kernels that fill a Hopper GPU.
  static constexpr double slowest_weight = 0.1;
  static constexpr double nearly_all = 1 - 1e-7;

  double partly_done_{};
  /// The most that have reported for each block. Warps that never loop are no work.
  double warps_in_block_{};
};

}  // namespace chunked::detail
