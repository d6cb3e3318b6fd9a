#pragma once

#include <chunked/detail/checkpoint/facts.hpp>
#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/module_local.hpp>

#include <cuda_runtime_api.h>

#include <string>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

struct compiler {
  bool is_clang{};
  int major{};
  int minor{};
  int patch{};
  bool debug{};
  bool relocatable{};
};

/// Source files may differ in their compiler and its flags, and the linker keeps one copy of each
/// function. So the compiler is a default template argument of the function that the user calls.
template <bool IsClang, int Major, int Minor, int Patch, bool Debug, bool Relocatable>
struct compiled_by {
  static constexpr compiler value() { return {IsClang, Major, Minor, Patch, Debug, Relocatable}; }
};

#ifdef __CUDACC_DEBUG__
constexpr bool is_debug_here = true;
#else
constexpr bool is_debug_here = false;
#endif

#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
constexpr bool is_relocatable_here = true;
#else
constexpr bool is_relocatable_here = false;
#endif

#ifdef __NVCC__
using compiler_here = compiled_by<false, __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__,
                                  __CUDACC_VER_BUILD__, is_debug_here, is_relocatable_here>;
#else
using compiler_here = compiled_by<true, __clang_major__, __clang_minor__, __clang_patchlevel__,
                                  is_debug_here, is_relocatable_here>;
#endif

inline std::string compiler_text(const compiler& used) {
  return (used.is_clang ? "clang " : "nvcc ") + std::to_string(used.major) + "." +
         std::to_string(used.minor) + "." + std::to_string(used.patch) + (used.debug ? " -G" : "") +
         (used.relocatable ? " -rdc" : "");
}

/// A kernel, whose compiler is taken to be that of the source file which launches it.
struct built_kernel {
  const void* address{};
  compiler built_by;
};

/// What decides where a kernel's shared variables lie.
inline facts describe_build(const built_kernel& kernel) {
  cudaFuncAttributes attributes{};
  cuda_check(cudaFuncGetAttributes(&attributes, kernel.address), "loading the kernel");
  std::string architecture = "sm_" + std::to_string(attributes.binaryVersion);
  if (attributes.ptxVersion != attributes.binaryVersion) {
    // The driver has most likely compiled it.
    int version = 0;
    cuda_check(cudaDriverGetVersion(&version), "examining the driver");
    architecture += " from compute_" + std::to_string(attributes.ptxVersion) + " under driver " +
                    std::to_string(version);
  }
  return {{"compiler", compiler_text(kernel.built_by)}, {"architecture", architecture}};
}

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
