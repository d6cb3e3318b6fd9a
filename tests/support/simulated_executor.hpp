#pragma once

#include <support/run_saved.hpp>
#include <support/simulated_stream.hpp>

#include <chunked/detail/run/run_loop.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

namespace test {

struct simulated_job {
  std::uint64_t blocks{};
  std::function<duration(std::uint64_t block)> block_time;
  bool launches_whole_grid{};
  std::uint64_t resident = 64;
  duration skip_cost{8e-9};
  simulated_watchdog watchdog{};
  chunked::watchdog known_watchdog{};  ///< What the library is told of it.
  std::optional<std::uint64_t> stop_at{};
  std::uint64_t fault_at = UINT64_MAX;  ///< The block that kills its launch with `fault`.
  cudaError_t fault = cudaErrorIllegalAddress;
  duration claim_gap{};  ///< For which the device idles before each claim.
  bool preempts{};
  bool locks_managed_memory{};
  duration other_work{};  ///< That each launch waits for once its first block has come.
};

/// A GPU as the run loop sees it, on a virtual clock. Blocks start in order as places come free.
class simulated_executor final : public simulated_stream {
 public:
  explicit simulated_executor(simulated_job job) : job_(std::move(job)) {}

  [[nodiscard]] chunked::detail::job_description describe() const override {
    chunked::detail::job_description job{
        {job_.blocks, job_.resident, std::uint64_t{1} << 25, job_.launches_whole_grid,
         chunked::detail::guess_skip_cost(job_.resident)},
        chunked::detail::work_unit::block,
        this,
        true,
        job_.known_watchdog,
        {"_Z6renderPfN7chunked5sliceE"}};
    job.preempts = job_.preempts;
    job.locks_managed_memory = job_.locks_managed_memory;
    return job;
  }

  void assign(chunked::detail::index_range claim) override {
    spend_on_host(job_.claim_gap);
    simulated_stream::assign(claim);
  }

  void enqueue(const chunked::detail::slice_plan& plan) override {
    const chunked::detail::slice_measurement slice = run(plan);
    submit({slice, stopped_}, job_.watchdog, next_ > job_.fault_at ? job_.fault : cudaSuccess);
  }

  [[nodiscard]] std::uint64_t blocks_run() const { return next_; }

  /// How long the job takes as one launch.
  static duration unsliced_time(const simulated_job& job) {
    return simulated_executor(job).run({job.blocks, duration::max()}).elapsed;
  }

 private:
  chunked::detail::slice_measurement run(const chunked::detail::slice_plan& plan) {
    const std::uint64_t first = next_;
    const std::uint64_t end = std::min({job_.blocks, claim_end_, first + plan.window});
    std::priority_queue<duration, std::vector<duration>, std::greater<>> free_at(
        std::greater<>{}, std::vector<duration>(job_.resident));
    duration busy{};
    std::optional<duration> window_time;
    while (next_ < end && !stopped_ && free_at.top() < plan.deadline) {
      const duration done_at = free_at.top() + job_.block_time(next_);
      if (next_ + 1 == end) window_time = free_at.top();
      free_at.pop();
      free_at.push(done_at);
      busy = std::max(busy, done_at);
      stopped_ = job_.stop_at == next_++;
    }
    const std::uint64_t lead = job_.launches_whole_grid ? first : 0;
    const std::uint64_t skipped = job_.launches_whole_grid ? job_.blocks - (end - first) : 0;
    const double idle = static_cast<double>(skipped) + 1.5 * static_cast<double>(end - next_);
    return {busy + job_.skip_cost * idle + job_.other_work,
            next_ - first,
            end - next_,
            lead,
            job_.skip_cost * static_cast<double>(lead) + job_.other_work,
            {},
            window_time};
  }

  simulated_job job_;
  bool stopped_{};
};

inline chunked::report run(simulated_executor& gpu, const chunked::options& options) {
  return run_saved(gpu, chunked::detail::job_settings(options));
}

inline std::function<duration(std::uint64_t)> even(duration time) {
  return [time](std::uint64_t) { return time; };
}

}  // namespace test
