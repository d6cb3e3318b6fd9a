#pragma once

#include "loop_bodies.cuh"

#include <chunked/chunked.cuh>

#include <type_traits>

// A loop of loop_bodies.cuh as its author wrote it, split by hand, and made resumable.

namespace bench {

template <class Loop>
using state_t = typename Loop::state;

template <class Loop>
inline constexpr bool breaks_v =
    // NOLINTNEXTLINE(readability-static-accessed-through-instance): only some steps are static
    std::is_same_v<decltype(std::declval<Loop>().step(0, std::declval<state_t<Loop>&>())), bool>;

template <class Loop>
__device__ int first_index() {
  return Loop::strides ? static_cast<int>(thread_in(blockIdx.x)) : 0;
}

template <class Loop>
__device__ int index_stride() {
  return Loop::strides ? static_cast<int>(gridDim.x * blockDim.x) : 1;
}

/// Each of these runs the iterations [begin, end) of every thread.
struct plain_for {
  template <class Loop>
  __device__ void operator()(const Loop& loop, int begin, int end, state_t<Loop>& state) const {
    const int stride = index_stride<Loop>();
    for (int i = first_index<Loop>() + begin * stride; i < end * stride; i += stride) {
      if constexpr (breaks_v<Loop>) {
        if (loop.step(i, state)) break;
      } else {
        loop.step(i, state);
      }
    }
  }
};

struct plain_while {
  template <class Loop>
  __device__ void operator()(const Loop& loop, int /*begin*/, int /*end*/,
                             state_t<Loop>& state) const {
    while (!loop.step(0, state)) {
    }
  }
};

enum class loop_form { loop, batches, repeat };

template <loop_form Form, bool PerWarp>
struct resumable {
  const chunked::slice& slice;

  template <class Loop>
  __device__ void operator()(const Loop& loop, int begin, int end, state_t<Loop>& state) const {
    if constexpr (PerWarp) {
      run(slice.per_warp(), loop, begin, end, state);
    } else {
      run(slice, loop, begin, end, state);
    }
  }

 private:
  template <class Paced, class Loop>
  __device__ static void run(const Paced& paced, const Loop& loop, int begin, int end,
                             state_t<Loop>& state) {
    using kept = state_t<Loop>;
    if constexpr (Form == loop_form::repeat) {
      const auto body = [=](kept& own, chunked::loop_break stop) {
        if (loop.step(0, own)) return stop();
      };
      paced.repeat(body, state);
    } else if constexpr (Form == loop_form::batches) {
      constexpr int batch = 128;
      const auto body = [=](int first, kept& own) {
        plain_for{}(loop, first, min(first + batch, end), own);
      };
      paced.loop(begin, end, batch, body, state);
    } else if constexpr (breaks_v<Loop>) {
      const auto body = [=](int i, kept& own, chunked::loop_break stop) {
        if (loop.step(i, own)) return stop();
      };
      paced.loop(begin, end, body, state);
    } else if constexpr (Loop::strides) {
      const int stride = index_stride<Loop>();
      const auto body = [=](int i, kept& own) { loop.step(i, own); };
      paced.loop(first_index<Loop>() + begin * stride, end * stride, stride, body, state);
    } else {
      paced.loop(begin, end, [=](int i, kept& own) { loop.step(i, own); }, state);
    }
  }
};

template <class Loop, class Run>
__device__ __noinline__ state_t<Loop> helper(Loop loop, int begin, int end, state_t<Loop> state,
                                             Run run) {
  run(loop, begin, end, state);
  return state;
}

template <class Loop, class Run>
__device__ void iterate(const Loop& loop, int begin, int end, state_t<Loop>& state, Run run) {
  if constexpr (Loop::in_helper) {
    state = helper(loop, begin, end, state, run);
  } else {
    run(loop, begin, end, state);
  }
}

template <class Loop, class Run>
__global__ void __launch_bounds__(Loop::threads) plain_kernel(Loop loop, int count, digest out) {
  state_t<Loop> state = loop.start(blockIdx.x);
  iterate(loop, 0, count, state, Run{});
  loop.finish(state, blockIdx.x, out);
}

template <class Loop, loop_form Form, bool PerWarp>
__global__ void __launch_bounds__(Loop::threads)
    resumable_kernel(Loop loop, int count, digest out, chunked::slice slice = {}) {
  slice.enter();
  state_t<Loop> state = loop.start(blockIdx.x);
  iterate(loop, 0, count, state, resumable<Form, PerWarp>{slice});
  loop.finish(state, blockIdx.x, out);
}

/// The unedited kernel, for some of the grid's blocks.
template <class Loop>
__global__ void __launch_bounds__(Loop::threads)
    offset_kernel(Loop loop, int count, digest out, unsigned first) {
  state_t<Loop> state = loop.start(first + blockIdx.x);
  iterate(loop, 0, count, state, plain_for{});
  loop.finish(state, first + blockIdx.x, out);
}

/// Finds the most iterations that a thread's `while` takes, so that it can be split like a `for`.
template <class Loop>
__global__ void count_kernel(Loop loop, int* most) {
  state_t<Loop> state = loop.start(blockIdx.x);
  int count = 1;
  while (!loop.step(0, state)) ++count;
  atomicMax(most, count);
}

template <class Loop>
inline constexpr unsigned state_words =
    std::is_empty_v<state_t<Loop>> ? 0 : sizeof(state_t<Loop>) / 4;

/// Copies a thread's state from or to `saved`, where the threads' words lie side by side.
template <bool Saves, class Loop>
__device__ void copy_state(state_t<Loop>& state, float* saved) {
  const auto copy = [=](unsigned k, void* own) {
    float* const word = saved + std::size_t{k} * gridDim.x * blockDim.x + thread_in(blockIdx.x);
    float value = Saves ? 0 : *word;
    if constexpr (Saves) {
      memcpy(&value, own, sizeof value);
      *word = value;
    } else {
      memcpy(own, &value, sizeof value);
    }
  };
  if constexpr (Loop::shared_floats != 0) {
    for (unsigned k = 0; k < Loop::shared_floats; ++k) {
      copy(k, Loop::shared() + k * Loop::threads + threadIdx.x);
    }
  } else {
#pragma unroll
    for (unsigned k = 0; k < state_words<Loop>; ++k) {
      copy(k, reinterpret_cast<char*>(&state) + k * sizeof(float));
    }
  }
}

/// Every launch runs the same iterations of all threads, which keep their state in global memory.
template <class Loop>
__global__ void __launch_bounds__(Loop::threads)
    split_kernel(Loop loop, int count, digest out, int begin, int end, float* saved) {
  state_t<Loop> state = loop.start(blockIdx.x);
  if (begin != 0) copy_state<false, Loop>(state, saved);
  iterate(loop, begin, end, state, plain_for{});
  if (end == count) {
    loop.finish(state, blockIdx.x, out);
  } else {
    copy_state<true, Loop>(state, saved);
  }
}

}  // namespace bench
