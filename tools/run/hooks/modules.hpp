#pragma once

#include "code/assembler_options.hpp"
#include "code/code_image.hpp"
#include "hooks/lifetime.hpp"
#include "launches/kernel_table.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"
#include "watching/contexts.hpp"
#include "watching/watcher.hpp"

#include <chunked/detail/cuda/ptx_version.hpp>

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

// The hooks that follow modules, libraries and contexts from their start to their end.
namespace chunked_run {

/// Runs `note()` after a call of the program's that has succeeded, and returns that call's status.
template <class Note>
CUresult noted(CUresult status, const Note& note) {
  if (status != CUDA_SUCCESS || !is_programs_call()) return status;
  const own_calls own;
  note_use_of_cuda();
  attempt("reading a module", note);
  return status;
}

/// The kernel_table's key for a module of the current context. It also registers that context, so
/// that the module is forgotten when the context is destroyed.
inline kernel_table::place place_of(CUmodule loaded) {
  const detail::context_id context = current_context_id();
  the<contexts>().current(context);
  return {loaded, context};
}

inline void note_image(const kernel_table::place& loaded, const void* image, const void* caller,
                       const std::string& options = {}) {
  the<kernel_table>().add(loaded, nullptr);
  the<kernel_table>().add(loaded, std::make_shared<const code_image>(image, caller, options));
}

inline void note_file(const kernel_table::place& loaded, const char* path, const void* caller,
                      const std::string& options = {}) {
  const std::string image = contents_of_file(path);
  if (!image.empty()) note_image(loaded, image.c_str(), caller, options);
}

/// Whether this thread has been given the function in this context, with no unload since. cuBLAS
/// asks for its function in each launch.
inline bool is_asked_again(CUfunction function) {
  thread_local std::array<std::tuple<CUfunction, CUcontext, std::uint64_t>, 16> recent{};
  thread_local std::size_t count = 0;
  CUcontext context = nullptr;
  CHUNKED_RUN_DRIVER(cuCtxGetCurrent)(&context);
  const std::tuple asked(function, context, kernel_table::generation.load());
  if (std::find(recent.begin(), recent.end(), asked) != recent.end()) return true;
  recent[count++ % recent.size()] = asked;
  return false;
}

/// The command has CuPy load PTX, which a driver that is older than NVRTC refuses for its version
/// alone. So it is tried again under the driver's.
inline CUresult load_module(CUmodule* loaded, const void* image) {
  const CUresult status = CHUNKED_RUN_DRIVER(cuModuleLoadData)(loaded, image);
  if (status != CUDA_ERROR_UNSUPPORTED_PTX_VERSION || own_calls::are_made() || !given_settings() ||
      format_of(image) != image_format::text) {
    return status;
  }
  int version = 0;
  CHUNKED_RUN_DRIVER(cuDriverGetVersion)(&version);
  const std::string older = detail::with_ptx_version(static_cast<const char*>(image),
                                                     detail::newest_ptx_version(version));
  return CHUNKED_RUN_DRIVER(cuModuleLoadData)(loaded, older.c_str()) == CUDA_SUCCESS ? CUDA_SUCCESS
                                                                                     : status;
}

/// A job uses the variables of its kernel's module, which the driver does not know. So this waits
/// for it, as the driver would have waited for the kernel.
inline void before_unload(const void* handle) {
  if (!is_programs_call()) return;
  const own_calls own;
  attempt("forgetting a module", [&] {
    kernel_table::kernels gone = the<kernel_table>().remove(handle);
    if (the<watcher>().is_stopped()) {
      // Nothing tells any longer whether their jobs have ended, and unloading those would wait.
      auto& kept = the<kernel_table::kernels>();
      static std::mutex keeping;
      const std::scoped_lock lock(keeping);
      kept.insert(kept.end(), gone.begin(), gone.end());
      return;
    }
    for (const auto& launch : the<watcher>().all()) {
      if (!launch->is_sliced() || std::count(gone.begin(), gone.end(), launch->site.of) == 0)
        continue;
      while (launch->is_unfinished() && !the<watcher>().is_stopped()) the<watcher>().catch_up();
    }
    the<watcher>().catch_up();
  });
}

/// Returns what `call()` does, which may destroy a context.
template <class Call>
CUresult while_contexts_may_end(const Call& call) {
  if (!is_programs_call() || the<watcher>().is_stopped()) return call();
  const own_calls own;
  the<watcher>().catch_up();
  const std::scoped_lock alone(the<contexts>().lifetime);
  ++kernel_table::generation;
  const CUresult status = call();
  attempt("forgetting a context", [] {
    for (const detail::context_id gone : the<contexts>().remove_destroyed())
      the<kernel_table>().remove(gone);
  });
  return status;
}

}  // namespace chunked_run

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(misc-definitions-in-headers)
namespace chunked_run {
extern "C" {

CUresult cuModuleLoad(CUmodule* loaded, const char* path) {
  const void* const caller = __builtin_return_address(0);
  return noted(CHUNKED_RUN_DRIVER(cuModuleLoad)(loaded, path),
               [&] { note_file(place_of(*loaded), path, caller); });
}

CUresult cuModuleLoadData(CUmodule* loaded, const void* image) {
  const void* const caller = __builtin_return_address(0);
  return noted(load_module(loaded, image), [&] { note_image(place_of(*loaded), image, caller); });
}

CUresult cuModuleLoadFatBinary(CUmodule* loaded, const void* image) {
  const void* const caller = __builtin_return_address(0);
  return noted(CHUNKED_RUN_DRIVER(cuModuleLoadFatBinary)(loaded, image),
               [&] { note_image(place_of(*loaded), image, caller); });
}

CUresult cuModuleLoadDataEx(CUmodule* loaded, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  const void* const caller = __builtin_return_address(0);
  return noted(CHUNKED_RUN_DRIVER(cuModuleLoadDataEx)(loaded, image, count, options, values), [&] {
    note_image(place_of(*loaded), image, caller, assembler_options(count, options, values));
  });
}

CUresult cuLibraryLoadData(CUlibrary* loaded, const void* image, CUjit_option* options,
                           void** values, unsigned count, CUlibraryOption* more, void** more_values,
                           unsigned more_count) {
  const void* const caller = __builtin_return_address(0);
  return noted(
      CHUNKED_RUN_DRIVER(cuLibraryLoadData)(loaded, image, options, values, count, more,
                                            more_values, more_count),
      [&] { note_image({*loaded, 0}, image, caller, assembler_options(count, options, values)); });
}

CUresult cuLibraryLoadFromFile(CUlibrary* loaded, const char* path, CUjit_option* options,
                               void** values, unsigned count, CUlibraryOption* more,
                               void** more_values, unsigned more_count) {
  const void* const caller = __builtin_return_address(0);
  return noted(
      CHUNKED_RUN_DRIVER(cuLibraryLoadFromFile)(loaded, path, options, values, count, more,
                                                more_values, more_count),
      [&] { note_file({*loaded, 0}, path, caller, assembler_options(count, options, values)); });
}

CUresult cuLibraryGetModule(CUmodule* found, CUlibrary library) {
  return noted(CHUNKED_RUN_DRIVER(cuLibraryGetModule)(found, library),
               [&] { the<kernel_table>().add_part(place_of(*found), library); });
}

CUresult cuLibraryGetKernel(CUkernel* found, CUlibrary library, const char* name) {
  return noted(CHUNKED_RUN_DRIVER(cuLibraryGetKernel)(found, library, name),
               [&] { the<kernel_table>().add_part({*found, 0}, library); });
}

CUresult cuLibraryEnumerateKernels(CUkernel* found, unsigned room, CUlibrary library) {
  return noted(CHUNKED_RUN_DRIVER(cuLibraryEnumerateKernels)(found, room, library), [&] {
    unsigned count = 0;
    CHUNKED_RUN_DRIVER(cuLibraryGetKernelCount)(&count, library);
    for (unsigned i = 0; i < std::min(count, room); ++i)
      the<kernel_table>().add_part({found[i], 0}, library);
  });
}

CUresult cuKernelGetFunction(CUfunction* found, CUkernel kernel) {
  const CUresult status = CHUNKED_RUN_DRIVER(cuKernelGetFunction)(found, kernel);
  if (status != CUDA_SUCCESS || !is_programs_call() || is_asked_again(*found)) return status;
  return noted(status, [&] {
    CUmodule home = nullptr;
    if (CHUNKED_RUN_DRIVER(cuFuncGetModule)(&home, *found) == CUDA_SUCCESS)
      the<kernel_table>().add_part(place_of(home), kernel);
  });
}

CUresult cuModuleUnload(CUmodule loaded) {
  before_unload(loaded);
  return CHUNKED_RUN_DRIVER(cuModuleUnload)(loaded);
}

CUresult cuLibraryUnload(CUlibrary loaded) {
  before_unload(loaded);
  return CHUNKED_RUN_DRIVER(cuLibraryUnload)(loaded);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  return while_contexts_may_end([&] { return CHUNKED_RUN_DRIVER(cuCtxDestroy_v2)(context); });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return while_contexts_may_end(
      [&] { return CHUNKED_RUN_DRIVER(cuDevicePrimaryCtxRelease_v2)(device); });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return while_contexts_may_end(
      [&] { return CHUNKED_RUN_DRIVER(cuDevicePrimaryCtxReset_v2)(device); });
}

// A program may still ask for the first forms of these, whose names <cuda.h> gives to the second.
#undef cuCtxDestroy
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset

CUresult cuCtxDestroy(CUcontext context) {
  return while_contexts_may_end([&] { return CHUNKED_RUN_DRIVER(cuCtxDestroy)(context); });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return while_contexts_may_end(
      [&] { return CHUNKED_RUN_DRIVER(cuDevicePrimaryCtxRelease)(device); });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return while_contexts_may_end(
      [&] { return CHUNKED_RUN_DRIVER(cuDevicePrimaryCtxReset)(device); });
}

}  // extern "C"
}  // namespace chunked_run
// NOLINTEND(misc-definitions-in-headers)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
