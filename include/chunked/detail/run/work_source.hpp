#pragma once

#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/job_saver.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/run/job_clock.hpp>
#include <chunked/detail/run/job_progress.hpp>
#include <chunked/detail/run/slice_queue.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>

#include <cstdint>
#include <optional>

namespace chunked::detail {

/// The parts of a running job that its source of work acts on. The run loop owns them.
struct job_parts {
  executor* work;
  job_saver* saver;
  slice_queue* queue;
  job_link* link;
  job_clock* clock;
  job_progress* updates;
  warning_sink* warnings;

  void deliver_checkpoint_warnings() const {
    if (!saver->is_active()) return;
    const job_link::executor_release released(*link);
    saver->deliver_warnings(*warnings);
  }

  /// Saves a job that is to go on later.
  void keep_checkpoint() const {
    saver->save_last(*work);
    deliver_checkpoint_warnings();
  }
};

/// Gives the run loop its blocks, and knows how far the whole job is. local_work has them all from
/// the start, and shared_work claims them from a pool that it shares with other participants.
class work_source {
 public:
  work_source() = default;
  work_source(const work_source&) = delete;
  work_source& operator=(const work_source&) = delete;
  virtual ~work_source() = default;

  /// Comes first. Returns false if the job was cancelled before it started.
  [[nodiscard]] virtual bool begin() = 0;

  /// Comes after the executor and the queue have been restored from a checkpoint.
  virtual void start_from(const saved_work& saved) = 0;

  /// Whether any part of the job has gone on from a checkpoint.
  [[nodiscard]] virtual bool is_restored() const = 0;

  /// Comes before slices are queued, and gives the executor and the queue more blocks if it is
  /// time. `launch_cost` is what a slice takes, however little it does.
  virtual void refill(bool is_stopped, duration launch_cost) = 0;

  /// Whether the source holds blocks that could start beside the suspended ones. refill() hands
  /// them over only when no slice is in flight, so the run loop then lets its queue run empty.
  [[nodiscard]] virtual bool has_blocks_waiting() const = 0;

  /// The latest time on the executor's clock at which to call refill() again, also in a pause.
  [[nodiscard]] virtual std::optional<duration> next_refill() const = 0;

  /// Waits a little, when the queue has run out of blocks but the job is not finished.
  virtual void wait_for_blocks(duration budget) = 0;

  /// Publishes the progress after a slice, and returns it.
  virtual progress note_slice(const slice_result& slice, bool is_stopped) = 0;

  [[nodiscard]] virtual bool is_finished() const = 0;

  /// Comes last, with nothing in flight. Saves the job if it may have to go on later, and returns
  /// how it has ended.
  [[nodiscard]] virtual outcome end(bool is_stopped) = 0;
};

/// Whether a job ends although work is left.
inline bool is_cut_off(const job_parts& job, bool is_stopped) {
  return job.queue->in_flight() == 0 && (is_stopped || job.link->is_cancelled());
}

/// All blocks of a job that is not shared.
class local_work final : public work_source {
 public:
  local_work(const job_parts& job, std::uint64_t blocks) : job_(job), blocks_(blocks) {}

  [[nodiscard]] bool begin() override {
    job_.queue->add(blocks_);
    return !job_.link->started_cancelled();
  }

  void start_from(const saved_work& saved) override {
    job_.updates->start_from(saved.done(), static_cast<double>(saved.blocks));
    is_restored_ = true;
  }

  [[nodiscard]] bool is_restored() const override { return is_restored_; }
  void refill(bool /*is_stopped*/, duration /*launch_cost*/) override {}
  [[nodiscard]] bool has_blocks_waiting() const override { return false; }
  [[nodiscard]] std::optional<duration> next_refill() const override { return std::nullopt; }
  void wait_for_blocks(duration /*budget*/) override {}

  progress note_slice(const slice_result& slice, bool is_stopped) override {
    const std::uint64_t left = job_.queue->left();
    return job_.updates->update(static_cast<double>(blocks_ - left) + slice.partly_done,
                                static_cast<double>(left) - slice.partly_done,
                                static_cast<double>(blocks_),
                                is_finished() || is_cut_off(job_, is_stopped));
  }

  [[nodiscard]] bool is_finished() const override { return job_.queue->left() == 0; }

  [[nodiscard]] outcome end(bool is_stopped) override {
    if (is_finished()) job_.updates->set_finished();
    if (is_stopped) return outcome::stopped_early;
    if (is_finished()) return outcome::finished;
    job_.keep_checkpoint();
    return outcome::cancelled;
  }

 private:
  job_parts job_;
  std::uint64_t blocks_;
  bool is_restored_{};
};

}  // namespace chunked::detail
