#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/loops/slice_calls.cuh>

namespace chunked {

/// Like slice, but a launch holds only the blocks that may run, so a huge grid costs nothing extra.
/// The kernel uses block_index() and grid_size() in place of blockIdx and gridDim.
class compact_slice : public detail::slice_calls<detail::grid_kind::compact> {
 public:
  compact_slice() = default;

  [[nodiscard]] __device__ dim3 block_index() const {
    if (view().state == nullptr || view().cooperative) return detail::gpu::block_index();
    const detail::word block = detail::compact_turn(view()).block;
    if (grid_.y == 1 && grid_.z == 1) return {static_cast<unsigned>(block), 0, 0};
    const detail::word row = block / grid_.x;
    return {static_cast<unsigned>(block % grid_.x), static_cast<unsigned>(row % grid_.y),
            static_cast<unsigned>(row / grid_.y)};
  }

  [[nodiscard]] __device__ dim3 grid_size() const {
    return view().state == nullptr ? detail::gpu::grid_size() : grid_;
  }

 private:
  friend detail::access;
  __host__ __device__ compact_slice(const detail::slice_view& view, dim3 grid)
      : slice_calls(view), grid_(grid) {}

  dim3 grid_;
};

}  // namespace chunked
