#pragma once

#include <chunked/detail/executors/cuda_check.hpp>

#include <cuda_runtime_api.h>

namespace chunked::detail {

/// Names a CUDA context. A process never uses one twice, not even after cudaDeviceReset().
using context_id = unsigned long long;

/// The CUDA context that was current when this was made.
class cuda_context {
 public:
  cuda_context() : driver_(&driver()) {
    check(driver_->get_current(&handle_));
    check(driver_->get_id(handle_, &id_));
  }

  [[nodiscard]] context_id id() const { return id_; }

  /// Makes CUDA calls in this context from any thread, and leaves that thread as it was. Through
  /// the runtime alone, a thread that has no context would create one on device 0. The calls'
  /// errors are dropped: one that matters also fails the job's own next call.
  template <class Calls>
  void visit(const Calls& calls) const noexcept {
    if (driver_->push_current(handle_) != 0) return;
    const bool had_error = cudaPeekAtLastError() != cudaSuccess;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
    calls();
    static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
    if (!had_error) static_cast<void>(cudaGetLastError());
    void* popped = nullptr;
    driver_->pop_current(&popped);
  }

 private:
  /// The runtime hands these out, so the driver need not be linked.
  struct driver_functions {
    int(CUDARTAPI* get_current)(void** context);
    int(CUDARTAPI* get_id)(void* context, context_id* id);
    int(CUDARTAPI* push_current)(void* context);
    int(CUDARTAPI* pop_current)(void** context);
  };

  /// The driver and the runtime number their errors alike.
  static void check(int status) {
    cuda_check(static_cast<cudaError_t>(status), "identifying the CUDA context");
  }

  template <class Function>
  static void look_up(const char* name, Function*& function) {
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault));
#else
    check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
    if (address == nullptr) check(cudaErrorInsufficientDriver);
    function = reinterpret_cast<Function*>(address);
  }

  static const driver_functions& driver() {
    static const driver_functions functions = [] {
      driver_functions found{};
      look_up("cuCtxGetCurrent", found.get_current);
      look_up("cuCtxGetId", found.get_id);
      look_up("cuCtxPushCurrent", found.push_current);
      look_up("cuCtxPopCurrent", found.pop_current);
      return found;
    }();
    return functions;
  }

  const driver_functions* driver_;
  void* handle_{};
  context_id id_{};
};

}  // namespace chunked::detail
