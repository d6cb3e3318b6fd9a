#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <type_traits>

namespace chunked {

/// The indices from 0 up to a count, and the stream to work on. A count converts to it.
class items {
 public:
  /// @param count Of any integer type. A job without items finishes at once, and needs no device.
  /// @param stream If null, the default stream of this source file. for_each_cpu ignores it.
  /// @throws error `misuse` if `count` is negative.
  template <class Count, std::enable_if_t<detail::is_size_v<Count>, int> = 0,
            detail::default_stream Default = detail::default_stream_here>
  items(Count count, cudaStream_t stream = nullptr)
      : contents_{detail::checked_size<std::uint64_t>(count, "the item count"),
                  detail::named_stream(stream, Default)} {}

  /// The same items, for which for_each_range makes every range but the last a multiple of `step`.
  /// @throws error `misuse` if `step` is under 1.
  template <class Step, std::enable_if_t<detail::is_size_v<Step>, int> = 0>
  [[nodiscard]] items multiple_of(Step step) const {
    items rounded = *this;
    rounded.contents_.multiple = detail::checked_size<std::uint64_t>(step, "multiple_of");
    if (rounded.contents_.multiple == 0) {
      throw error(failure::misuse, "multiple_of is 0, but a range has at least one item.");
    }
    return rounded;
  }

 private:
  friend detail::access;

  detail::item_set contents_;
};

}  // namespace chunked
