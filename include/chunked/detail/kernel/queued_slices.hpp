#pragma once

#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/workspace.hpp>

#include <functional>

// What the `Slices` of a kernel_executor offer a queued job, whose slices no host thread launches:
//
//   bool runs_whole() const;                   Whether the kernel runs as one launch.
//   void queue_preparation(stream) const;      Queues what has to come before the first slice.
//   slice_launches launches_for(plan, terms);  What it points to lasts until the next call.
//   record_reader reader() const;              It outlasts the `Slices`.
namespace chunked::detail {

struct queued_terms {
  const word* interrupted;  ///< The job ends once this has reached its number.
  word number;
  slice_record* record;  ///< In device memory.
  bool is_first;         ///< The plan is for the job's first slice.
};

struct slice_launches {
  graph_kernel kernel;
  graph_kernel closing;  ///< None for a kernel that runs whole, and then there is no steering.
  slice_steering* steering{};
  /// What has to be zeros before the job, and what these launches and earlier ones may write of the
  /// workspace, but for its pool.
  device_span to_clear{};
};

/// Takes any of a job's records. It throws if that shows a fault.
using record_reader = std::function<slice_result(const slice_record&)>;

}  // namespace chunked::detail
