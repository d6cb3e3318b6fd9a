#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <mutex>
#include <string>

namespace chunked::detail {

/// What a ptx_kernel and its copies hold.
struct given_ptx {
  std::string text;
  std::string name;         ///< Empty if the user has loaded the kernel.
  cudaFunction_t loaded{};  ///< Otherwise null.
  mutable std::mutex mutex{};
  /// What the engine has compiled of it. It is set once, under that lock.
  mutable std::shared_ptr<void> compiled{};
};

}  // namespace chunked::detail
