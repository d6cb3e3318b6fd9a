#pragma once

#include <chunked/detail/checkpoint/facts.hpp>
#include <chunked/detail/executors/cuda_check.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace chunked::detail {

/// What decides where a kernel's shared variables lie. The compiler is taken to be that of the
/// source file which launches it, and this is static because source files may differ in that.
[[maybe_unused]] static facts describe_build(const void* kernel) {
#ifdef __NVCC__
  std::string compiler = "nvcc " + std::to_string(__CUDACC_VER_MAJOR__) + "." +
                         std::to_string(__CUDACC_VER_MINOR__) + "." +
                         std::to_string(__CUDACC_VER_BUILD__);
#else
  std::string compiler = __VERSION__;
#endif
#ifdef __CUDACC_DEBUG__
  compiler += " -G";
#endif
#ifdef __CUDACC_RDC__
  compiler += " -rdc";
#endif
  cudaFuncAttributes attributes{};
  cuda_check(cudaFuncGetAttributes(&attributes, kernel), "loading the kernel");
  std::string architecture = "sm_" + std::to_string(attributes.binaryVersion);
  if (attributes.ptxVersion != attributes.binaryVersion) {
    // The driver has most likely compiled it.
    int version = 0;
    cuda_check(cudaDriverGetVersion(&version), "examining the driver");
    architecture += " from compute_" + std::to_string(attributes.ptxVersion) + " under driver " +
                    std::to_string(version);
  }
  return {{"compiler", compiler}, {"architecture", architecture}};
}

}  // namespace chunked::detail
