#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/queue/job_reader.hpp>
#include <chunked/detail/queue/lane_table.hpp>
#include <chunked/detail/queue/queue_memory.hpp>
#include <chunked/detail/queue/steering_kernel.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

CHUNKED_DETAIL_COLD inline void print_unheard_fault(const error& fault, const std::string& name) {
  status_line::of_process().print(std::string(fault.what()) + " That was a queued job" +
                                  (name.empty() ? "" : " of " + name) +
                                  ", which nothing waits for. Unless the job is in a graph, call "
                                  "its wait() to have this thrown.");
}

/// For a job whose handle is gone, or cannot wait.
inline void print_remarks(const job_remarks& remarks) {
  warning_sink warnings(default_options(), remarks.job.identity);
  remarks.warn(warnings);
  if (remarks.fault) print_unheard_fault(*remarks.fault, remarks.name);
}

/// The queued jobs of one CUDA context. Any thread may use it. A thread that needs both a control's
/// lock and the queue's takes the control's first. A cancel needs the queue's lock, so neither CUDA
/// nor the user's code is called under it.
template <class Lazy = void>
class context_queue {
 public:
  /// What add() tells of a job's place in the queue.
  struct place {
    word number;  ///< Higher than that of any earlier job in this context.
    /// It waits behind a long series of jobs, and no other stream has any.
    bool is_in_lone_series;
  };

  /// How a job stands.
  struct status {
    cudaError_t marker = cudaErrorNotReady;
    bool has_ended{};
    progress latest;
    report result;
    std::optional<job_remarks> remarks;
  };

  CHUNKED_DETAIL_COLD context_queue(cuda_api& of_cuda, graph_api& of_graphs)
      : cuda(of_cuda),
        graphs(of_graphs),
        context(cuda.current_context()),
        kernels(load_kernels(graphs)),
        order_stream(cuda.create_urgent_stream()),
        set_up_stream(cuda.create_urgent_stream()),
        memory(cuda, graphs),
        lanes_(cuda, graphs) {
    make_room_for_graphs(graphs, kernels.alone);
  }

  /// Finds the lane for a new job, and keeps that lane from becoming idle until leave().
  lane_entry& enter(cudaStream_t stream, const std::optional<stream_capture>& capture) {
    const unsigned long long id = capture ? 0 : graphs.id_of(stream);
    retire_ended(id);
    cudaGraphNode_t end = capture ? find_end_before(graphs, *capture, ends_in(*capture)) : nullptr;
    const std::scoped_lock lock(mutex_);
    lane_entry& found = capture ? lanes_.for_capture(capture->id, end) : lanes_.for_stream(id);
    ++found.users;
    return found;
  }

  /// Ends what enter() began.
  /// @param job Null, or one that was added. It is removed unless it got into a stream or graph.
  /// @param lane_lock The lane's lock. It is released here, before the lane can become idle.
  void leave(lane_entry& entry, tracked_job* job, bool is_in_stream,
             std::unique_lock<std::mutex>& lane_lock) {
    const std::scoped_lock lock(mutex_);
    lane_lock.unlock();
    --entry.users;
    if (job == nullptr || job->is_recorded) return;
    job->is_marked = is_in_stream;
    if (is_in_stream) return;
    memory.give_back(std::exchange(job->slot, {}));
    entry.jobs.erase(--entry.jobs.end());
  }

  /// Appends a job to its lane, whose lock the caller holds. The job takes over `slot`.
  place add(lane_entry& entry, const std::shared_ptr<tracked_job>& job, job_slot& slot) {
    const std::scoped_lock lock(mutex_);
    const bool follows = entry.jobs.size() >= long_series;
    entry.jobs.emplace_hint(entry.jobs.end(), last_number_ + 1, job);
    job->slot = std::exchange(slot, {});
    const bool has_concurrent_jobs = lanes_.note_concurrent_jobs(entry);
    return {++last_number_, follows && !has_concurrent_jobs};
  }

  [[nodiscard]] word last_number() const { return last_number_; }

  /// Queries the job's marker and reads its news, for the job's handle.
  status look_at(tracked_job& job, bool takes_remarks) {
    status found;
    {
      std::unique_lock lock(mutex_);
      found.marker = ask_marker(job, lock);
      job.read();
      found = {found.marker, job.reader.has_ended(), job.reader.latest(), job.reader.result(),
               takes_remarks ? job.reader.take_remarks() : std::nullopt};
    }
    if (found.marker == cudaSuccess) retire_ended();
    return found;
  }

  progress latest(tracked_job& job) {
    const std::scoped_lock lock(mutex_);
    job.read();
    return job.reader.latest();
  }

  /// Called when the job's handle is destroyed. From then on its remarks go to stderr.
  void abandon(tracked_job& job) {
    std::optional<job_remarks> remarks;
    {
      const std::scoped_lock lock(mutex_);
      job.has_handle = false;
      job.read();
      remarks = job.reader.take_remarks();
    }
    if (remarks) print_remarks(*remarks);
  }

  /// Prints what the device has posted of jobs without a handle, and returns whether it may post
  /// more. It does not call CUDA.
  bool print_unheard() {
    std::vector<job_remarks> unheard;
    bool may_post = false;
    for_each_job([&](lane_entry& entry, tracked_job& job) {
      if (job.has_handle) return;
      collect(job, unheard);
      may_post = may_post || may_run(entry, job);
    });
    for (const job_remarks& one : unheard) print_remarks(one);
    return may_post;
  }

  // The next three implement the functions of queued_work that have the same names.
  void mark_cancelled(const control_account& account) {
    for_each_job([&](lane_entry& /*entry*/, tracked_job& job) {
      if (job.account.get() != &account) return;
      job.read();
      if (!job.reader.has_ended()) job.reader.mark_cancelled();
    });
  }

  [[nodiscard]] bool may_run(const control_account& account) {
    const std::scoped_lock lock(mutex_);
    return find_running(account) != nullptr;
  }

  void look_for_failure(const control_account& account) {
    std::unique_lock lock(mutex_);
    if (const std::shared_ptr<tracked_job> job = find_running(account)) ask_marker(*job, lock);
  }

  /// The progress of a control's jobs after the last slice that has ended. It is not_begun if that
  /// slice ended its job and another job is waiting.
  /// @param forgets Whether the progress so far is to be forgotten, as after control::reset().
  progress latest(control_account& account, bool forgets) {
    const std::scoped_lock lock(mutex_);
    std::pair last(account.updated_at, account.latest);
    bool is_any_waiting = false;
    for (const auto& entry : lanes_.all()) {
      for (const auto& [number, job] : entry->jobs) {
        if (job->account.get() != &account) continue;
        job->read();
        if (job->reader.updated_at() > last.first)
          last = {job->reader.updated_at(), job->reader.latest()};
        is_any_waiting = is_any_waiting || (!job->is_recorded && !job->reader.has_ended());
      }
    }
    if (forgets) account.forgotten_until = last.first;
    const bool is_stale = is_any_waiting && last.second.remaining == duration::zero();
    return is_stale || last.first <= account.forgotten_until ? not_begun : last.second;
  }

  /// Releases the ptx_kernels of jobs that have ended. That may wait for all work on the device.
  void unload_ended_kernels() {
    retire_ended();
    std::vector<std::shared_ptr<const void>> unloaded;
    const std::scoped_lock lock(mutex_);
    unloaded.swap(ended_kernels_);
  }

  /// Frees the idle lanes. The caller has waited for all work on the device.
  void free_idle() {
    unload_ended_kernels();
    lane_table::entries idle;
    const std::scoped_lock lock(mutex_);
    idle = lanes_.remove_idle();
  }

  cuda_api& cuda;
  graph_api& graphs;
  const cuda_context context;
  const steering_kernels kernels;
  CUstream_st* const order_stream;   ///< It has only copies, so that no kernel holds up a cancel.
  CUstream_st* const set_up_stream;  ///< For what the host has to wait for before it queues a job.
  queue_memory memory;

 private:
  /// So many jobs wait only if the device is slower than the host.
  static constexpr std::size_t long_series = 8;

  static steering_kernels load_kernels(graph_api& from) {
    const std::vector<cudaFunction_t> found = from.load_kernels(
        steering_ptx<Lazy>(), {steering_kernel_name, closing_steering_kernel_name});
    return {found[0], found[1]};
  }

  [[nodiscard]] graph_nodes ends_in(const stream_capture& capture) {
    const std::scoped_lock lock(mutex_);
    return lanes_.ends_in(capture.id);
  }

  /// Queries the job's marker. The lock is released during that call of CUDA, so the job may leave
  /// its lane meanwhile, and its marker may go to another job.
  cudaError_t ask_marker(tracked_job& job, std::unique_lock<std::mutex>& lock) {
    const job_slot slot = job.slot;
    const bool is_marked = job.is_marked;
    if (slot.board == nullptr || job.is_past_marker) return cudaSuccess;
    lock.unlock();
    const cudaError_t answer = graphs.query_in(context, slot.marker);
    lock.lock();
    is_broken_ = answer != cudaSuccess && answer != cudaErrorNotReady;
    if (is_marked && answer == cudaSuccess) job.is_past_marker = true;
    return job.slot.board != nullptr ? answer : cudaSuccess;
  }

  [[nodiscard]] std::shared_ptr<tracked_job> find_running(const control_account& account) const {
    for (const auto& entry : lanes_.all()) {
      for (const auto& [number, job] : entry->jobs) {
        if (job->account.get() != &account) continue;
        job->read();
        if (may_run(*entry, *job)) return job;
      }
    }
    return nullptr;
  }

  [[nodiscard]] bool may_run(const lane_entry& entry, const tracked_job& job) const {
    if (is_broken_) return false;
    return job.is_recorded ? entry.users != 0 || entry.graphs_alive != 0 : !job.reader.has_ended();
  }

  static void collect(tracked_job& job, std::vector<job_remarks>& unheard) {
    job.read();
    if (job.has_handle) return;
    if (auto remarks = job.reader.take_remarks()) unheard.push_back(std::move(*remarks));
  }

  template <class Visit>
  void for_each_job(const Visit& visit) {
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : lanes_.all()) {
      for (const auto& [number, job] : entry->jobs) visit(*entry, *job);
    }
  }

  /// Whether the device is done with a lane's first job, so that the job's slot can be used again.
  [[nodiscard]] static bool has_left_device(const lane_entry& entry) {
    auto next = entry.jobs.begin();
    tracked_job& job = *next->second;
    if (job.is_recorded) return entry.users == 0 && entry.graphs_alive == 0;
    job.read();
    if (!job.is_marked || !job.reader.has_ended()) return false;
    if (job.is_past_marker || ++next == entry.jobs.end()) return job.is_past_marker;
    next->second->read();
    return next->second->reader.updated_at() != 0;
  }

  /// Takes the jobs that have ended out of their lanes.
  /// @param busy_stream One that is about to get a job, so that its lane need not become idle.
  void retire_ended(std::optional<unsigned long long> busy_stream = {}) {
    std::vector<job_remarks> unheard;
    {
      std::unique_lock lock(mutex_);
      retire_known(unheard);
      std::vector<std::shared_ptr<tracked_job>> in_doubt;
      for (const auto& entry : lanes_.all()) {
        if (entry->jobs.empty() || entry->owner == busy_stream) continue;
        const std::shared_ptr<tracked_job>& first = entry->jobs.begin()->second;
        if (first->is_marked && first->reader.has_ended()) in_doubt.push_back(first);
      }
      for (const auto& job : in_doubt) ask_marker(*job, lock);
      if (!in_doubt.empty()) retire_known(unheard);
    }
    for (const job_remarks& one : unheard) print_remarks(one);
  }

  void retire_known(std::vector<job_remarks>& unheard) {
    for (const auto& entry : lanes_.all()) {
      auto& jobs = entry->jobs;
      while (!jobs.empty() && has_left_device(*entry)) {
        retire(*jobs.begin()->second, unheard);
        jobs.erase(jobs.begin());
      }
    }
  }

  void retire(tracked_job& job, std::vector<job_remarks>& unheard) {
    collect(job, unheard);
    if (job.reader.updated_at() > job.account->updated_at) {
      job.account->updated_at = job.reader.updated_at();
      job.account->latest = job.reader.latest();
    }
    auto& kept = ended_kernels_;
    if (job.kernel && std::find(kept.begin(), kept.end(), job.kernel) == kept.end())
      kept.push_back(job.kernel);
    job.kernel.reset();
    job.account.reset();
    memory.give_back(std::exchange(job.slot, {}));
  }

  std::mutex mutex_;  ///< Guards what follows, the jobs and the accounts.
  lane_table lanes_;
  bool is_broken_{};  ///< The context has failed or is gone, so that its jobs will post no end.
  std::atomic<word> last_number_{};
  /// The ptx_kernels of jobs that have ended. They are kept because destroying the last copy of one
  /// unloads its module, which waits for all work on the device.
  std::vector<std::shared_ptr<const void>> ended_kernels_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
