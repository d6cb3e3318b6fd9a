#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/item_kernel.cuh>
#include <chunked/items.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {

/// Calls a function on the current device, once for each index, in launches that each fit the
/// budget. This call sleeps until the job has ended, and leaves nothing in flight.
///
/// @param indices A count, or `{count, stream}`.
/// @param job_options The budget, callbacks, control, checkpoint and share.
/// @param function A __device__ lambda or function object that takes `(std::uint64_t index)`. It
/// may take a loop_break after that, with which it ends the job early.
/// @returns How the job went. A cancel is no error.
/// @throws error As chunked_launch does.
template <class Function, class Compiler = detail::compiler_here>
report for_each(const items& indices, const options& job_options, Function function) {
  return detail::check_and_visit<Compiler>(detail::access::contents(indices), &job_options,
                                           function);
}

/// The same with the default options.
template <class Function, class Compiler = detail::compiler_here>
report for_each(const items& indices, Function function) {
  return detail::check_and_visit<Compiler>(detail::access::contents(indices), detail::no_options{},
                                           function);
}

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL
