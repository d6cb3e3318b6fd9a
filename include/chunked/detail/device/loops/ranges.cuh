#pragma once

#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/loop_break.hpp>

#include <limits>
#include <type_traits>
#include <utility>

// A range is one thread's position in its loop. It is saved whole, so on a resume it wins over the
// bounds that the kernel computes.
//
// run() must not be unrolled. The compiler would fuse one iteration's last multiplication with the
// next one's first addition, and rounding would then depend on where the strips end. An empty `asm`
// between two copies of the body does not prevent that, because it is ptxas that fuses them.

namespace chunked::detail {

/// The stride of a loop that has none.
struct unit_stride {};

template <class T, bool = std::is_enum_v<T>>
struct as_integer {
  using type = T;
};
template <class T>
struct as_integer<T, true> {
  using type = decltype(+std::declval<T>());
};
template <class T>
using as_integer_t = typename as_integer<T>::type;

/// The type of `first` if it can hold every index, else a wider one.
template <class First, class Last, class Stride>
struct index_for {
  static constexpr bool may_be_negative =
      std::is_signed_v<First> || (std::is_signed_v<Last> && std::is_signed_v<Stride>);

  template <class T>
  static constexpr bool suffices =
      std::numeric_limits<T>::digits >= std::numeric_limits<First>::digits &&
      std::numeric_limits<T>::digits >= std::numeric_limits<Last>::digits &&
      (std::is_signed_v<T> || !may_be_negative);

  /// No type may suffice. The index is then right modulo 2^64, so in any parameter that can hold
  /// it.
  using widest = std::conditional_t<sizeof(First) == sizeof(word), First, long long>;
  using type =
      std::conditional_t<suffices<First>, First, std::conditional_t<suffices<Last>, Last, widest>>;
};

template <class Integer>
__device__ bool is_negative([[maybe_unused]] Integer value) {
  if constexpr (std::is_signed_v<Integer>) {
    return value < 0;
  } else {
    return false;
  }
}

/// Compares by value, whatever the types.
template <class A, class B>
__device__ bool is_less(A a, B b) {
  if (is_negative(a) != is_negative(b)) return is_negative(a);
  return static_cast<word>(a) < static_cast<word>(b);
}

/// The iterations of `for (i = first; i < last; i += stride)`. They are counted in advance, so the
/// step past the last one cannot overflow.
template <class Index, bool HasStride>
class counted_range {
 public:
  /// A block's progress is its longest thread's, since the sum of its threads' could overflow.
  static constexpr bool counts_all_threads = false;

  template <class First, class Last, class Stride>
  __device__ counted_range(First first, Last last, [[maybe_unused]] Stride stride, fault& mistake)
      : next_(static_cast<bits>(first)) {
    if constexpr (HasStride) {
      step_ = static_cast<bits>(+stride);
      if (stride == 0) {
        mistake = fault::zero_stride;
      } else {
        left_ = is_negative(stride) ? count(last, first, 0 - static_cast<word>(stride), mistake)
                                    : count(first, last, static_cast<word>(stride), mistake);
      }
    } else {
      left_ = count(first, last, 1, mistake);
    }
    total_ = static_cast<float>(left_);
  }

  [[nodiscard]] __device__ word left() const { return left_; }

  [[nodiscard]] __device__ word total() const {
    return total_ < 0x1p64F ? static_cast<word>(total_) : ~word{0};
  }

  /// Runs up to `length` iterations. `iterate(index)` returns whether to break.
  template <class Iterate>
  __device__ CHUNKED_DETAIL_INLINE void run(unsigned length, const Iterate& iterate) {
    if (left_ == 0) return;
    const bits strip = left_ < length ? left_ : length;
    left_ -= strip;
    // This may wrap around, but equals no earlier index, since the range is narrower than the type.
    const bits end = next_ + strip * step();
    CHUNKED_DETAIL_UNROLL(1)
    do {
      if (iterate(static_cast<Index>(next_))) break;
      next_ += step();
    } while (next_ != end);
    // Seen through, this would cost an instruction in each iteration of a loop that may break.
    if (next_ != gpu::opaque(end)) left_ = 0;
  }

 private:
  using bits = std::conditional_t<sizeof(Index) <= sizeof(unsigned), unsigned, word>;

  template <class Low, class High>
  __device__ static bits count(Low low, High high, word stride, fault& mistake) {
    if (!is_less(low, high)) return 0;
    const word distance = static_cast<word>(high) - static_cast<word>(low);
    if (is_negative(low) && !is_negative(high) && distance <= static_cast<word>(high)) {
      mistake = fault::range_too_wide;
      return 0;
    }
    if (stride >= distance) return 1;
    return static_cast<bits>(distance - 1) / static_cast<bits>(stride) + 1;
  }

  [[nodiscard]] __device__ bits step() const { return HasStride ? step_ : 1; }

  bits next_;
  bits left_{};
  bits step_{};
  float total_{};  ///< Only for progress, which is not worth a second register.
};

/// The iterations of `while (true)`. For progress, it counts as one until it ends, which weighs
/// nothing beside a thread whose body says how far it is.
class endless_range {
 public:
  static constexpr bool counts_all_threads = false;

  [[nodiscard]] __device__ word left() const {
    return stage_ < repeat_stage::first ? stage_ : repeat_stage::last + 1 - stage_;
  }

  [[nodiscard]] __device__ word total() const {
    return stage_ < repeat_stage::first ? 1 : repeat_stage::last + 1 - repeat_stage::first;
  }

  /// Runs up to `length` iterations. `iterate(stage)` returns whether to break.
  template <class Iterate>
  __device__ CHUNKED_DETAIL_INLINE void run(unsigned length, const Iterate& iterate) {
    if (stage_ == repeat_stage::ended) return;
    CHUNKED_DETAIL_UNROLL(1)
    do {
      if (iterate(stage_)) break;
    } while (--length != 0);
    if (gpu::opaque(length) != 0) stage_ = repeat_stage::ended;
  }

 private:
  unsigned stage_ = repeat_stage::unknown;
};

}  // namespace chunked::detail
