#pragma once

// chunked_launch for a kernel with no slice, which needs no CUDA compiler. Programs get it from
// <chunked/launch.cuh> or <chunked/chunked.hpp>.

#include <chunked/detail/config.hpp>

// The public names.
#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/argument_checks.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/entry/run_now.hpp>
#include <chunked/launch_shape.hpp>
#include <chunked/report.hpp>

#include <type_traits>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {
namespace detail {

template <class Run, class... Params, class... Args>
typename Run::result check_and_rewrite([[maybe_unused]] const launch_config& config,
                                       [[maybe_unused]] const Run& run,
                                       [[maybe_unused]] void (*kernel)(Params...),
                                       [[maybe_unused]] Args&&... args) {
  constexpr call_mistake mistake = parameter_list<Params...>::template check<Args...>();
  detail::report_mistake<mistake, void(Params...), Args...>();
  if constexpr (mistake == call_mistake::none) {
    return detail::with_rewritten_call(
        reinterpret_cast<const void*>(kernel), nullptr, config, run,
        detail::to_launch_argument<Params>(std::forward<Args>(args))...);
  } else {
    return {};
  }
}

}  // namespace detail

/// Runs `kernel(args...)` over the grid, in launches that each fit the budget, with the result of
/// one launch. The kernel needs no edit: the first call in a CUDA context rewrites its PTX, so that
/// threads can be suspended in their loops.
///
/// The job runs on the current device, after the stream's earlier work. This call sleeps until it
/// has ended, and leaves nothing in flight, also if it throws.
///
/// @param shape `{grid, block[, shared_bytes[, stream]]}`.
/// @param job_options The budget, callbacks, control, checkpoint and share.
/// @param kernel The program holds its PTX.
/// @param args One for each of the kernel's parameters. They are copied, as in a launch.
/// @returns How the job went. A cancel is no error.
/// @throws error `misuse`, before any work, for a kernel that has no PTX, launches from the device
/// or uses clusters, and for one that its checkpoint could not restore. Also if CUDA fails. An
/// exception from a callback ends the job and passes through.
template <class... Params, class... Args,
          std::enable_if_t<!detail::has_slice_v<Params...>, int> = 0>
report chunked_launch(const launch_shape& shape, const options& job_options,
                      void (*kernel)(Params...), Args&&... args) {
  return detail::check_and_rewrite(detail::access::contents(shape), detail::run_now(&job_options),
                                   kernel, std::forward<Args>(args)...);
}

/// The same with the default options: a budget of 100 ms, and warnings on stderr.
template <class Kernel, class... Args,
          std::enable_if_t<!detail::takes_slice_t<Kernel>::value, int> = 0>
report chunked_launch(const launch_shape& shape, Kernel* kernel, Args&&... args) {
  return detail::check_and_rewrite(detail::access::contents(shape),
                                   detail::run_now(detail::no_options{}), kernel,
                                   std::forward<Args>(args)...);
}

/// Frees the memory that ended jobs have left on the current device for later ones. Running jobs
/// keep theirs. Like cudaFree, it waits for all work on the device.
/// @throws error If the device has failed.
void free_idle_memory();

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL

// A shape in braces and a kernel's own types do not lead argument-dependent lookup to it.
using chunked::chunked_launch;  // NOLINT(misc-unused-using-decls)
