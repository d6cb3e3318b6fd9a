#pragma once

#include <chunked/detail/control/interruptible_work.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/sizing/job_geometry.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/devices.hpp>
#include <chunked/duration.hpp>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace chunked::detail {

/// A driver may time a batch of queued launches as one.
inline constexpr std::size_t max_in_flight = 2;

/// What the user has written, and so what a warning tells them to change.
enum class work_unit { block, device_item, cpu_item, range };

struct job_description {
  job_geometry geometry;
  work_unit unit{};
  /// The same for all jobs of one kernel or function.
  const void* identity{};
  /// Whether a slice can wait in a queue behind the running one.
  bool queues{};
  chunked::watchdog watchdog{};
  symbol name{};  ///< Of the kernel or function.
  bool preempts{};
  /// Host code that touches managed memory crashes while a slice is running.
  bool locks_managed_memory{};
  bool launches_from_device{};
  /// Null unless the kernel has been rewritten. Then it is what keeps threads from being suspended,
  /// completing "the kernel has ...", and empty if nothing does. It outlives the job.
  const char* obstacle{};
};

/// The blocks that the slices in flight may be running.
struct running_work {
  index_range fresh;
  std::uint64_t suspended{};
  index_range suspended_span;
};

struct slice_result {
  slice_measurement measurement;
  bool stopped_early{};
  /// The finished parts of all suspended blocks, in blocks.
  double partly_done{};
  /// If so, its measurement says little about the next slice.
  bool interrupted{};
  /// Threads are in a loop that is not counted, so `partly_done` says nothing of the time left.
  bool is_uncounted{};
};

/// The blocks of a wave or two finish late and close together, so their count is no measure.
inline bool shows_time_left(const job_geometry& job, const slice_result& slice,
                            std::uint64_t suspended) {
  return suspended == 0 || (slice.partly_done > 0 && !slice.is_uncounted) ||
         job.blocks > 2 * job.resident;
}

/// What a job's thread must call every so often while it waits for a slice. Only MPI's rank 0 has
/// one.
using poll_task = std::function<void()>;
inline constexpr std::chrono::microseconds poll_task_interval{200};

/// What a job's thread does, once, if it has waited this long for one slice.
struct overdue_alarm {
  duration after{};
  std::function<void()> action;  ///< Empty for none.
};

/// Runs the slices of one job, and remembers which of its blocks have run.
class executor : public interruptible_work {
 public:
  [[nodiscard]] virtual job_description describe() const = 0;

  /// False once the executor knows that the job ends with the slices in flight.
  [[nodiscard]] virtual bool takes_slices() const { return true; }

  /// Limits a shared job to these blocks, and those that are suspended. It comes before the first
  /// slice, unless restore() does, and then whenever none is in flight and no block is waiting.
  virtual void assign(index_range claim) = 0;

  /// Starts or queues a slice. It runs at least one block, unless the job has ended, or it is
  /// queued and then interrupted.
  virtual void enqueue(const slice_plan& plan) = 0;

  /// Sleeps until the oldest slice in flight has ended.
  virtual slice_result wait() = 0;

  void set_poll_task(poll_task task) { poll_task_ = std::move(task); }

  /// For the next wait().
  void set_alarm(overdue_alarm alarm) { alarm_ = std::move(alarm); }

  /// Makes no CUDA call, since it is for after the device has failed.
  [[nodiscard]] virtual running_work running() const { return {}; }

  /// Fills in what is waiting and what is suspended. No slice is in flight.
  virtual void save(saved_work& saved, memory_copier& memory) = 0;

  /// Comes before the first slice. Throws snapshot_refused, and touches none of the user's memory.
  virtual void restore(const saved_work& saved, memory_copier& memory) = 0;

  /// Takes restored blocks as far as their loops, and throws snapshot_refused unless the loops fit
  /// what was saved. No iteration runs, and restore() has to follow.
  virtual void check_restored_loops() {}

  /// Comes after the last slice of a job that was not cancelled and did not fail.
  virtual void note_finish() {}

  /// Returns when nothing is in flight. The job does not go on afterwards.
  virtual void drain() noexcept { await_in_flight(); }

  [[nodiscard]] virtual duration now() const {
    return std::chrono::steady_clock::now().time_since_epoch();
  }

  /// Lets `time` pass on the clock of now(), or less if `wake` is notified.
  virtual void sleep(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
                     duration time) {
    wake.wait_for(lock, time);
  }

 protected:
  poll_task poll_task_;
  overdue_alarm alarm_;
};

}  // namespace chunked::detail
