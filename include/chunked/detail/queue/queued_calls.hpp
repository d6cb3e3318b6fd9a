#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/control/nested_jobs.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/kernel/kernel_executor.hpp>
#include <chunked/detail/kernel/kernel_jobs.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/detail/queue/job_handles.hpp>
#include <chunked/detail/queue/job_queuer.hpp>
#include <chunked/detail/queue/queue_registry.hpp>
#include <chunked/detail/rewritten/rewritten_job.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

// A call of enqueue: whether its job is queued, recorded or run at once.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

inline job_settings settings_for_queue(const options* job_options) {
  const options& given = job_options != nullptr ? *job_options : default_options();
  if (!given.checkpoint.path.empty()) refuse_without_host("save a checkpoint");
  if (access::contents(given.share).join != nullptr) refuse_without_host("be shared");
  job_settings settings(given);
  if (settings.duty.rests()) refuse_without_host("keep a duty cycle");
  return settings;
}

/// `Job` has `cuda`, `call.config`, check_shape(), `launch_for(settings)`, which gives the
/// launch_type of `Slices`, and launch_whole(), which returns what stands for the kernel.
template <class Slices, class Job, class Lazy>
class queued_call {
 public:
  queued_call(graph_api& graphs, const Job& job, const options* job_options)
      : graphs_(&graphs), job_(&job), settings_(settings_for_queue(job_options)) {}

  std::shared_ptr<job_handle> run(std::shared_ptr<const void> kernel) {
    // What a range function or an item has queued counts as done, so that has to be known by then.
    const bool is_nested = nested_jobs::of_this_thread() != nullptr;
    if (!is_nested) access::contents(settings_.given->control)->check_not_paused();
    if (!job_->check_shape())
      return std::make_shared<ended_job_handle<Lazy>>(run_empty_job(settings_));

    capture_ = graphs_->capture_of(job_->call.config.stream);
    const bool has_watchdog = job_->cuda.current_watchdog().limit.has_value();
    if (!capture_ && (has_watchdog || is_nested)) return run_now();
    if (!graphs_->has_loops()) {
      return without_loops("the driver or the device cannot run loops in graphs");
    }
    const std::shared_ptr<job_handle> handle = queue(std::move(kernel));
    if (launches_from_device_) {
      return without_loops("a kernel that can launch from the device cannot be in a loop of one");
    }
    if (!handle) {
      settings_.was_cancelled = true;
      return run_now();
    }
    if (capture_) warn_of_recording();
    return handle;
  }

 private:
  /// Null if it has not.
  std::shared_ptr<job_handle> queue(std::shared_ptr<const void> kernel) {
    const launch_config& config = job_->call.config;
    const relaxed_capture may_allocate(job_->cuda);
    context_queue<Lazy>& queue = queue_registry<Lazy>::of_module().queue_for(job_->cuda, *graphs_);
    job_queuer<Slices, Lazy> queuer(queue, settings_, config.stream, capture_);
    auto launch = job_->launch_for(settings_);
    launch.config.stream = queue.set_up_stream;
    Slices slices(job_->cuda, queuer.space(), launch);
    remarks_.job = slices.describe();
    launches_from_device_ = remarks_.job.launches_from_device;
    if (launches_from_device_) return nullptr;
    std::shared_ptr<job_handle> handle = queuer.add(slices, config.cooperative, std::move(kernel));
    remarks_.unchecked_budget = queuer.asked_budget();
    return handle;
  }

  /// A fault waits for wait(), as it would have if the job had been queued.
  std::shared_ptr<job_handle> run_now() const {
    kernel_executor<Slices> work(job_->cuda, job_->launch_for(settings_));
    try {
      return std::make_shared<ended_job_handle<Lazy>>(run_job(work, settings_));
    } catch (const error& fault) {
      return std::make_shared<ended_job_handle<Lazy>>(fault, source_name(work.describe().name));
    }
  }

  std::shared_ptr<job_handle> without_loops(const char* reason) const {
    if (!capture_) return run_now();
    const void* const identity = job_->launch_whole();
    warning_sink(*settings_.given, identity).warn(warning_cause::unbounded_graph, [&] {
      return std::string(
                 "the kernel is recorded in the graph as one launch, with no budget and no "
                 "cancel, because ") +
             reason + ". To slice it, run it outside the capture.";
    });
    return std::make_shared<recorded_job_handle<Lazy>>();
  }

  /// No wait() will come for these.
  void warn_of_recording() const {
    warning_sink warnings(*settings_.given, remarks_.job.identity);
    remarks_.warn(warnings);
    if (!remarks_.job.watchdog.limit) return;
    warnings.warn(warning_cause::unbounded_graph, [] {
      return std::string(
          "the job is recorded in a graph, and this device's watchdog may time all of its slices "
          "as one launch. If it can take that long, run it outside the capture.");
    });
  }

  graph_api* graphs_;
  const Job* job_;
  job_settings settings_;
  std::optional<stream_capture> capture_;
  job_remarks remarks_;
  bool launches_from_device_{};
};

template <class Lazy>
std::shared_ptr<job_handle> queue_edited_job(graph_api& graphs, const launch_job& job,
                                             const options* job_options) {
  return queued_call<edited_slices, launch_job, Lazy>(graphs, job, job_options).run(nullptr);
}

template <class Lazy>
std::shared_ptr<job_handle> queue_rewritten_job(graph_api& graphs, const rewritten_job<Lazy>& job,
                                                const options* job_options,
                                                std::shared_ptr<const void> kernel) {
  return queued_call<rewritten_slices<Lazy>, rewritten_job<Lazy>, Lazy>(graphs, job, job_options)
      .run(std::move(kernel));
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
