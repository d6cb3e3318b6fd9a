// The sizing rules on the simulated device of the tests. It has no loops.

#include "block_costs.hpp"
#include "machines.hpp"

#include <support/simulated_executor.hpp>

#include <algorithm>
#include <utility>

namespace bench {
namespace {

using test::simulated_executor;
using test::simulated_job;

/// A virtual clock, and the launches that have moved it.
struct timeline {
  duration now{};
  std::vector<duration> launches;
  bool is_busy{};

  void queue(duration launch) {
    if (!std::exchange(is_busy, true)) now += simulated_executor::submission;
    now += launch + simulated_executor::gap;
    launches.push_back(launch);
  }
};

class simulated_blocks final : public workload {
 public:
  simulated_blocks(timeline& line, simulated_job job) : line_(&line), job_(std::move(job)) {}

  void queue_whole() override { queue_waves(0, waves()); }

  chunked::report run_sliced(std::size_t way, const chunked::options& options) override {
    job_.launches_whole_grid = way == 0;
    simulated_executor gpu(job_);
    const chunked::report report = test::run(gpu, options);
    for (const auto& launch : gpu.launches()) line_->launches.push_back(launch.elapsed);
    line_->now += report.elapsed;
    blocks_run_ += gpu.blocks_run();
    return report;
  }

  [[nodiscard]] std::vector<split> splits() override {
    return {{waves(), [this](std::uint64_t begin, std::uint64_t end) { queue_waves(begin, end); }}};
  }

  void clear_result() override { blocks_run_ = 0; }
  void expect_result() override { expected_ = blocks_run_; }
  [[nodiscard]] bool has_expected_result() override { return blocks_run_ == expected_; }

 private:
  [[nodiscard]] std::uint64_t waves() const { return job_.blocks / job_.resident; }

  void queue_waves(std::uint64_t begin, std::uint64_t end) {
    const std::uint64_t first = begin * job_.resident;
    const simulated_job part{(end - begin) * job_.resident,
                             [&](std::uint64_t block) { return job_.block_time(first + block); }};
    line_->queue(simulated_executor::unsliced_time(part));
    blocks_run_ += part.blocks;
  }

  timeline* line_;
  simulated_job job_;
  std::uint64_t blocks_run_{};
  std::uint64_t expected_{};
};

class simulated_machine final : public machine {
 public:
  [[nodiscard]] bool is_simulated() const override { return true; }

  [[nodiscard]] std::string description() const override {
    return "SIMULATED, for lack of a GPU: these figures compare sizing rules on a virtual clock.";
  }

  [[nodiscard]] std::vector<workload_entry> workloads() override {
    std::vector<workload_entry> entries;
    for_each_block_job([&](const char* name, const targets& /*aims*/, auto shape) {
      const auto make = [this, shape] {
        const auto job = shape(static_cast<unsigned>(simulated_job{}.resident));
        const auto block_time = [cost = job.second](std::uint64_t block) {
          return duration{1e-6 * cost(static_cast<unsigned>(block))};
        };
        return std::make_unique<simulated_blocks>(line_, simulated_job{job.first, block_time});
      };
      entries.push_back({name, {"slice", "compact_slice"}, std::nullopt, make});
    });
    return entries;
  }

  [[nodiscard]] duration now() const override { return line_.now; }
  void wait() override { line_.is_busy = false; }

  observation observe(const std::function<void()>& job) override {
    const duration start = now();
    line_.launches.clear();
    job();
    const duration longest = *std::max_element(line_.launches.begin(), line_.launches.end());
    return {{line_.launches, longest, now() - start}, std::nullopt};
  }

 private:
  timeline line_;
};

}  // namespace

std::unique_ptr<machine> simulate_gpu() { return std::make_unique<simulated_machine>(); }

}  // namespace bench
