#pragma once

// chunked_launch for kernels with a slice and without, in a header that is quick to compile. It
// only declares `options`, so a source file can pass them on. One that makes or changes them
// includes <chunked/chunked.cuh>.

#include <chunked/detail/config.hpp>

// The public names.
#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/entry/kernel_handle.cuh>
#include <chunked/detail/entry/kernel_signature.cuh>
#include <chunked/detail/entry/run_now.hpp>
#include <chunked/error.hpp>
#include <chunked/launch.hpp>
#include <chunked/launch_shape.hpp>
#include <chunked/report.hpp>
#include <chunked/slice.cuh>

#include <type_traits>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {

/// Runs an edited `kernel(args..., slice)` over the grid, in launches that each fit the budget.
/// Each block, and each iteration of a resumable loop, runs exactly once.
///
/// The job runs on the current device, after the stream's earlier work. This call sleeps until it
/// has ended, and leaves nothing in flight, also if it throws.
///
/// @param shape `{grid, block[, shared_bytes[, stream]]}`.
/// @param job_options The budget, callbacks, control, checkpoint and share.
/// @param kernel Its last parameter is a slice or a compact_slice, and it calls enter() first.
/// @param args One for each of the kernel's other parameters. They are copied, as in a launch.
/// @returns How the job went. A cancel is no error.
/// @throws error For a mistake in the call or the kernel, and if CUDA, the checkpoint or another
/// participant fails. An exception from a callback ends the job and passes through.
template <class... Params, class... Args, class Compiler = detail::compiler_here,
          std::enable_if_t<detail::has_slice_v<Params...>, int> = 0>
report chunked_launch(const launch_shape& shape, const options& job_options,
                      void (*kernel)(Params...), Args&&... args) {
  return detail::check_and_launch<Compiler>(detail::access::contents(shape),
                                            detail::run_now(&job_options), kernel,
                                            std::forward<Args>(args)...);
}

// `Kernel*` is not deduced from `{}`, which leaves `{}` to mean default options.

/// The same with the default options: a budget of 100 ms, and warnings on stderr.
template <class Kernel, class... Args,
          std::enable_if_t<detail::takes_slice_t<Kernel>::value, int> = 0,
          class Compiler = detail::compiler_here>
report chunked_launch(const launch_shape& shape, Kernel* kernel, Args&&... args) {
  return detail::check_and_launch<Compiler>(detail::access::contents(shape),
                                            detail::run_now(detail::no_options{}), kernel,
                                            std::forward<Args>(args)...);
}

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL

using chunked::chunked_launch;  // NOLINT(misc-unused-using-decls)

#ifndef CHUNKED_COMPILED
#include <chunked/detail/system_headers.hpp>
#endif

#ifdef CHUNKED_DETAIL_INCLUDES_ENGINE
#include <chunked/detail/engine/kernel_functions.hpp>
#endif
