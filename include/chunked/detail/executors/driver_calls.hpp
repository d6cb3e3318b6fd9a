#pragma once

#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/module_local.hpp>
#include <chunked/detail/platform/symbol.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// What only the driver offers. The runtime hands these out, so the driver need not be linked.
struct driver_calls {
  int(CUDARTAPI* get_context)(void** context);
  int(CUDARTAPI* get_context_id)(void* context, unsigned long long* id);
  int(CUDARTAPI* push_context)(void* context);
  int(CUDARTAPI* pop_context)(void** context);
  int(CUDARTAPI* get_pointer_attribute)(void* value, int attribute, unsigned long long address);
  /// Null before the driver of CUDA 12.3.
  int(CUDARTAPI* get_function_name)(const char** name, cudaFunction_t function);
};

/// The driver and the runtime number their errors alike.
inline void driver_check(int status) {
  cuda_check(static_cast<cudaError_t>(status), "identifying the CUDA context");
}

template <class Function>
void look_up_in_driver(const char* name, Function*& function) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  driver_check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault));
#else
  driver_check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
  if (address == nullptr) driver_check(cudaErrorInsufficientDriver);
  function = reinterpret_cast<Function*>(address);
}

inline const driver_calls& driver() {
  static const driver_calls calls = [] {
    driver_calls found{};
    look_up_in_driver("cuCtxGetCurrent", found.get_context);
    look_up_in_driver("cuCtxGetId", found.get_context_id);
    look_up_in_driver("cuCtxPushCurrent", found.push_context);
    look_up_in_driver("cuCtxPopCurrent", found.pop_context);
    look_up_in_driver("cuPointerGetAttribute", found.get_pointer_attribute);
    // The runtime finds nothing that is newer than itself, though the driver may have it.
    int(CUDARTAPI * look_up)(const char*, void**, int version, std::uint64_t flags, int* status){};
    look_up_in_driver("cuGetProcAddress", look_up);
    void* address = nullptr;
    if (look_up("cuFuncGetName", &address, 12030, 0, nullptr) == 0) {
      found.get_function_name = reinterpret_cast<decltype(found.get_function_name)>(address);
    }
    return found;
  }();
  return calls;
}

/// The name lasts as long as the kernel's context, also once a fault has made that unusable.
inline symbol kernel_symbol(const void* kernel) {
  cudaFunction_t function = nullptr;
  cuda_check(cudaGetFuncBySymbol(&function, kernel), "loading the kernel");
  const char* name = nullptr;
  const auto get_name = driver().get_function_name;
  return {get_name != nullptr && get_name(&name, function) == 0 ? name : nullptr};
}

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
