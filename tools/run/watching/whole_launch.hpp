#pragma once

#include "system/process.hpp"
#include "watching/contexts.hpp"
#include "watching/watched_launch.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace chunked_run {

/// A launch that goes to the driver as it is, between two events.
class whole_launch final : public watched_launch {
 public:
  whole_launch(launch_site where, std::string why)
      : watched_launch(std::move(where)),
        why_(std::move(why)),
        timer_(site.resources->take_timer()) {}

  /// Returns what `pass()` does.
  template <class Pass>
  CUresult run(const Pass& pass) {
    mark(launch_mark::running);
    const host_clock::time_point began = host_clock::now();
    const bool has_start = cudaEventRecord(timer_.start, site.stream) == cudaSuccess;
    const CUresult status = pass();
    const bool has_end = cudaEventRecord(timer_.end, site.stream) == cudaSuccess;
    host_time_ = host_clock::now() - began;
    mark(launch_mark::ended);
    const bool is_timed = has_start && has_end && status == CUDA_SUCCESS;
    if (!is_timed) site.resources->give_back(timer_);
    hand_over(is_timed);
    return status;
  }

  [[nodiscard]] bool is_sliced() const override { return false; }

  void tell_of_interrupt() override {
    if (host_clock::now() - made_at > the_settings().budget)
      say("Ctrl-C cannot cancel " + site.of->account.name + ", because " + why_ +
          (why_.back() == '.' ? "" : "."));
  }

 private:
  /// A call that takes longer has loaded the kernel, while its stream may have been idle.
  static constexpr duration longest_plain_call{1e-3};

  bool note_if_ended() override {
    const cudaError_t status = query(timer_.end);
    if (status == cudaErrorNotReady) {
      if (!seen_started_at_ && query(timer_.start) == cudaSuccess)
        seen_started_at_ = host_clock::now();
      // The clock comes first, since this thread may be held up at any point.
      if (seen_started_at_ && host_clock::now() - *seen_started_at_ > the_settings().budget &&
          query(timer_.end) == cudaErrorNotReady) {
        tell_of_overrun();
      }
      return false;
    }
    float milliseconds = 0;
    if (status != cudaSuccess ||
        cudaEventElapsedTime(&milliseconds, timer_.start, timer_.end) != cudaSuccess) {
      return true;
    }
    site.resources->give_back(timer_);
    note_length(duration{static_cast<double>(milliseconds) / 1e3});
    return true;
  }

  void note_length(duration between_events) const {
    const duration budget = the_settings().budget;
    const bool is_exact = host_time_ <= longest_plain_call;
    const duration least =
        is_exact ? between_events : std::max(between_events - host_time_, duration::zero());
    site.of->account.count_end(0, least);
    if (is_exact || least > budget || between_events <= budget * short_share)
      site.of->history.note(site.key, least, budget);
    if (least > budget) tell_of_overrun();
  }

  void tell_of_overrun() const {
    if (site.of->is_chosen) site.of->account.tell_of_overrun(why_);
  }

  std::string why_;
  launch_timer timer_;
  duration host_time_{};
  std::optional<host_clock::time_point> seen_started_at_;
};

}  // namespace chunked_run
