#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/driver_types.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/platform/windows_calls.hpp>

#include <cuda_runtime_api.h>

#ifndef _WIN32
#include <dlfcn.h>
#endif

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A function that the CUDA driver's library exports, or null. The library is the one that the
/// runtime loads, under the same name, and it stays loaded.
inline void* driver_export(const char* name) {
#ifdef _WIN32
  const windows::module_handle library =
      windows::LoadLibraryExW(L"nvcuda.dll", nullptr, windows::load_library_search_system32);
  return library != nullptr ? reinterpret_cast<void*>(windows::GetProcAddress(library, name))
                            : nullptr;
#else
  void* const library = ::dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? ::dlsym(library, name) : nullptr;
#endif
}

/// What only the driver offers. These are looked up, so the driver need not be linked.
struct driver_calls {
  driver_types::get_context get_context;
  driver_types::get_context_id get_context_id;
  driver_types::push_context push_context;
  driver_types::pop_context pop_context;
  driver_types::get_pointer_attribute get_pointer_attribute;
  driver_types::get_function_name get_function_name;  ///< Null before the driver of CUDA 12.3.
};

inline void driver_check(cudaError_t status) { cuda_check(status, "identifying the CUDA context"); }

/// The driver's function of this name, with the signature that it had in CUDA `version`, such as
/// 12030 for 12.3. Null if there is no driver, or it is older than that, or it lacks the function.
/// The function takes stream 0 for the legacy default stream. This makes no call to the runtime, so
/// it neither sets nor clears the last error, and it does not initialise the driver.
///
/// The runtime's own look-ups do not serve. cudaGetDriverEntryPoint asks for the runtime's version,
/// which an older driver refuses, and shared runtimes before 12.5 lack the form that takes one.
template <class Call>
Call find_in_driver(const char* name, int version) {
  static const auto find =
      reinterpret_cast<driver_types::look_up>(driver_export("cuGetProcAddress_v2"));
  void* address = nullptr;
  if (find == nullptr ||
      find(name, &address, version, driver_types::default_look_up, nullptr) != cudaSuccess) {
    return nullptr;
  }
  return reinterpret_cast<Call>(address);
}

/// For a function that every driver of CUDA 12 has.
template <class Call>
void require_of_driver(const char* name, Call& function) {
  function = find_in_driver<Call>(name, 12000);
  if (function == nullptr) driver_check(cudaErrorInsufficientDriver);
}

inline const driver_calls& driver() {
  static const driver_calls calls = [] {
    // This initialises the driver, or says why it cannot.
    int count = 0;
    driver_check(cudaGetDeviceCount(&count));
    driver_calls found{};
    require_of_driver("cuCtxGetCurrent", found.get_context);
    require_of_driver("cuCtxGetId", found.get_context_id);
    require_of_driver("cuCtxPushCurrent", found.push_context);
    require_of_driver("cuCtxPopCurrent", found.pop_context);
    require_of_driver("cuPointerGetAttribute", found.get_pointer_attribute);
    found.get_function_name =
        find_in_driver<driver_types::get_function_name>("cuFuncGetName", 12030);
    return found;
  }();
  return calls;
}

/// Whether a context still exists. A later one may have the same handle, so this compares ids.
// NOLINTNEXTLINE(bugprone-exception-escape): driver() has succeeded, or there would be no context
inline bool is_alive(const cuda_context& context) noexcept {
  context_id id = 0;
  return driver().get_context_id(context.handle, &id) == cudaSuccess && id == context.id;
}

inline symbol kernel_symbol(const void* kernel) {
  cudaFunction_t function = nullptr;
  cuda_check(cudaGetFuncBySymbol(&function, kernel), "loading the kernel");
  const char* name = nullptr;
  const auto get_name = driver().get_function_name;
  return {get_name != nullptr && get_name(&name, function) == cudaSuccess ? name : nullptr};
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
