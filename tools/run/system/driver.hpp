#pragma once

#include "system/symbols.hpp"

#include <cuda.h>

#include <atomic>
#include <cstdint>

// Calls the CUDA driver that the program has loaded. This library never loads one itself.
namespace chunked_run {

/// The driver then stays loaded, so that the address lasts.
inline void* driver_symbol(const char* name) {
  return symbol_in("libcuda.so.1", name, RTLD_NODELETE);
}

template <class Signature>
class driver_function;

template <class... Parameters>
class driver_function<CUresult(Parameters...)> {
 public:
  constexpr explicit driver_function(const char* name) : name_(name) {}

  /// It takes no lock, since another thread may be calling CUDA under the loader's.
  CUresult operator()(Parameters... arguments) {
    void* address = address_.load(std::memory_order_acquire);
    if (address == nullptr) address_ = address = driver_symbol(name_);
    if (address == nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    return reinterpret_cast<CUresult (*)(Parameters...)>(address)(arguments...);
  }

 private:
  const char* name_;
  std::atomic<void*> address_{};
};

inline CUdeviceptr as_device_address(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace chunked_run

/// The function that the driver exports as `exported`, with the type that <cuda.h> gives
/// `declared`.
#define CHUNKED_RUN_DRIVER_AS(declared, exported)                                \
  ([]() -> auto& {                                                               \
    static chunked_run::driver_function<decltype(declared)> of_driver(exported); \
    return of_driver;                                                            \
  }())

/// `name` is spelled as it is exported, with any _v2, so that no toolkit can make it a newer one.
#define CHUNKED_RUN_DRIVER(name) CHUNKED_RUN_DRIVER_AS(name, #name)
