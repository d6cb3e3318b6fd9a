#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/driver_graphs.hpp>
#include <chunked/detail/cuda/driver_modules.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/queue/queued_calls.hpp>

#include <memory>
#include <utility>

// The functions behind enqueue.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

template <class Lazy>
std::shared_ptr<job_handle> queue_kernel(const kernel_call& call, const options* job_options) {
  return detail::queue_edited_job<Lazy>(driver_graphs<Lazy>::of_module(),
                                        {runtime_api::of_module(), call}, job_options);
}

template <class Lazy>
std::shared_ptr<job_handle> queue_rewritten(const rewritten_call& call, const options* job_options,
                                            std::shared_ptr<const void> kernel) {
  return detail::queue_rewritten_job<Lazy>(
      driver_graphs<Lazy>::of_module(),
      {runtime_api::of_module(), driver_modules<Lazy>::of_module(), call}, job_options,
      std::move(kernel));
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
