#pragma once

#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/executors/current_device.hpp>
#include <chunked/detail/executors/stream_capture.hpp>
#include <chunked/detail/module_local.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <string>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// The user's stream, for as long as a job queues slices on it.
class job_stream {
 public:
  explicit job_stream(cudaStream_t stream) : stream_(stream), device_(current_device()) {
    check_not_capturing(stream);
  }

  [[nodiscard]] cudaStream_t get() const { return stream_; }

  /// Calls `queue` to put a slice's work on the stream, and records `ended` behind it.
  template <class Queue>
  void submit(cudaEvent_t ended, const Queue& queue) const {
    check_device();
    try {
      queue();
      check_device();
      cuda_check(cudaEventRecord(ended, stream_), "queueing a slice");
      // Windows holds launches back to submit them in batches, and a query makes it submit.
      const cudaError_t status = cudaEventQuery(ended);
      if (status != cudaErrorNotReady) cuda_check(status, "running a slice");
    } catch (...) {
      // Part of the slice may be in the stream, with no event behind it to wait for.
      int device = device_;
      static_cast<void>(cudaGetDevice(&device));
      if (device != device_) static_cast<void>(cudaSetDevice(device_));
      static_cast<void>(cudaStreamSynchronize(stream_));
      throw;
    }
  }

 private:
  void check_device() const {
    if (current_device() == device_) return;
    throw error(failure::misuse,
                "a callback changed the current device in mid-job. Have it restore device " +
                    std::to_string(device_) + " before it returns.");
  }

  cudaStream_t stream_;
  int device_;
  relaxed_capture_mode capture_mode_;
};

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
