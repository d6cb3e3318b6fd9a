#pragma once

#include "launches/launch_request.hpp"
#include "system/driver.hpp"

#include <cuda.h>

#include <cstddef>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked_run {

/// Where a kernel's parameters lie, and so where a launch has its arguments.
class parameter_list {
 public:
  /// For a kernel whose arguments are never read.
  parameter_list() = default;

  /// For parameters with no gaps between them.
  explicit parameter_list(std::vector<std::size_t> sizes)
      : offsets_(sizes.size()), sizes_(std::move(sizes)), is_complete_(true) {
    std::exclusive_scan(sizes_.begin(), sizes_.end(), offsets_.begin(), std::size_t{0});
  }

  explicit parameter_list(CUfunction function) {
    std::size_t offset = 0;
    std::size_t size = 0;
    CUresult status = CUDA_SUCCESS;
    while ((status = CHUNKED_RUN_DRIVER(cuFuncGetParamInfo)(function, sizes_.size(), &offset,
                                                            &size)) == CUDA_SUCCESS) {
      offsets_.push_back(offset);
      sizes_.push_back(size);
    }
    is_complete_ = status == CUDA_ERROR_INVALID_VALUE;
  }

  [[nodiscard]] const std::vector<std::size_t>& sizes() const { return sizes_; }
  /// False if the driver has not told all of it.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

  /// False for a call that the driver will refuse, or that gives its arguments in a new way.
  [[nodiscard]] bool fits(const launch_request& request) const {
    if (request.extra == nullptr) return request.parameters != nullptr || sizes_.empty();
    return request.parameters == nullptr &&
           (sizes_.empty() || request.packed_arguments().size() >= offsets_.back() + sizes_.back());
  }

  /// For a request that fits.
  [[nodiscard]] const char* argument(const launch_request& request, std::size_t index) const {
    return request.parameters != nullptr ? static_cast<const char*>(request.parameters[index])
                                         : &request.packed_arguments()[offsets_[index]];
  }

  /// All of them and a null, as the engine takes them.
  [[nodiscard]] std::vector<void*> arguments(const launch_request& request) const {
    std::vector<void*> all(sizes_.size() + 1);
    for (std::size_t i = 0; i < sizes_.size(); ++i)
      all[i] = const_cast<char*>(argument(request, i));
    return all;
  }

 private:
  std::vector<std::size_t> offsets_;
  std::vector<std::size_t> sizes_;
  bool is_complete_{};
};

}  // namespace chunked_run
