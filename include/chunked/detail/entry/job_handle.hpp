#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/report.hpp>

#include <memory>

// What enqueue hands the engine, and what it gets back.
namespace chunked::detail {

/// What the copies of a queued_job share. queued_job documents the first two calls.
class job_handle {
 public:
  job_handle() = default;
  job_handle(const job_handle&) = delete;
  job_handle& operator=(const job_handle&) = delete;
  virtual ~job_handle() = default;

  virtual report wait() = 0;
  [[nodiscard]] virtual bool done() = 0;
  /// The progress after the last slice that has ended. It calls no CUDA, and so is never held up.
  [[nodiscard]] virtual progress latest() = 0;
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

// For the default options, `job_options` is null.

template <class Lazy>
std::shared_ptr<job_handle> queue_kernel(const kernel_call& call, const options* job_options);

/// The job keeps `kernel`, which owns the call's PTX, until it has ended.
template <class Lazy>
std::shared_ptr<job_handle> queue_rewritten(const rewritten_call& call, const options* job_options,
                                            std::shared_ptr<const void> kernel);

/// What enqueue does with a checked call. It is the counterpart of run_now.
template <class Lazy = void>
struct run_queued {
  using result = std::shared_ptr<job_handle>;

  const options* job_options;
  std::shared_ptr<const void> kernel{};

  result operator()(const kernel_call& call) const {
    return detail::queue_kernel<Lazy>(call, job_options);
  }

  result operator()(const rewritten_call& call) const {
    return detail::queue_rewritten<Lazy>(call, job_options, kernel);
  }
};

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked::detail
