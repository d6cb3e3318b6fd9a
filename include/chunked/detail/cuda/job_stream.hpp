#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace chunked::detail {

/// While it lives, this thread may allocate and wait without breaking a graph's capture.
class relaxed_capture {
 public:
  explicit relaxed_capture(cuda_api& cuda) : cuda_(&cuda) {
    cuda.check(cuda.exchange_capture_mode(other_mode_), "starting CUDA");
  }

  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture() { static_cast<void>(cuda_->exchange_capture_mode(other_mode_)); }

 private:
  cuda_api* cuda_;
  cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
};

/// The user's stream, for as long as a job queues slices on it.
class job_stream {
 public:
  job_stream(cuda_api& cuda, cudaStream_t stream)
      : cuda_(&cuda), stream_(stream), device_(cuda.current_device()), relaxed_(cuda) {
    cuda.check_not_capturing(stream);
  }

  [[nodiscard]] cudaStream_t get() const { return stream_; }

  /// Calls `queue` to put a slice's work on the stream, and records `ended` behind it.
  template <class Queue>
  void submit(cudaEvent_t ended, const Queue& queue) const {
    check_device();
    try {
      queue();
      mark_end(ended);
    } catch (...) {
      // Part of the slice may be in the stream, with no event behind it to wait for.
      cuda_->return_to_device(device_);
      cuda_->await_stream(stream_);
      throw;
    }
  }

 private:
  void mark_end(cudaEvent_t ended) const {
    check_device();
    cuda_->record(ended, stream_, "queueing a slice");
    // Windows holds launches back to submit them in batches, and a query makes it submit.
    const cudaError_t status = cuda_->query(ended);
    if (status != cudaErrorNotReady) cuda_->check(status, "running a slice");
  }

  void check_device() const {
    if (cuda_->current_device() == device_) return;
    throw error(failure::misuse,
                "a callback changed the current device in mid-job. Have it restore device " +
                    std::to_string(device_) + " before it returns.");
  }

  cuda_api* cuda_;
  cudaStream_t stream_;
  int device_;
  relaxed_capture relaxed_;
};

}  // namespace chunked::detail
