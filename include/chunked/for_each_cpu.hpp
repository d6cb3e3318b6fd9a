#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/items.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

namespace chunked {

/// Calls a function once for each index, on all cores at once, and returns when the job has ended.
/// It needs no GPU.
///
/// @param indices A count.
/// @param job_options The budget, callbacks, control, checkpoint and share.
/// @param function Takes `(std::uint64_t index)`. It may take a loop_break after that, with which
/// it ends the job early. It is not copied, so all threads call the same object.
/// @returns How the job went. A cancel is no error.
/// @throws error For a mistake in the call, and if the checkpoint or another participant fails. An
/// exception from the function or a callback ends the job and passes through.
template <class Function>
report for_each_cpu(const items& indices, const options& job_options, Function&& function) {
  return detail::check_and_run_on_cpu(detail::access::contents(indices), &job_options, function);
}

/// The same with the default options.
template <class Function>
report for_each_cpu(const items& indices, Function&& function) {
  return detail::check_and_run_on_cpu(detail::access::contents(indices), detail::no_options{},
                                      function);
}

}  // namespace chunked
