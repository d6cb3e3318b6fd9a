#pragma once

#include <chunked/detail/executors/driver_calls.hpp>
#include <chunked/detail/module_local.hpp>

#include <cuda_runtime_api.h>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// Names a CUDA context. A process never uses one twice, not even after cudaDeviceReset().
using context_id = unsigned long long;

/// The CUDA context that was current when this was made.
class cuda_context {
 public:
  cuda_context() : driver_(&driver()) {
    driver_check(driver_->get_context(&handle_));
    driver_check(driver_->get_context_id(handle_, &id_));
  }

  [[nodiscard]] context_id id() const { return id_; }

  /// Makes CUDA calls in this context from any thread, and leaves that thread as it was. Through
  /// the runtime alone, a thread that has no context would create one on device 0. The calls'
  /// errors are dropped: one that matters also fails the job's own next call.
  template <class Calls>
  void visit(const Calls& calls) const noexcept {
    if (driver_->push_context(handle_) != 0) return;
    const bool had_error = cudaPeekAtLastError() != cudaSuccess;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
    calls();
    static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
    if (!had_error) static_cast<void>(cudaGetLastError());
    void* popped = nullptr;
    driver_->pop_context(&popped);
  }

 private:
  const driver_calls* driver_;
  void* handle_{};
  context_id id_{};
};

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
