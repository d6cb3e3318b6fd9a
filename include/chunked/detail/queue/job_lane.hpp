#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>
#include <chunked/detail/queue/job_graph.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The memory and graphs of queued jobs that run one after another: those of one stream, or those
/// in a row in one captured graph. Each job leaves the memory as it found it, all zeros but for the
/// pool. A thread holds the lock while it adds a job.
///
/// Making a graph is slow, and destroying one waits for the whole device. So each job on a stream
/// writes its kernels into a graph of the lane's and launches that, and a lane whose jobs have
/// ended goes to another stream.
class job_lane {
 public:
  job_lane(cuda_api& cuda, graph_api& graphs)
      : cuda_(&cuda), graphs_(&graphs), state_(nullptr, {&cuda}) {}

  [[nodiscard]] std::mutex& mutex() { return mutex_; }
  [[nodiscard]] workspace_lease& space() { return space_; }

  /// The first call allocates it.
  [[nodiscard]] steering_state* state() {
    if (!state_) state_.reset(cuda_->allocate(sizeof(steering_state)));
    return static_cast<steering_state*>(state_.get());
  }

  [[nodiscard]] reused_graph& graph_for(const graph_shape& shape) {
    return own_graphs_.try_emplace(shape.key(), *graphs_).first->second;
  }

  /// Queues the zeroing of `needed`, unless an earlier job has left it as zeros. Returns whether it
  /// has queued anything.
  bool clear(const device_span& needed, cudaStream_t stream) {
    if (needed.begin == cleared_.begin && needed.bytes <= cleared_.bytes) return false;
    if (cleared_.begin == nullptr) cuda_->queue_zeroing(state(), sizeof(steering_state), stream);
    cuda_->queue_zeroing(needed.begin, needed.bytes, stream);
    cleared_ = needed;
    return true;
  }

 private:
  cuda_api* cuda_;
  graph_api* graphs_;
  std::mutex mutex_;
  device_memory state_;
  workspace_lease space_;
  device_span cleared_;
  std::map<decltype(graph_shape{}.key()), reused_graph> own_graphs_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
