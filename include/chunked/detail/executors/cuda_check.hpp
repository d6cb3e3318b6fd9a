#pragma once

#include <chunked/detail/module_local.hpp>
#include <chunked/detail/run/cuda_failure.hpp>

#include <cuda_runtime_api.h>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// `doing` completes the sentence "... failed", as in "launching the kernel".
inline void cuda_check(cudaError_t code, const char* doing) {
  if (code == cudaSuccess) return;
  // The exception reports it, so the user's next cudaGetLastError() should not.
  static_cast<void>(cudaGetLastError());
  throw cuda_failure(code, doing, cudaGetErrorString(code), cudaGetErrorName(code));
}

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
