#pragma once

#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/loops/grid_round.cuh>
#include <chunked/detail/device/primitives.cuh>

namespace chunked::detail {

/// Which threads agree on each strip.
enum class pacing { warp, block, grid };

enum class after_strip { go_on, finish, suspend };

/// Sizes a loop's strips by the clock. Threads that are paced together agree on each length by
/// votes, because the kernel may own all shared memory.
///
/// The first strip is one iteration. No block inherits another's length, since its iterations may
/// cost far more. Strips then grow until they take slice_view::strip_ns: by a factor that the sizer
/// chooses while they are far too short, and then by doubling. After a strip of over twice that
/// time, they start again from one iteration.
template <pacing Pacing>
class strip_pacer {
 public:
  /// A loop that is not sliced never calls start(), and runs in strips of one length.
  __device__ void start() {
    level_ = 1;
    began_ = coarse(gpu::clock());
  }

  [[nodiscard]] __device__ bool is_sliced() const { return level_ != unsliced_level; }

  [[nodiscard]] __device__ unsigned length(const slice_view& view) const {
    const unsigned wanted = 1U << ((level_ - 1) % 32);
    return wanted < view.last_strip ? wanted : view.last_strip;
  }

  /// `more` is whether this thread has iterations left.
  __device__ after_strip next(const slice_view& view, bool more) {
    const unsigned now = coarse(gpu::clock());
    note_overrun(view, now - began_);
    if constexpr (Pacing == pacing::grid) {
      level_ = grid_round(view, more, [&](bool any_more) {
        return any_more ? wish(view, coarse(gpu::clock())) : finished_level;
      });
      if (level_ == finished_level) return after_strip::finish;
    } else if (any(more)) {
      const unsigned own = wish(view, now);
      const unsigned grown = level_ + view.steered_growth_log2();
      if (any(own < grown)) {
        ++level_;
        while (any(own < level_)) --level_;
      } else {
        level_ = grown;
      }
    } else if constexpr (Pacing == pacing::block) {
      return after_strip::finish;
    } else {
      level_ = 0;
    }
    if (level_ != 0) {
      // A warp has not had to wait for others.
      began_ = Pacing == pacing::warp ? now : coarse(gpu::clock());
      return after_strip::go_on;
    }
    // A finished warp waits here, since the code after the loop may need the rest of its block.
    if (Pacing == pacing::warp && !gpu::vote_any(more)) return after_strip::finish;
    return after_strip::suspend;
  }

 private:
  // A strip of level n has 2^(n - 1) iterations, and level 0 means to stop.
  static constexpr unsigned top_level = 31;
  static constexpr unsigned unsliced_level = 32 + 13;
  static constexpr unsigned finished_level = 33;
  static constexpr unsigned coarse_shift = 8;

  /// Fits in one register, and wraps around after 18 minutes.
  __device__ static unsigned coarse(word time) {
    return static_cast<unsigned>(time >> coarse_shift);
  }

  __device__ static bool any(bool vote) {
    return Pacing == pacing::warp ? gpu::warp_vote_any(vote) : gpu::vote_any(vote);
  }

  __device__ static void note_overrun(const slice_view& view, unsigned time) {
    if (time <= 2 * coarse(view.strip_ns)) return;
    word& longest = view.state->slice.longest_strip_ns;
    const word nanoseconds = word{time} << coarse_shift;
    if (nanoseconds > gpu::load(longest)) gpu::atomic_max(longest, nanoseconds);
  }

  /// The level that this thread would take next. The lowest wish wins.
  [[nodiscard]] __device__ unsigned wish(const slice_view& view, unsigned now) const {
    if (length(view) == view.last_strip) return 0;
    const unsigned time = now - began_;
    const unsigned target = coarse(view.strip_ns);
    const unsigned growth = view.steered_growth_log2();
    // These few short strips do not look at the deadline, so a short loop never has to.
    if (time < target >> growth && level_ + growth <= top_level) return level_ + growth;
    const word gate = gpu::load(view.state->slice.gate);
    if (view.is_interrupted() || gpu::clock() >= gate) return 0;
    // The cost may have jumped late in the strip, so its mean says nothing about the next one.
    if (time > 2 * target) return 1;
    if (time > target) return level_ > 1 ? level_ - 1 : 1;
    return time <= target / 2 && level_ < top_level ? level_ + 1 : level_;
  }

  unsigned level_ = unsliced_level;
  unsigned began_{};
};

}  // namespace chunked::detail
