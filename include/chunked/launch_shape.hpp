#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/shapes.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <type_traits>

namespace chunked {

/// {grid, block[, shared_bytes[, stream]]}, as between <<< and >>>.
class launch_shape {
 public:
  /// @param grid An integer or a dim3. An empty grid finishes at once, and needs no device.
  /// @param block An integer or a dim3.
  /// @param shared_bytes The dynamic shared memory of each block.
  /// @param stream If null, the default stream of this source file.
  /// @throws error `misuse` if a size is negative or does not fit.
  template <class Grid = dim3, class Block = dim3, class Bytes = std::size_t,
            std::enable_if_t<detail::is_size_v<Bytes>, int> = 0,
            detail::default_stream Default = detail::default_stream_here>
  launch_shape(Grid grid, Block block, Bytes shared_bytes = 0, cudaStream_t stream = nullptr)
      : contents_{detail::checked_extent(grid, "the grid size"),
                  detail::checked_extent(block, "the block size"),
                  detail::checked_size<std::size_t>(shared_bytes, "the shared memory size"),
                  detail::named_stream(stream, Default)} {}

  /// The same shape for a cooperative launch, whose blocks all run at once and may call
  /// grid.sync(). The grid must fit on the device.
  [[nodiscard]] launch_shape cooperative() const {
    launch_shape shape = *this;
    shape.contents_.cooperative = true;
    return shape;
  }

 private:
  friend detail::access;

  detail::launch_config contents_;
};

}  // namespace chunked
