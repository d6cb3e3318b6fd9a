#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/checked_size.hpp>
#include <chunked/detail/default_stream.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <type_traits>

namespace chunked {
namespace detail {

struct launch_config {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes{};
  cudaStream_t stream{};
  bool cooperative{};
};

template <class Extent>
dim3 checked_extent(const Extent& extent, [[maybe_unused]] const char* what) {
  if constexpr (is_size_v<Extent>) {
    return {checked_size<unsigned>(extent, what)};
  } else if constexpr (std::is_class_v<Extent> && std::is_convertible_v<Extent, dim3>) {
    return extent;
  } else {
    static_assert(is_size_v<Extent>, "chunked: a grid or block size is an integer or a dim3");
    return {};
  }
}

}  // namespace detail

/// {grid, block[, shared_bytes[, stream]]}, as between <<< and >>>.
class launch_shape {
 public:
  template <class Grid = dim3, class Block = dim3, class Bytes = std::size_t,
            std::enable_if_t<detail::is_size_v<Bytes>, int> = 0,
            detail::default_stream Default = detail::default_stream_here>
  launch_shape(Grid grid, Block block, Bytes shared_bytes = 0, cudaStream_t stream = nullptr)
      : contents_{detail::checked_extent(grid, "the grid size"),
                  detail::checked_extent(block, "the block size"),
                  detail::checked_size<std::size_t>(shared_bytes, "the shared memory size"),
                  detail::named_stream(stream, Default)} {}

  /// The same shape for a cooperative launch, whose blocks all run at once and may call
  /// grid.sync().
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
