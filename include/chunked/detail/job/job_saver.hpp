#pragma once

#include <chunked/detail/device/item_bands.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/duration.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace chunked::detail {

class warning_sink;

/// What a participant finds on the disk as a job starts.
struct found_files {
  std::uint64_t participants{};  ///< Of the job that wrote its own file, or 0 if it has none.
  std::vector<index_range> covered;
  double done{};                    ///< In units.
  std::vector<index_range> owners;  ///< The participants that have a file in its folder.
};

/// When a job is saved and restored. This class is for a job without a checkpoint, and
/// job_checkpoint for one with. No slice is in flight during a call that takes the executor.
class job_saver {
 public:
  job_saver() = default;
  job_saver(const job_saver&) = delete;
  job_saver& operator=(const job_saver&) = delete;
  virtual ~job_saver() = default;

  /// Whether the job has a checkpoint.
  [[nodiscard]] virtual bool is_active() const { return false; }

  /// The grid of a for_each depends on the device, so a restored job keeps the one that it had.
  [[nodiscard]] virtual item_bands choose_bands(const item_bands& fresh) { return fresh; }

  /// For a shared job, before it has restored or saved.
  [[nodiscard]] virtual found_files found() const { return {}; }

  /// Starts afresh in spite of a file, which the next save replaces.
  virtual void set_aside() {}

  /// Restores the executor and the user's memory from the file, and returns the job's position.
  /// Returns null if there is no file, or it has been restored.
  virtual const saved_work* restore(executor& /*work*/) { return nullptr; }

  /// The interval counts from here, and from each save.
  virtual void start_clock(duration /*now*/) {}

  virtual void note_slice() {}

  /// Whether a restore or a save has to come before the next slice.
  [[nodiscard]] virtual bool is_due(const executor& /*work*/) const { return false; }

  /// Copies the job, and leaves the writing to another thread.
  virtual void save(executor& /*work*/) {}

  /// Returns when a cancelled job is on the disk, or that has failed.
  virtual void save_last(executor& /*work*/) {}

  /// Removes the files of a job that has finished or stopped early, after this time.
  virtual void finish(duration /*elapsed*/) {}

  /// From now on the job is not saved, because a job inside one of its ranges or items has left
  /// work undone.
  virtual void note_inner_job_cut_short() {}

  /// For a time at which the user's code may be called.
  virtual void deliver_warnings(warning_sink& /*sink*/) {}

  /// What a restart would find, for an error's message. It waits for a save that is under way.
  [[nodiscard]] virtual std::string describe_last() {
    return "The job had no checkpoint: see options.checkpoint.";
  }
};

}  // namespace chunked::detail
