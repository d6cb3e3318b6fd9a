#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

namespace chunked::detail {

/// What a ptx_kernel and its copies hold.
struct given_ptx {
  std::string text;
  std::string name;         ///< Empty if the user has loaded the kernel.
  cudaFunction_t loaded{};  ///< Otherwise null.
  /// What the engine has compiled of it. Only the engine reads and writes this, under a lock.
  mutable std::shared_ptr<void> compiled{};
};

}  // namespace chunked::detail
