#pragma once

#include <chunked/detail/entry/ptx_source.hpp>

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace chunked::detail {

/// What a ptx_kernel and its copies hold.
struct given_ptx {
  std::string text;
  std::string name;         ///< Empty if the user has loaded the kernel.
  cudaFunction_t loaded{};  ///< Otherwise null.
  /// If set, it takes the place of the text, as module_api::sources_of() for the loaded kernel.
  /// The caller then sees to it that the arguments fit.
  std::function<std::vector<ptx_source>()> find_sources{};
  mutable std::mutex mutex{};
  /// What the engine has compiled of it. It is set once, under that lock.
  mutable std::shared_ptr<void> compiled{};
};

}  // namespace chunked::detail
