#pragma once

#include <chunked/detail/access.hpp>

#include <cuda_runtime_api.h>

namespace chunked {

// The one number that is a thread's position in `repeat`. Checkpoints hold it.
namespace detail::repeat_stage {

inline constexpr unsigned ended = 0;
inline constexpr unsigned unknown = 1;
/// From here to `last`, the body has said how far it is.
inline constexpr unsigned first = 2;
inline constexpr unsigned last = first + (1U << 24);

/// Takes what is out of range as the nearer end, and a NaN as 0.
__host__ __device__ inline unsigned at(float fraction) {
  const float positive = fraction > 0 ? fraction : 0;
  return first + static_cast<unsigned>((positive < 1 ? positive : 1) * (last - first));
}

}  // namespace detail::repeat_stage

/// The optional last parameter of a body. `return stop();` is its `break`. Only the library makes
/// one, and it is valid during that call of the body.
class loop_break {
 public:
  /// Ends the thread's loop once the body returns. In a function over items, it ends the job.
  __host__ __device__ void operator()() const noexcept { *requested_ = true; }

  /// In a body of `repeat`, says how much of its loop this thread has done, from 0 to 1. A block
  /// is as far as the slowest of its threads that have said so. Elsewhere it does nothing.
  __host__ __device__ void set_progress(float fraction) const noexcept {
    if (stage_ != nullptr) *stage_ = detail::repeat_stage::at(fraction);
  }

 private:
  friend detail::access;
  __host__ __device__ explicit loop_break(bool* requested, unsigned* stage = nullptr) noexcept
      : requested_(requested), stage_(stage) {}

  bool* requested_;
  unsigned* stage_;
};

}  // namespace chunked
