#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/checkpoint/checkpoint_paths.hpp>
#include <chunked/detail/checkpoint/job_checkpoint.hpp>
#include <chunked/detail/checkpoint/participant_folder.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_saver.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/job/job_sharer.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

// The set-up of a job, which is the same for every entry point. What differs is in a `Job`:
//
//   facts shared_shape() const;       What the participants must agree on. Refuses a job that
//                                     cannot be shared.
//   bool check_shape() const;         Refuses a shape that no device can run, and returns whether
//                                     there is any work. It needs no device.
//   checkpoint_subject describe(const declared_buffers&) const;
//   report run(const job_settings&, job_saver&) const;   Makes the executor, and calls run_job().
//
// If these were virtual, a source file without options would compile shared_shape() and describe().
namespace chunked::detail {

/// The shared_shape() of a job over items.
inline facts shared_shape_of(const item_set& set) {
  if (set.count > INT64_MAX || set.multiple > UINT32_MAX) {
    throw error(failure::misuse,
                "a job of " + std::to_string(set.count) + " items in multiples of " +
                    std::to_string(set.multiple) +
                    " cannot be shared. The count must be under 2^63, and the multiple under 2^32. "
                    "Split the job, or lower multiple_of.");
  }
  return {{"kind of work", "a count of items"},
          {"count", std::to_string(set.count)},
          {"multiple", std::to_string(set.multiple)}};
}

/// The same for a kernel's grid.
CHUNKED_DETAIL_COLD inline facts shared_shape_of_grid(const launch_config& config) {
  if (config.cooperative) {
    throw error(failure::misuse,
                "a cooperative launch cannot be shared, since per_grid() and grid.sync() need all "
                "blocks on one device. Leave out options.share.");
  }
  return {{"kind of work", "a grid of blocks"},
          {"grid", to_text(config.grid)},
          {"block", to_text(config.block)},
          {"dynamic shared size", std::to_string(config.shared_bytes)}};
}

/// A job with nothing to do needs no device, but answers to its control like any other.
inline report run_empty_job(const job_settings& settings) {
  struct no_work final : executor {
    [[nodiscard]] job_description describe() const override { return {}; }
    void assign(index_range /*claim*/) override {}
    void enqueue(const slice_plan& /*plan*/) override {}
    slice_result wait() override { return {}; }
    void save(saved_work& /*saved*/, memory_copier& /*memory*/) override {}
    void restore(const saved_work& /*saved*/, memory_copier& /*memory*/) override {}
    void interrupt() noexcept override {}
    void await_in_flight() noexcept override {}
  } work;
  return run_job(work, settings);
}

/// An empty job counts among the jobs that have finished on its checkpoint path. It leaves a file
/// there alone, which can only be a later job's.
inline report run_empty_job_with_path(const job_settings& settings) {
  const report result = run_empty_job(settings);
  if (result.outcome == outcome::finished) {
    const std::filesystem::path path = resolve_path(settings.given->checkpoint.path);
    const job_sharer* const sharer = settings.sharer;
    path_history::of_process().add_finished(
        sharer != nullptr ? participant_folder::file_in(path, sharer->index()) : path);
  }
  return result;
}

template <class Job>
report run_without_checkpoint(const Job& job, const job_settings& settings) {
  job_saver no_checkpoint;
  return job.check_shape() ? job.run(settings, no_checkpoint) : run_empty_job(settings);
}

template <class Job>
report run_with_settings(const Job& job, const job_settings& settings) {
  if (!settings.opens_checkpoint) return detail::run_without_checkpoint(job, settings);
  if (!job.check_shape()) return run_empty_job_with_path(settings);
  job_checkpoint<> saver(settings, job.describe(access::contents(settings.given->checkpoint)));
  return job.run(settings, saver);
}

/// Null for a job that is not shared.
inline std::unique_ptr<job_sharer> join_share(const work_share& share) {
  const share_handle& handle = access::contents(share);
  if (handle.join == nullptr) return nullptr;
  if (handle.channel) return handle.join(handle.channel);
  // It must not pass for no handle, or its job would run all the work.
  throw error(failure::misuse,
              "options.share is a handle that has been moved from. Move a handle once, and copy "
              "it for each job.");
}

/// Runs a call to its end. If the job is shared, whatever it throws also ends the others'.
template <class Job>
report run_call(const Job& job, const options* job_options) {
  const std::unique_ptr<job_sharer> sharer = join_share(job_options->share);
  try {
    if (sharer) sharer->set_shape(job.shared_shape());
    const report result = detail::run_with_settings(job, job_settings(*job_options, sharer.get()));
    if (sharer) sharer->close();
    return result;
  } catch (...) {
    if (sharer) sharer->fail(*access::contents(job_options->control));
    throw;
  }
}

/// New options for each call would allocate a control, which nobody could reach. These are never
/// destroyed, so that a job may run from the destructor of a static object.
inline const options& default_options() {
  static const auto* const defaults = new options;
  return *defaults;
}

template <class Job>
report run_call(const Job& job, no_options /*job_options*/) {
  return detail::run_without_checkpoint(job, job_settings(default_options()));
}

}  // namespace chunked::detail
