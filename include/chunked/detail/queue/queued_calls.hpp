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
#include <mutex>
#include <optional>
#include <string>
#include <utility>

// A call of enqueue: whether its job is queued on a stream, recorded in the graph that the stream
// is capturing, or run at once.
//
// A queued job has no run loop. It is a graph with a WHILE node (job_graph.hpp), whose slices and
// closing code are those of a job that blocks. After each slice the steering kernel decides how the
// job goes on (steering_protocol.hpp). job_queuer puts the job on its stream, and the context_queue
// keeps track of it until it has ended. This folder uses these words:
//
//   lane     The memory and graphs of jobs that run one after another (job_lane.hpp)
//   orders   A control's cancel and budget, on their way to the device (order_sender.hpp)
//   news     How a job stands after a slice, as the steering kernel writes it for the host
//   board    The mapped host memory to which one job's news is written
//   marker   An event behind a job, which tells that it has left its stream or that CUDA failed
//   remarks  A job's warnings and its fault (job_reader.hpp)
//   unheard  Remarks that no wait() will deliver, and that therefore go to stderr
//
// A job that blocks does not use such a graph. Waiting for one was measured to cost 3 microseconds
// more for a tiny job, and in a long one 3% of a core, against 0.5%.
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

/// `Job` is a launch_job or a rewritten_job.
template <class Slices, class Job, class Lazy>
class queued_call {
 public:
  queued_call(graph_api& graphs, const Job& job, const options* job_options)
      : graphs_(&graphs), job_(&job), settings_(settings_for_queue(job_options)) {}

  /// @param kernel What a ptx_kernel holds, or null.
  std::shared_ptr<job_handle> run(std::shared_ptr<const void> kernel, bool is_its_first_job) {
    is_kernels_first_job_ = is_its_first_job;
    // A range or an item counts as done once its work has run. So a job inside one runs at once,
    // and the outer job learns in time if it was cut short.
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
    std::shared_ptr<job_handle> handle = queue(std::move(kernel));
    if (launches_from_device_) {
      return without_loops("a kernel that can launch from the device cannot be in a loop of one");
    }
    if (!handle) {
      settings_.was_cancelled = true;
      return run_now();
    }
    return handle;
  }

 private:
  /// Returns null if the job was not queued, because it is cancelled or launches from the device.
  std::shared_ptr<job_handle> queue(std::shared_ptr<const void> kernel) {
    const launch_config& config = job_->call.config;
    const relaxed_capture may_allocate(job_->cuda);
    context_queue<Lazy>& queue = queue_registry<Lazy>::of_module().queue_for(job_->cuda, *graphs_);
    // Compiling waits for the device anyway.
    if (is_kernels_first_job_ && !capture_) queue.unload_ended_kernels();
    job_queuer<Slices, Lazy> queuer(queue, settings_, config.stream, capture_);
    auto launch = job_->launch_for(settings_);
    launch.config.stream = queue.set_up_stream;
    Slices slices(job_->cuda, queuer.space(), launch);
    const job_description job = slices.describe();
    launches_from_device_ = job.launches_from_device;
    if (launches_from_device_) return nullptr;
    if (capture_) warn_of_recording(job);
    return queuer.add(slices, config.cooperative, std::move(kernel));
  }

  /// A fault is kept for wait() to throw, as it would have if the job had been queued.
  [[nodiscard]] std::shared_ptr<job_handle> run_now() const {
    kernel_executor<Slices> work(job_->cuda, job_->launch_for(settings_));
    try {
      return std::make_shared<ended_job_handle<Lazy>>(run_job(work, settings_));
    } catch (const error& fault) {
      return std::make_shared<ended_job_handle<Lazy>>(fault, source_name(work.describe().name));
    }
  }

  std::shared_ptr<job_handle> without_loops(const char* reason) const {
    if (!capture_) return run_now();
    warning_sink(*settings_.given, job_->identity()).warn(warning_cause::unbounded_graph, [&] {
      return std::string(
                 "the kernel is recorded in the graph as one launch, with no budget and no "
                 "cancel, because ") +
             reason + ". To slice it, run it outside the capture.";
    });
    job_->launch_whole();
    return std::make_shared<recorded_job_handle<Lazy>>();
  }

  /// A recorded job has no wait() to deliver its warnings. A callback may throw, so they are given
  /// before any node is added to the user's graph.
  void warn_of_recording(const job_description& job) const {
    warning_sink warnings(*settings_.given, job.identity);
    job_remarks{job, settings_.budget}.warn(warnings);
    if (!job.watchdog.limit) return;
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
  bool is_kernels_first_job_{};
  bool launches_from_device_{};
};

template <class Lazy>
std::shared_ptr<job_handle> queue_edited_job(graph_api& graphs, const launch_job& job,
                                             const options* job_options) {
  return queued_call<edited_slices, launch_job, Lazy>(graphs, job, job_options).run(nullptr, false);
}

template <class Lazy>
std::shared_ptr<job_handle> queue_rewritten_job(graph_api& graphs, const rewritten_job<Lazy>& job,
                                                const options* job_options,
                                                std::shared_ptr<const void> kernel) {
  bool is_first = false;
  if (const given_ptx* const given = job.call.ptx) {
    const std::scoped_lock lock(given->mutex);
    is_first = !given->compiled;
  }
  return queued_call<rewritten_slices<Lazy>, rewritten_job<Lazy>, Lazy>(graphs, job, job_options)
      .run(std::move(kernel), is_first);
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
