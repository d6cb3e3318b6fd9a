#pragma once

// What an edited kernel needs, and nothing of the host's side.

#include <chunked/detail/config.hpp>

// The public names.
#include <chunked/detail/access.hpp>
#include <chunked/detail/device/loops/slice_calls.cuh>
#include <chunked/loop_break.hpp>
#include <chunked/version.hpp>

namespace chunked {

/// A kernel's last parameter. Every slice launches the real grid, so blockIdx and gridDim hold.
///
/// The kernel calls enter() first, and may make one long loop resumable with loop() or repeat(). It
/// may pass the slice to helpers, by value or by reference.
class slice : public detail::bases::slice_calls<detail::grid_kind::whole> {
 public:
  /// Means "not sliced", for launches with <<<>>>.
  slice() = default;

 private:
  friend detail::access;

  __host__ __device__ slice(const detail::slice_view& view, dim3 /*grid*/) : slice_calls(view) {}
};

/// Like slice, but a launch holds only the blocks that may run, so a huge grid costs nothing extra.
/// The kernel uses block_index() and grid_size() in place of blockIdx and gridDim.
class compact_slice : public detail::bases::slice_calls<detail::grid_kind::compact> {
 public:
  /// Means "not sliced", for launches with <<<>>>.
  compact_slice() = default;

  /// This block's index in the job's grid.
  [[nodiscard]] __device__ dim3 block_index() const {
    if (layout_ == layout::line) {
      // Nearly every block of a large job is fresh, and so needs no more than this.
      const unsigned index = detail::gpu::block_index().x;
      const auto frontier = static_cast<unsigned>(view().state->position.frontier);
      if (index >= view().suspended()) return {frontier + index - view().suspended(), 0, 0};
    }
    if (layout_ == layout::launched) return detail::gpu::block_index();
    const detail::word block = detail::compact_turn(view()).block;
    const detail::word row = block / grid_.x;
    return {static_cast<unsigned>(block % grid_.x), static_cast<unsigned>(row % grid_.y),
            static_cast<unsigned>(row / grid_.y)};
  }

  /// The size of the job's grid.
  [[nodiscard]] __device__ dim3 grid_size() const {
    return view().state == nullptr ? detail::gpu::grid_size() : grid_;
  }

 private:
  /// What the job's grid is like: the one that is launched, or another of one dimension or more.
  enum class layout : unsigned { launched, line, box };

  friend detail::access;
  __host__ __device__ compact_slice(const detail::slice_view& view, dim3 grid)
      : slice_calls(view), grid_(grid) {
    if (!view.cooperative) layout_ = grid.y == 1 && grid.z == 1 ? layout::line : layout::box;
  }

  dim3 grid_;
  layout layout_{};
};

}  // namespace chunked
