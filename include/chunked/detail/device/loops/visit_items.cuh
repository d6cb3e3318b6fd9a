#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/device/enter.cuh>
#include <chunked/detail/device/faults.cuh>
#include <chunked/detail/device/item_bands.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/loops/body_checks.cuh>
#include <chunked/detail/device/loops/resumable_loop.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/loop_break.hpp>

#include <cstdint>
#include <type_traits>

// The device's side of for_each. The indices are cut into bands (item_bands), and one wave of
// blocks sweeps each band, in a resumable grid-stride loop that is paced by the warp.
// sizing/item_grid.hpp chooses the bands.

namespace chunked::detail {

template <class Function>
inline constexpr bool takes_index_v = device_can_call_v<Function, std::uint64_t> ||
                                      device_can_call_v<Function, std::uint64_t, loop_break>;

/// Returns whether the function asked to stop.
template <class Function>
__device__ CHUNKED_DETAIL_INLINE bool call_for_item(Function& function, std::uint64_t index) {
  bool stop = false;
  if constexpr (device_can_call_v<Function, std::uint64_t, loop_break>) {
    function(+index, access::make<loop_break>(&stop));
  } else if constexpr (device_can_call_v<Function, std::uint64_t>) {
    function(+index);
  } else {
    // What it changes in itself must not reach the next item, since a slice may end in between.
    std::remove_const_t<Function> copy = function;
    stop = detail::call_for_item(copy, index);
  }
  return stop;
}

template <class Function>
struct item_visitor {
  const slice_view& view;
  const Function& function;
  word stride;
};

/// One thread's items. They pass no values to one another, so unlike a loop's iterations they may
/// be unrolled. That pays for a look at the cycle counter after each group, so a strip whose items
/// turn dear ends within one.
class item_range {
 public:
  static constexpr bool counts_all_threads = true;

  __device__ item_range(word first, word count)
      : next_(first), left_(count), total_(static_cast<float>(count)) {}

  [[nodiscard]] __device__ word left() const { return left_; }
  [[nodiscard]] __device__ word total() const { return static_cast<word>(total_); }

  template <class Function>
  __device__ CHUNKED_DETAIL_INLINE void run(unsigned length,
                                            const item_visitor<Function>& visitor) {
    const unsigned strip = left_ < length ? static_cast<unsigned>(left_) : length;
    // At 1 to 2 GHz, that is two to four times what a strip should take.
    const unsigned patience = 4 * visitor.view.strip_ns;
    const unsigned began = gpu::cycles();
    unsigned rest = strip;
    CHUNKED_DETAIL_UNROLL(1)
    while (rest >= group) {
      for (unsigned i = 0; i < group; ++i) {
        if (visit_next(visitor)) return;
      }
      rest -= group;
      if (gpu::cycles() - began > patience) {
        left_ -= strip - rest;
        return;
      }
    }
    CHUNKED_DETAIL_UNROLL(1)
    for (; rest != 0; --rest) {
      if (visit_next(visitor)) return;
    }
    left_ -= strip;
  }

 private:
  static constexpr unsigned group = 16;

  template <class Function>
  __device__ CHUNKED_DETAIL_INLINE bool visit_next(const item_visitor<Function>& visitor) {
    const bool stop = detail::call_for_item(visitor.function, next_);
    next_ += visitor.stride;
    if (stop) {
      stop_job(visitor.view);
      left_ = 0;
    }
    return stop;
  }

  word next_;
  word left_;
  float total_;
};

template <class Function>
__device__ CHUNKED_DETAIL_INLINE void visit_items(const slice_view& view, const item_bands& bands,
                                                  const Function& function) {
  enter_block<grid_kind::rotated>(view);
  const auto block = static_cast<unsigned>(number_in_job<grid_kind::rotated>(view));
  const word threads = gpu::block_size().x;
  const word stride = threads * bands.wave;
  const word begin = block / bands.wave * bands.band_items;
  const word size = bands.count - begin < bands.band_items ? bands.count - begin : bands.band_items;
  const word offset = threads * (block % bands.wave) + gpu::thread_index().x;
  const item_range own(bands.first + begin + offset,
                       offset < size ? (size - offset - 1) / stride + 1 : 0);
  detail::run_resumable<grid_kind::rotated, pacing::warp>(
      view, own, fault::none, item_visitor<Function>{view, function, stride});
}

}  // namespace chunked::detail
