#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/engine/control_functions.hpp>
#include <chunked/detail/engine/rewriter_functions.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/kernel/kernel_jobs.hpp>
#include <chunked/detail/setup/run_call.hpp>

// The functions that <chunked/launch.cuh> and for_each declare.
// NOLINTBEGIN(misc-definitions-in-headers): in compiled mode, one source file includes this
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

template <class Options>
report run_kernel(const kernel_call& call, Options job_options) {
  return run_call(launch_job{runtime_api::of_module(), call}, job_options);
}

template <class Options>
report run_items(const item_call& call, Options job_options) {
  return run_call(item_job{runtime_api::of_module(), call}, job_options);
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
// NOLINTEND(misc-definitions-in-headers)
