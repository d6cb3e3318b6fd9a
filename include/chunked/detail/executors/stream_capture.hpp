#pragma once

#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/module_local.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// Refuses a stream that is recording a graph, and leaves the recording intact.
inline void check_not_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t code = cudaStreamIsCapturing(stream, &status);
  if (code == cudaErrorStreamCaptureImplicit) {
    static_cast<void>(cudaGetLastError());
    throw error(failure::misuse,
                "the default stream cannot be used while a stream that synchronises with it is "
                "capturing a graph. Run the job on another stream, or outside the capture.",
                code);
  }
  cuda_check(code, "examining the stream");
  if (status != cudaStreamCaptureStatusNone) {
    throw error(failure::misuse,
                "the stream is capturing a graph, but a job has to run and time its slices. Run "
                "it outside the capture, or capture a plain <<<>>> launch of the kernel.");
  }
}

/// While it lives, this thread may allocate and wait without breaking a capture on another stream.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() {
    cuda_check(cudaThreadExchangeStreamCaptureMode(&other_mode_), "starting CUDA");
  }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;
  ~relaxed_capture_mode() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&other_mode_)); }

 private:
  cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
