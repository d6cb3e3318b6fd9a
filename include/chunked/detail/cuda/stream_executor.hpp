#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/duration.hpp>

#include <cuda_runtime_api.h>

#include <condition_variable>
#include <mutex>

namespace chunked::detail {

/// What the executors that queue slices on a stream have in common.
class stream_executor : public executor {
 public:
  [[nodiscard]] duration now() const final { return cuda_->now(); }

  void sleep(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
             duration time) final {
    cuda_->sleep(wake, lock, time);
  }

 protected:
  stream_executor(cuda_api& cuda, cudaStream_t stream) : cuda_(&cuda), stream_(cuda, stream) {}

  cuda_api* cuda_;
  job_stream stream_;
};

/// The part of a job's description that depends only on the current device.
inline job_description describe_device_job(cuda_api& cuda) {
  job_description job;
  job.queues = true;
  job.watchdog = cuda.current_watchdog();
  job.preempts = cuda.attribute(cudaDevAttrComputePreemptionSupported) != 0;
  job.locks_managed_memory = cuda.attribute(cudaDevAttrConcurrentManagedAccess) == 0;
  return job;
}

}  // namespace chunked::detail
