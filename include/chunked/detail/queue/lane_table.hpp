#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/queue/job_lane.hpp>
#include <chunked/detail/queue/job_reader.hpp>
#include <chunked/detail/queue/queue_memory.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// What the host knows of a control's queued jobs in one context, besides those in lanes.
struct control_account {
  std::uint64_t forgotten_until{};  ///< Progress up to this time on the device does not count.
  std::uint64_t updated_at{};       ///< Of the last job to have left its lane, as is `latest`.
  progress latest = not_begun;
};

/// A queued job on the host.
struct tracked_job {
  job_reader reader;
  std::shared_ptr<control_account> account{};  ///< It keeps the job's order_sender alive.
  std::shared_ptr<const void> kernel{};
  job_slot slot{};     ///< None once it has left its lane.
  bool is_recorded{};  ///< In a graph of the user's.
  bool is_marked{};    ///< It is in its stream, and its marker behind it.
  bool has_handle{};
  bool is_past_marker{};

  void read() {
    if (slot.board != nullptr) reader.read(*slot.board);
  }
};

/// A lane, and what it is used for.
struct lane_entry {
  lane_entry(cuda_api& cuda, graph_api& graphs) : lane(cuda, graphs) {}

  [[nodiscard]] bool is_idle() const { return users == 0 && jobs.empty() && graphs_alive == 0; }

  [[nodiscard]] bool is_open_to(unsigned long long capture) const {
    return is_captured && owner == capture && users == 0 && !is_idle() && last_node != nullptr;
  }

  job_lane lane;
  std::map<word, std::shared_ptr<tracked_job>> jobs;  ///< In their order.
  std::size_t users{};                                ///< Threads that are adding a job.
  bool is_captured{};
  unsigned long long owner{};             ///< The id of its stream, or of its capture.
  cudaGraphNode_t last_node{};            ///< Of its last job in that capture,
  const control_account* last_account{};  ///< as is this.
  /// One for each recorded job, until a CUDA user object tells that its graph is gone.
  std::atomic<std::size_t> graphs_alive{};
};

/// One of `ends` that a capture's next node follows, or null. The nodes on one stream need not
/// follow each other, so this goes by the graph's edges.
inline cudaGraphNode_t find_end_before(graph_api& graphs, const stream_capture& capture,
                                       const graph_nodes& ends) {
  std::map<cudaGraphNode_t, bool> is_end;
  for (cudaGraphNode_t end : ends) is_end.emplace(end, true);
  graph_nodes earlier = ends.empty() ? graph_nodes{} : capture.last;
  for (std::size_t next = 0; next < earlier.size(); ++next) {
    const auto [place, is_new] = is_end.emplace(earlier[next], false);
    if (place->second) return place->first;
    if (!is_new) continue;
    const graph_nodes more = graphs.dependencies_of(earlier[next]);
    earlier.insert(earlier.end(), more.begin(), more.end());
  }
  return nullptr;
}

/// Finds each job a lane whose jobs all end before it starts. Jobs in one capture may run side by
/// side, so a recorded job joins a lane only if the graph's edges lead back to that lane's last
/// job. The caller holds the context_queue's lock.
class lane_table {
 public:
  using entries = std::vector<std::unique_ptr<lane_entry>>;

  lane_table(cuda_api& cuda, graph_api& graphs) : cuda_(&cuda), graphs_(&graphs) {}

  [[nodiscard]] const entries& all() const { return entries_; }

  lane_entry& for_stream(unsigned long long stream) {
    for (const auto& one : entries_) {
      if (!one->is_captured && one->owner == stream) return *one;
    }
    return take_idle(false, stream);
  }

  /// The last node of each lane that a job in this capture could join.
  [[nodiscard]] graph_nodes ends_in(unsigned long long capture) const {
    graph_nodes ends;
    for (const auto& one : entries_) {
      if (one->is_open_to(capture)) ends.push_back(one->last_node);
    }
    return ends;
  }

  /// @param end One of ends_in() that the job follows, or null.
  lane_entry& for_capture(unsigned long long capture, cudaGraphNode_t end) {
    for (const auto& one : entries_) {
      if (one->is_open_to(capture) && one->last_node == end) return *one;
    }
    return take_idle(true, capture);
  }

  /// Comes after a job has been added to `own`. If jobs of other lanes may run at the same time,
  /// tells the readers of all those jobs, and returns true.
  [[nodiscard]] bool note_concurrent_jobs(const lane_entry& own) const {
    const auto may_run_too = [&](const auto& one) {
      return !one->jobs.empty() && one->is_captured == own.is_captured &&
             (!own.is_captured || one->owner == own.owner);
    };
    if (std::count_if(entries_.begin(), entries_.end(), may_run_too) < 2) return false;
    for (const auto& one : entries_) {
      if (!may_run_too(one)) continue;
      auto job = one->jobs.rbegin();
      while (job != one->jobs.rend() && job->second->reader.note_concurrent_jobs()) ++job;
    }
    return true;
  }

  /// Takes out the idle lanes. Destroying them waits for the whole device.
  entries remove_idle() {
    entries idle;
    entries kept;
    idle.reserve(entries_.size());
    kept.reserve(entries_.size());
    for (auto& one : entries_) (one->is_idle() ? idle : kept).push_back(std::move(one));
    entries_ = std::move(kept);
    return idle;
  }

 private:
  lane_entry& take_idle(bool is_captured, unsigned long long owner) {
    const auto idle = std::find_if(entries_.begin(), entries_.end(),
                                   [](const auto& one) { return one->is_idle(); });
    lane_entry& taken =
        idle != entries_.end()
            ? **idle
            : *entries_.emplace_back(std::make_unique<lane_entry>(*cuda_, *graphs_));
    taken.is_captured = is_captured;
    taken.owner = owner;
    taken.last_node = nullptr;
    taken.last_account = nullptr;
    return taken;
  }

  cuda_api* cuda_;
  graph_api* graphs_;
  entries entries_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
