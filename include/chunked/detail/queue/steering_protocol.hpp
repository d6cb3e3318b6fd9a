#pragma once

#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/slice_outline.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/duration.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

// What the host and the steering kernel agree on.
//
// In a queued job's graph, the steering kernel follows each slice and its closing kernel.
// It does what the run loop does for a job that blocks: it decides whether another slice follows,
// sets its deadline, and tells the host. After the last one it clears the job's state, so that the
// next job needs no node for that.
namespace chunked::detail {

/// A time as the steering kernel takes it, in nanoseconds. It is clamped so that it becomes neither
/// infinite nor 0, which stands for no time given.
inline float as_steered_time(duration time) {
  return static_cast<float>(std::clamp(time.count(), 1e-9, 1e9) * 1e9);
}

/// What a control has asked of its jobs. The host changes it at any time in mapped memory, and then
/// copies it to device memory, where slices can afford to read it.
struct device_orders {
  word interrupted;  ///< Jobs on streams up to this number are to end at once. It never falls.
  word graphs_interrupted;  ///< The same for recorded jobs, whose number is 1. A reset clears it.
  std::uint32_t cancels;    ///< How many there have been.
  float budget_ns;          ///< 0 for none.
};

/// How a job tells that it is cancelled. A reset may come before a recorded one has seen its word.
enum class cancel_test : std::uint32_t {
  on_stream,
  /// Also by a change in the number of cancels since the job's start.
  in_graph,
  /// Or since the start of the job before it, which has the same control.
  in_graph_after_another,
};

enum class job_ending : std::uint32_t { none, by_itself, cancelled };

/// How a job stands after a slice. It is zeros before the first.
struct job_news {
  std::uint64_t slices;
  std::uint64_t slices_over_budget;
  std::uint64_t longest_ns;
  std::uint64_t longest_overrun_ns;
  std::uint64_t started_at;
  std::uint64_t updated_at;
  float budget_ns;       ///< That the last slice was planned for,
  float next_budget_ns;  ///< and the next one, unless that is 0.
  float tail_ns;         ///< How long blocks run on after the deadline.
  job_ending ending;
  slice_record record;  ///< Or a ticket_record, which also starts with the outline.
};

/// In device memory, for all jobs that run one after another.
struct steering_state {
  job_news news;
  std::uint32_t tag;      ///< It differs each time that news is posted, and is then never 0.
  std::uint32_t cancels;  ///< As a recorded job has found them.
};

/// The steering kernel has a thread for each word of the news.
inline constexpr std::size_t news_words = sizeof(job_news) / sizeof(std::uint32_t);
inline constexpr unsigned steering_threads = 128;
static_assert(news_words <= steering_threads);

/// A job's news in mapped memory, where the host may read it while it is being written. Each word
/// comes with the tag in its upper half, and the host takes the news only if all tags are equal.
/// That spares the device two fences.
class posted_news {
 public:
  /// None if it has the tag `seen`, or is changing. Otherwise its tag becomes `seen`.
  [[nodiscard]] std::optional<job_news> read_new(std::uint32_t& seen) const {
    const volatile std::uint64_t* const live = words_.data();
    const auto tag = static_cast<std::uint32_t>(live[0] >> 32);
    if (tag == seen) return std::nullopt;
    std::array<std::uint32_t, news_words> halves{};
    for (std::size_t i = 0; i < news_words; ++i) {
      const std::uint64_t tagged = live[i];
      if (tagged >> 32 != tag) return std::nullopt;
      halves[i] = static_cast<std::uint32_t>(tagged);
    }
    seen = tag;
    job_news news{};
    std::memcpy(&news, halves.data(), sizeof news);
    return news;
  }

 private:
  std::array<std::uint64_t, news_words> words_{};
};

/// Each slice overwrites `latest`, perhaps before the host has read it. So the news that the host
/// must not miss has places of its own.
struct job_board {
  posted_news latest;
  posted_news overrun;  ///< After the longest slice that was over the budget.
  posted_news failure;
};

/// Where the steering kernel stands in a job's graph. The first three start the next loop if the
/// job goes on, and the last three are in a loop.
enum class steering_step : std::uint32_t {
  opening,   ///< Before all slices.
  first,     ///< After a first slice that is in no loop.
  stressed,  ///< After a slice that has a loop to itself.
  repeated,  ///< After each slice of the last loop.
  whole,     ///< After the one launch of a kernel that cannot be sliced.
};

/// The steering kernel's parameter.
struct steering_parameters {
  steering_state* state;
  device_orders* copied;         ///< In device memory.
  const device_orders* sent;     ///< In mapped memory.
  word* interrupted;             ///< The job's cancel word in `copied`.
  const word* sent_interrupted;  ///< The same in `sent`.
  job_board* board;
  slice_steering* steering;  ///< Null if the next slice keeps the deadline of its parameters.
  void* to_clear;
  std::uint64_t bytes_to_clear;  ///< A multiple of 16.
  word number;
  loop_condition own_loop;
  loop_condition next_loop;
  float budget_ns;           ///< That of the options.
  float longest_ordered_ns;  ///< The most that an ordered budget can be, or 0 if none counts.
  float first_budget_ns;     ///< What the slices' parameters are for.
  float first_deadline_ns;
  deadline_rule rule;
  steering_step step;
  cancel_test test;
};

}  // namespace chunked::detail
