#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/diagnostics/cuda_failure.hpp>

#include <cuda_runtime_api.h>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

[[noreturn]] CHUNKED_DETAIL_COLD inline void throw_cuda_failure(cudaError_t code,
                                                                const char* doing) {
  // The exception reports it, so the user's next cudaGetLastError() should not.
  static_cast<void>(cudaGetLastError());
  throw cuda_failure(code, doing, cudaGetErrorString(code), cudaGetErrorName(code));
}

/// `doing` completes the sentence "... failed", as in "launching the kernel".
inline void cuda_check(cudaError_t code, const char* doing) {
  if (code != cudaSuccess) throw_cuda_failure(code, doing);
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
