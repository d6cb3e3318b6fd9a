#pragma once

#include <launch_timer.hpp>
#include <stdexcept>

#include <chunked/chunked.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bench {

using chunked::duration;

inline constexpr std::array<int, 3> budgets_ms{100, 16, 2};

/// The most that chunked aims for, at each of budgets_ms.
using targets = std::array<double, budgets_ms.size()>;

inline constexpr targets longest_launch_targets{1.00, 1.00, 1.05};
inline constexpr targets host_cpu_targets{0.01, 0.03, 0.10};

// Of the time over one launch's.
inline constexpr targets long_block_targets{1.005, 1.01, 1.04};
inline constexpr targets short_block_targets{1.02, 1.02, 1.05};
inline constexpr targets loop_targets{1.02, 1.03, 1.10};
inline constexpr targets hard_loop_targets{1.05, 1.06, 1.15};

/// What a rewritten kernel is held to.
enum class kernel_kind : std::uint8_t {
  not_rewritten,
  loops,  ///< It counts for the mean and the worst of those with loops.
  blocks_4us,
  blocks_50us,
  other,
};

/// A way to split a job by hand: by waves of blocks, by iterations, or by panels of columns.
struct split {
  std::uint64_t steps;
  /// Queues one launch of the steps [begin, end).
  std::function<void(std::uint64_t begin, std::uint64_t end)> queue;
};

/// By whole waves. `launch(first, count)` queues some blocks.
inline split split_by_waves(unsigned blocks, unsigned wave,
                            const std::function<void(unsigned, unsigned)>& launch) {
  return {(blocks - 1) / wave + 1, [=](std::uint64_t begin, std::uint64_t end) {
            const auto first = static_cast<unsigned>(begin) * wave;
            launch(first, std::min(static_cast<unsigned>(end) * wave, blocks) - first);
          }};
}

/// One job, in each of the forms in which it is run.
class workload {
 public:
  workload() = default;
  workload(const workload&) = delete;
  workload& operator=(const workload&) = delete;
  virtual ~workload() = default;

  /// Queues one launch of the unedited kernel.
  virtual void queue_whole() = 0;

  /// Runs it with chunked, in one of the ways that its entry names.
  virtual chunked::report run_sliced(std::size_t way, const chunked::options& options) = 0;
  [[nodiscard]] virtual int added_registers(std::size_t /*way*/) const { return 0; }
  /// Runs the unedited kernel with chunked, unless its entry says that it is not rewritten.
  virtual chunked::report run_rewritten(const chunked::options& /*options*/) {
    throw std::logic_error("this workload has no kernel to rewrite");
  }

  /// The first has the shortest steps.
  [[nodiscard]] virtual std::vector<split> splits() = 0;

  virtual void clear_result() = 0;
  /// Takes the present result as the right one.
  virtual void expect_result() = 0;
  [[nodiscard]] virtual bool has_expected_result() = 0;
};

struct workload_entry {
  std::string name;
  /// Up to two ways to run it with chunked after an edit. One without a name is left out.
  std::vector<std::string> ways;
  std::optional<targets> aims;  ///< For those.
  std::function<std::unique_ptr<workload>()> make;
  kernel_kind kind = kernel_kind::not_rewritten;
  bool has_baselines = true;
  /// It is run at this many of budgets_ms.
  std::size_t budgets = budgets_ms.size();
};

/// A job as an onlooker sees it.
struct observation {
  launch_times times;
  /// The longest that a small kernel on a high-priority stream took meanwhile.
  std::optional<duration> longest_wait;
};

/// What workloads run on: a GPU, or a simulation of one.
class machine {
 public:
  machine() = default;
  machine(const machine&) = delete;
  machine& operator=(const machine&) = delete;
  virtual ~machine() = default;

  /// A simulation has no host CPU time, cancel, registers or memory to measure.
  [[nodiscard]] virtual bool is_simulated() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual std::vector<workload_entry> workloads() = 0;

  [[nodiscard]] virtual duration now() const = 0;
  /// Returns when all queued work has ended.
  virtual void wait() = 0;
  virtual observation observe(const std::function<void()>& job) = 0;

  /// Frees all that earlier jobs have left on the device.
  virtual void reset() {}
  [[nodiscard]] virtual std::size_t used_bytes() const { return 0; }
};

}  // namespace bench
