#pragma once

// Compares the bits that a kernel gives with plain loops and with resumable ones.

#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/plain_slice.cuh>
#include <support/scratch_folder.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <initializer_list>
#include <vector>

namespace test {

using namespace std::chrono_literals;
using chunked::compact_slice;
using chunked::loop_break;
using chunked::slice;
using chunked::detail::word;

/// A shape's one argument.
struct trial {
  word* out;      ///< One for each thread, zero at the start.
  word* scratch;  ///< The same, but not compared.
  unsigned* resumes;
  int length;  ///< About how many iterations the longest loop has.
  word pause_ns;

  __device__ void pause() const { spend(pause_ns); }
};

/// The first statement of a shape. Returns the thread's number in the job.
template <class Slice>
__device__ unsigned enter(const Slice& given, const trial& run) {
  given.enter();
  if (given.resumed() && chunked::detail::is_first_thread()) atomicAdd(run.resumes, 1U);
  return static_cast<unsigned>(block_number(given)) * chunked::detail::threads_in_block() +
         chunked::detail::thread_number();
}

struct by_block {
  template <class Slice>
  __device__ static Slice of(const Slice& given) {
    return given;
  }
};

struct by_warp {
  template <class Slice>
  __device__ static auto of(const Slice& given) {
    return given.per_warp();
  }
};

/// Adds a value to a digest, which so depends on every value and on their order.
template <class Value>
__device__ void mix(word& digest, Value value) {
  word bits = 0;
  memcpy(&bits, &value, sizeof value);
  digest = (digest ^ (digest >> 31)) * 0x9E3779B97F4A7C15ULL + bits + 1;
}

template <class Slice>
using shape_kernel = void (*)(trial, Slice);

class shape_check {
 public:
  /// `waves` is how many times the grid fills the device, so that the job's time can be set.
  shape_check(const backend& gpu, const launch_size& size, unsigned waves = 1)
      : gpu_(gpu),
        size_(size),
        waves_(waves),
        threads_(chunked::detail::volume(size.grid) * chunked::detail::volume(size.block)),
        length_(length_for(threads_)) {}

  /// Such a loop is refused a checkpoint.
  [[nodiscard]] shape_check keeping_a_pointer() const {
    shape_check copy = *this;
    copy.keeps_pointer_ = true;
    return copy;
  }

  template <class... Slices>
  void compare(shape_kernel<plain_slice> plain, shape_kernel<Slices>... kernels) const {
    const result expected = unsliced(plain);
    REQUIRE(std::any_of(expected.out.begin(), expected.out.end(), [](word v) { return v != 0; }));
    const auto check_each = [&](std::initializer_list<result> results, bool must_resume) {
      int kernel = 0;
      for (const result& found : results) {
        CAPTURE(kernel++);
        CHECK((found.out == expected.out));
        CHECK((found.resumes > 0) == must_resume);
      }
    };
    SECTION("unsliced") { check_each({unsliced(kernels)...}, false); }
    SECTION("stress") { check_each({sliced(kernels, stressed(), 0s)...}, true); }
    SECTION("queued") {
      [[maybe_unused]] shape_check on_it = *this;  // nvcc 12.0 misses a use in a pack expansion
      on_it.gpu_ = gpu_.queued();
      check_each({on_it.sliced(kernels, quiet(1ms), chunked::duration{6ms} / waves_)...}, true);
      if (!backend::is_simulated) check_each({on_it.sliced(kernels, stressed(), 0s)...}, true);
    }
    SECTION("restarted") {
      if (keeps_pointer_) {
        (check_misuse("keeps a pointer", [&] { static_cast<void>(restarted(kernels)); }), ...);
      } else {
        check_each({restarted(kernels)...}, true);
      }
    }
    SECTION("interrupted") {
      const auto run = [&](const backend& gpu, const chunked::options& options) {
        [[maybe_unused]] shape_check on_it = *this;  // nvcc 12.0 misses a use in a pack expansion
        on_it.gpu_ = gpu;
        check_each({on_it.sliced(kernels, options, chunked::duration{6ms} / waves_)...}, true);
      };
      gpu_.interrupted(quiet(1ms), run);
    }
    for (const std::chrono::milliseconds budget : {1ms, 16ms, 100ms}) {
      // A first slice takes a third of the budget.
      const chunked::duration loop_time = std::max<chunked::duration>(0.7 * budget, 3ms) / waves_;
      DYNAMIC_SECTION(budget.count() << "ms") {
        check_each({sliced(kernels, quiet(budget), loop_time * (waves_ > 1 ? 2 : 1))...}, true);
      }
    }
  }

 private:
  struct result {
    std::vector<word> out;
    unsigned resumes;
  };

  /// Shorter for many threads. Under -G a full GPU manages one iteration in a slice of 1 ms.
  static int length_for(std::size_t threads) {
    if (backend::is_simulated) return std::clamp(12'000 / static_cast<int>(threads), 16, 250);
    return threads > 10'000 ? 60 : 1000;
  }

  template <class Launch>
  [[nodiscard]] result collect(chunked::duration loop_time, const Launch& launch) const {
    buffer<word> out(threads_);
    buffer<word> scratch(threads_);
    buffer<unsigned> resumes(1);
    launch(trial{out.data(), scratch.data(), resumes.data(), length_,
                 static_cast<word>(loop_time / 1ns / length_)});
    return {out.to_vector(), resumes.to_vector()[0]};
  }

  template <class Slice>
  [[nodiscard]] result unsliced(shape_kernel<Slice> kernel) const {
    return collect(0s, [&](trial run) { gpu_.launch_unsliced(size_, kernel, run); });
  }

  template <class Slice>
  [[nodiscard]] result sliced(shape_kernel<Slice> kernel, const chunked::options& options,
                              chunked::duration loop_time) const {
    return collect(loop_time, [&](trial run) {
      CHECK(gpu_.launch(size_, options, kernel, run).outcome == chunked::outcome::finished);
    });
  }

  /// Cancels the job three times, and goes on from its checkpoint in new buffers.
  template <class Slice>
  [[nodiscard]] result restarted(shape_kernel<Slice> kernel) const {
    constexpr unsigned restarts = 3;
    const scratch_folder folder;
    for (unsigned restart = 0;; ++restart) {
      chunked::options options = stressed();
      if (restart < restarts) cancel_after(options, 2 + 3 * restart);
      const backend gpu = restart == 0 || size_.cooperative ? gpu_ : gpu_.after_restart(restart);
      chunked::report report;
      result found = collect(0s, [&](trial run) {
        options.checkpoint.path = folder.path("shape");
        options.checkpoint.keep(run.out, threads_).keep(run.scratch, threads_).keep(run.resumes, 1);
        report = gpu.launch(size_, options, kernel, run);
      });
      REQUIRE(report.restored == (restart > 0));
      if (report.outcome == chunked::outcome::cancelled) continue;
      CHECK(restart > 0);
      return found;
    }
  }

  backend gpu_;
  launch_size size_;
  unsigned waves_;
  std::size_t threads_;
  int length_;
  bool keeps_pointer_{};
};

}  // namespace test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a template

/// The arguments of compare(), for a kernel template that takes a slice type.
#define BOTH_SLICES(kernel) kernel<plain_slice>, kernel<slice>, kernel<compact_slice>

/// The same for one that also takes a pacing.
#define BOTH_SLICES_AND_PACINGS(kernel)                                                    \
  kernel<plain_slice, by_block>, kernel<slice, by_block>, kernel<compact_slice, by_block>, \
      kernel<slice, by_warp>, kernel<compact_slice, by_warp>

// NOLINTEND(bugprone-macro-parentheses)
