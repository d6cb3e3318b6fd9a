#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/loops/slice_calls.cuh>

namespace chunked {

/// A kernel's last parameter. Every slice launches the real grid, so blockIdx and gridDim hold.
/// A default one means "not sliced", for launches with <<<>>>.
class slice : public detail::bases::slice_calls<detail::grid_kind::whole> {
 public:
  slice() = default;

 private:
  friend detail::access;
  __host__ __device__ slice(const detail::slice_view& view, dim3 /*grid*/) : slice_calls(view) {}
};

}  // namespace chunked
