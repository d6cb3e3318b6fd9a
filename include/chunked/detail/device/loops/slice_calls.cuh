#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/device/enter.cuh>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/loops/body_checks.cuh>
#include <chunked/detail/device/loops/ranges.cuh>
#include <chunked/detail/device/loops/resumable_loop.cuh>
#include <chunked/detail/device/turn.cuh>
#include <chunked/loop_break.hpp>

#include <type_traits>

// The calls that slice and compact_slice have in common.

namespace chunked::detail {

template <class T>
inline constexpr bool is_number_v = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
inline constexpr bool is_bound_v =
    (std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>)) &&
    sizeof(T) <= sizeof(word);

// A call with a slice among its arguments also looks into the namespace of the slice's bases. This
// one has no functions, so none of the library's can take the place of the user's.
namespace bases {

/// The resumable loops, at one pacing. A thread runs at most one.
template <grid_kind Grid, pacing Pacing>
class loop_calls {
 public:
  loop_calls() = default;
  __host__ __device__ explicit loop_calls(const slice_view& view) : view_(view) {}

  /// `for (i = first; i < last; ++i) body(i, kept...)`, which may end the launch between two
  /// iterations and go on in the next one. The body may take a loop_break as its last parameter.
  ///
  /// On a resume the code before the loop runs again, and must reach this call with the same
  /// threads.
  ///
  /// @param first, last Integers of up to 64 bits, which are compared by value.
  /// @param body Is called as const, returns nothing, and takes the kept variables by reference.
  /// @param kept The local variables that the body changes. They are trivially copyable.
  template <class First, class Last, class Body, class... Kept,
            std::enable_if_t<!is_number_v<Body>, int> = 0>
  __device__ CHUNKED_DETAIL_INLINE void loop(First first, Last last, const Body& body,
                                             Kept&&... kept) const {
    run_counted<Kept...>(first, last, unit_stride{}, body, kept...);
  }

  /// The same with `i += stride`, and with `i > last` if the stride is negative.
  template <class First, class Last, class Stride, class Body, class... Kept,
            std::enable_if_t<is_number_v<Stride>, int> = 0>
  __device__ CHUNKED_DETAIL_INLINE void loop(First first, Last last, Stride stride,
                                             const Body& body, Kept&&... kept) const {
    run_counted<Kept...>(first, last, stride, body, kept...);
  }

  /// `while (true) body(kept..., stop)`, where `return stop();` is the break. The rules of loop()
  /// hold.
  template <class Body, class... Kept>
  __device__ CHUNKED_DETAIL_INLINE void repeat([[maybe_unused]] const Body& body,
                                               [[maybe_unused]] Kept&&... kept) const {
    if constexpr (accept_body<body_call<Body, Kept&..., loop_break>, Kept...>()) {
      const auto iterate = [&](unsigned& stage) {
        bool stop = false;
        body(kept..., access::make<loop_break>(&stop, &stage));
        return stop;
      };
      detail::run_resumable<Grid, Pacing>(view_, endless_range{}, fault::none, iterate, kept...);
    }
  }

 protected:
  friend access;
  [[nodiscard]] __device__ const slice_view& view() const { return view_; }

 private:
  template <class... Kept, class First, class Last, class Stride, class Body>
  __device__ CHUNKED_DETAIL_INLINE void run_counted(
      [[maybe_unused]] First first, [[maybe_unused]] Last last, [[maybe_unused]] Stride stride,
      [[maybe_unused]] const Body& body,
      [[maybe_unused]] std::remove_reference_t<Kept>&... kept) const {
    constexpr bool has_stride = !std::is_same_v<Stride, unit_stride>;
    constexpr bool integers =
        is_bound_v<First> && is_bound_v<Last> && (is_bound_v<Stride> || !has_stride);
    static_assert(integers,
                  "chunked: a loop's bounds and stride are integers of at most 64 bits. Count the "
                  "steps and compute the value from the index, or use slice.repeat.");
    if constexpr (integers) {
      using first_type = as_integer_t<First>;
      using last_type = as_integer_t<Last>;
      using stride_type = as_integer_t<Stride>;
      using index = typename index_for<first_type, last_type, stride_type>::type;
      using with_stop = body_call<Body, index, Kept&..., loop_break>;
      using call =
          std::conditional_t<with_stop::is_possible, with_stop, body_call<Body, index, Kept&...>>;
      if constexpr (accept_body<call, Kept...>()) {
        const auto iterate = [&](index i) {
          bool stop = false;
          if constexpr (with_stop::is_possible) {
            body(static_cast<index&&>(i), kept..., access::make<loop_break>(&stop));
          } else {
            body(static_cast<index&&>(i), kept...);
          }
          return stop;
        };
        fault mistake = fault::none;
        const counted_range<index, has_stride> range(static_cast<first_type>(first),
                                                     static_cast<last_type>(last),
                                                     static_cast<stride_type>(stride), mistake);
        detail::run_resumable<Grid, Pacing>(view_, range, mistake, iterate, kept...);
      }
    }
  }

  slice_view view_;
};

/// Its own loops are paced by the block, so their bodies may hold barriers and shuffles.
template <grid_kind Grid>
class slice_calls : public loop_calls<Grid, pacing::block> {
 public:
  /// The kernel's first statement, in every thread. A block without a turn ends here.
  __device__ void enter() const {
    if (this->view().state != nullptr) enter_block<Grid>(this->view());
  }

  /// Whether the code before the loop is running again, for a block that was suspended.
  [[nodiscard]] __device__ bool resumed() const {
    if (this->view().state == nullptr) return false;
    const turn own = find_turn<Grid>(this->view());
    return own.resumes && !has_begun_loop(this->view(), own.index);
  }

  /// Ends the job soon: no new block starts, and loops stop at their next check. Does nothing in a
  /// launch that is not sliced.
  __device__ void stop_early() const { stop_job(this->view()); }

  /// Loops in which each warp keeps its own pace. Their bodies hold no block barrier.
  [[nodiscard]] __device__ loop_calls<Grid, pacing::warp> per_warp() const {
    return loop_calls<Grid, pacing::warp>(this->view());
  }

  /// Loops for a cooperative launch. All blocks stop together, so a body may call grid.sync().
  [[nodiscard]] __device__ loop_calls<Grid, pacing::grid> per_grid() const {
    return loop_calls<Grid, pacing::grid>(this->view());
  }

 protected:
  slice_calls() = default;
  __host__ __device__ explicit slice_calls(const slice_view& view)
      : loop_calls<Grid, pacing::block>(view) {}
};

}  // namespace bases
}  // namespace chunked::detail
