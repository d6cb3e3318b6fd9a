#pragma once

#include "hooks/compilers.hpp"
#include "hooks/dlsym.hpp"
#include "hooks/graphs.hpp"
#include "hooks/launches.hpp"
#include "hooks/lifetime.hpp"
#include "hooks/modules.hpp"
#include "system/driver.hpp"
#include "system/symbols.hpp"

#include <cuda.h>

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

// Gives a hook to a program that looks a function up by its name, as the CUDA runtime does with all
// of the driver's.

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(misc-definitions-in-headers)
#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags);

namespace chunked_run {

struct hook {
  const char* name;
  void* replacement;
  std::atomic<void*>* original{};  ///< Null for a function of the driver's.
};

inline const auto& all_hooks() {
#define CHUNKED_RUN_HOOK(name) \
  hook { #name, reinterpret_cast<void*>(&(name)) }
  const auto compiler = [](const char* name, auto* replacement, std::atomic<void*>& original) {
    return hook{name, reinterpret_cast<void*>(replacement), &original};
  };
  static const std::array all{
      CHUNKED_RUN_HOOK(cuGetProcAddress),
      CHUNKED_RUN_HOOK(cuGetProcAddress_v2),
      CHUNKED_RUN_HOOK(cuLaunchKernel),
      CHUNKED_RUN_HOOK(cuLaunchKernel_ptsz),
      CHUNKED_RUN_HOOK(cuLaunchKernelEx),
      CHUNKED_RUN_HOOK(cuLaunchKernelEx_ptsz),
      CHUNKED_RUN_HOOK(cuLaunchCooperativeKernel),
      CHUNKED_RUN_HOOK(cuLaunchCooperativeKernel_ptsz),
      CHUNKED_RUN_HOOK(cuGraphLaunch),
      CHUNKED_RUN_HOOK(cuGraphLaunch_ptsz),
      CHUNKED_RUN_HOOK(cuGraphInstantiateWithParams),
      CHUNKED_RUN_HOOK(cuGraphInstantiateWithFlags),
      CHUNKED_RUN_HOOK(cuGraphClone),
      CHUNKED_RUN_HOOK(cuGraphAddChildGraphNode),
      CHUNKED_RUN_HOOK(cuGraphKernelNodeGetParams_v2),
      CHUNKED_RUN_HOOK(cuGraphKernelNodeSetParams_v2),
      CHUNKED_RUN_HOOK(cuGraphExecKernelNodeSetParams_v2),
      CHUNKED_RUN_HOOK(cuGraphNodeSetParams),
      CHUNKED_RUN_HOOK(cuGraphExecNodeSetParams),
      CHUNKED_RUN_HOOK(cuGraphNodeSetEnabled),
      CHUNKED_RUN_HOOK(cuGraphExecUpdate_v2),
      CHUNKED_RUN_HOOK(cuGraphInstantiateWithParams_ptsz),
      CHUNKED_RUN_HOOK(cuGraphExecUpdate),
      CHUNKED_RUN_HOOK(cuGraphKernelNodeGetParams),
      CHUNKED_RUN_HOOK(cuGraphKernelNodeSetParams),
      CHUNKED_RUN_HOOK(cuGraphExecKernelNodeSetParams),
      CHUNKED_RUN_HOOK(cuModuleLoad),
      CHUNKED_RUN_HOOK(cuModuleLoadData),
      CHUNKED_RUN_HOOK(cuModuleLoadDataEx),
      CHUNKED_RUN_HOOK(cuModuleLoadFatBinary),
      CHUNKED_RUN_HOOK(cuModuleUnload),
      CHUNKED_RUN_HOOK(cuLibraryLoadData),
      CHUNKED_RUN_HOOK(cuLibraryLoadFromFile),
      CHUNKED_RUN_HOOK(cuLibraryGetModule),
      CHUNKED_RUN_HOOK(cuLibraryGetKernel),
      CHUNKED_RUN_HOOK(cuLibraryEnumerateKernels),
      CHUNKED_RUN_HOOK(cuLibraryUnload),
      CHUNKED_RUN_HOOK(cuKernelGetFunction),
      CHUNKED_RUN_HOOK(cuCtxDestroy),
      CHUNKED_RUN_HOOK(cuCtxDestroy_v2),
      CHUNKED_RUN_HOOK(cuDevicePrimaryCtxRelease),
      CHUNKED_RUN_HOOK(cuDevicePrimaryCtxRelease_v2),
      CHUNKED_RUN_HOOK(cuDevicePrimaryCtxReset),
      CHUNKED_RUN_HOOK(cuDevicePrimaryCtxReset_v2),
      CHUNKED_RUN_HOOK(cuLinkCreate_v2),
      CHUNKED_RUN_HOOK(cuLinkAddData_v2),
      CHUNKED_RUN_HOOK(cuLinkAddFile_v2),
      CHUNKED_RUN_HOOK(cuLinkComplete),
      compiler("nvrtcCompileProgram", compile_program, found_compilers::compile),
      compiler("nvJitLinkCreate", create_link, found_compilers::create_link),
      compiler("nvJitLinkAddData", add_link_data, found_compilers::add_data),
      compiler("nvJitLinkAddFile", add_link_file, found_compilers::add_file),
      compiler("nvJitLinkComplete", complete_link, found_compilers::complete_link),
  };
#undef CHUNKED_RUN_HOOK
  return all;
}

inline const hook* hook_named(std::string_view name) {
  const auto& all = all_hooks();
  const auto* const found =
      std::find_if(all.begin(), all.end(), [&](const hook& one) { return one.name == name; });
  return found != all.end() ? found : nullptr;
}

/// A hook takes the place only of the very function that it calls. So another version of that, or
/// another library's function of the same name, is left as it is.
inline bool stands_for(const hook& own, void* function) {
  if (own.original == nullptr) return function == driver_symbol(own.name);
  void* first = nullptr;
  return own.original->compare_exchange_strong(first, function) || first == function;
}

bool has_hook(const char* name) { return hook_named(name) != nullptr; }

void* look_up_hooked(void* handle, const char* name, const void* caller) {
  void* found = system_dlsym(handle, name);
  const bool is_global = handle == RTLD_DEFAULT || (found != nullptr && is_in_this_library(found));
  if (is_global && (found == nullptr || is_in_this_library(found)))
    found = symbol_for(caller, name);
  // The last call has left the error for dlerror().
  if (found == nullptr) return nullptr;
  const hook& own = *hook_named(name);
  const bool is_replaced = is_programs_call() && stands_for(own, found);
  dlerror();
  return is_replaced ? own.replacement : found;
}

/// The driver is asked for a name without its _v2 or _ptsz.
inline CUresult with_hook(CUresult status, const char* name, void** found) {
  if (status != CUDA_SUCCESS || !is_programs_call() || *found == nullptr) return status;
  for (const hook& one : all_hooks()) {
    if (fatbin::begins_with(one.name, name) && one.original == nullptr && stands_for(one, *found)) {
      *found = one.replacement;
      break;
    }
  }
  return status;
}

}  // namespace chunked_run

extern "C" {

CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags) {
  return chunked_run::with_hook(CHUNKED_RUN_DRIVER(cuGetProcAddress)(name, found, version, flags),
                                name, found);
}

CUresult cuGetProcAddress_v2(const char* name, void** found, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* outcome) {
  return chunked_run::with_hook(
      CHUNKED_RUN_DRIVER(cuGetProcAddress_v2)(name, found, version, flags, outcome), name, found);
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
