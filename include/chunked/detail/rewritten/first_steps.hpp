#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/options.hpp>

// The steps before a rewritten job, for a caller that has yet to decide whether to run one. They
// need a current context, and do not launch the kernel.
namespace chunked::detail {

inline ptx::launch_values values_of(const rewritten_call& call) {
  const dim3 grid = call.config.grid;
  const dim3 block = call.config.block;
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, call.arguments, call.sizes};
}

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

/// See prepared_kernel::survey().
template <class Lazy>
ptx::rewritten_kernel survey_rewritten(const rewritten_call& call);

/// Loads what the job needs, and throws for a call that it would refuse. Returns null, or the
/// construct for which the job would be one launch. It may wait for the call's stream.
template <class Lazy>
const char* prepare_rewritten(const rewritten_call& call, const options& job_options);

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked::detail
