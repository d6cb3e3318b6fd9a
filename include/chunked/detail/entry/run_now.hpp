#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/report.hpp>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// What chunked_launch does with a call, once that is checked and its types are erased.
template <class Options>
struct run_now {
  using result = report;

  explicit run_now(Options given) : job_options(given) {}

  result operator()(const kernel_call& call) const { return detail::run_kernel(call, job_options); }

  result operator()(const rewritten_call& call) const {
    return detail::run_rewritten(call, job_options);
  }

  Options job_options;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
