#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/items.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {

/// Slices work that the caller does not launch itself, such as a library's. It calls a function on
/// this thread for consecutive ranges that cover the items, and returns when the job has ended.
/// Nothing can cut a range short, so its length is a prediction from the ranges before.
///
/// @param indices A count, or `{count, stream}`, and perhaps its multiple_of().
/// @param job_options The budget, callbacks, control, checkpoint and share.
/// @param enqueue Takes `(std::uint64_t begin, std::uint64_t end)`, and queues that range's work on
/// the items' stream. It may take a loop_break after them, with which it ends the job early.
/// @returns How the job went. A cancel is no error.
/// @throws error As chunked_launch does, and if a CUDA call or launch in `enqueue` fails. An
/// exception from `enqueue` or a callback ends the job and passes through.
template <class Enqueue>
report for_each_range(const items& indices, const options& job_options, Enqueue&& enqueue) {
  return detail::check_and_run_ranges(detail::access::contents(indices), &job_options, enqueue);
}

/// The same with the default options.
template <class Enqueue>
report for_each_range(const items& indices, Enqueue&& enqueue) {
  return detail::check_and_run_ranges(detail::access::contents(indices), detail::no_options{},
                                      enqueue);
}

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL
