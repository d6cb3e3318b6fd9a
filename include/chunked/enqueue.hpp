#pragma once

// enqueue for a kernel with no slice, which needs no CUDA compiler. Programs get it from
// <chunked/chunked.cuh> or <chunked/chunked.hpp>.

#include <chunked/detail/config.hpp>

// The public names.
#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/launch.hpp>
#include <chunked/launch_shape.hpp>
#include <chunked/options.hpp>
#include <chunked/ptx_kernel.hpp>
#include <chunked/queued_job.hpp>

#include <type_traits>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {
namespace detail {

template <class Kernel, class... Args>
queued_job queue_unedited(const launch_shape& shape, const options* job_options, Kernel* kernel,
                          Args&&... args) {
  return access::make_on_host<queued_job>(detail::check_and_rewrite(
      access::contents(shape), run_queued<std::void_t<Kernel>>{job_options}, kernel,
      std::forward<Args>(args)...));
}

template <class Kernel, class... Args>
queued_job queue_ptx(const launch_shape& shape, const options* job_options, const Kernel& kernel,
                     Args... args) {
  const auto& held = access::contents(kernel);
  return access::make_on_host<queued_job>(
      detail::with_rewritten_call(nullptr, held.get(), access::contents(shape),
                                  run_queued<std::void_t<Kernel>>{job_options, held}, args...));
}

}  // namespace detail

namespace detail::queuing {

/// Queues the job that chunked_launch would run, and returns at once. The job is ordered on its
/// stream as a launch is, and a stream that is capturing records it in its graph.
///
/// On a device with a watchdog, or with a driver before CUDA 12.4, this runs the job before it
/// returns, callbacks included. So the kernel must not wait for what the host does after the call.
///
/// @param shape `{grid, block[, shared_bytes[, stream]]}`.
/// @param job_options They are copied. The callbacks run inside queued_job::wait().
/// @param kernel The program holds its PTX.
/// @param args One for each of the kernel's parameters. They are copied, as in a launch.
/// @returns The job's handle, which may be dropped.
/// @throws error As chunked_launch does before any work. Also `misuse` for what needs the host
/// between slices: a checkpoint, a share, a duty cycle, or a control that is paused.
template <class... Params, class... Args,
          std::enable_if_t<!detail::has_slice_v<Params...>, int> = 0>
queued_job enqueue(const launch_shape& shape, const options& job_options, void (*kernel)(Params...),
                   Args&&... args) {
  return detail::queue_unedited(shape, &job_options, kernel, std::forward<Args>(args)...);
}

/// The same with the default options: a budget of 100 ms, and warnings on stderr.
template <class Kernel, class... Args,
          std::enable_if_t<!detail::takes_slice_t<Kernel>::value, int> = 0>
queued_job enqueue(const launch_shape& shape, Kernel* kernel, Args&&... args) {
  return detail::queue_unedited(shape, nullptr, kernel, std::forward<Args>(args)...);
}

/// The same for a ptx_kernel, which the job keeps. The arguments are not converted.
template <class Kernel, class... Args,
          std::enable_if_t<std::is_same_v<Kernel, ptx_kernel>, int> = 0>
queued_job enqueue(const launch_shape& shape, const options& job_options, const Kernel& kernel,
                   Args... args) {
  return detail::queue_ptx(shape, &job_options, kernel, args...);
}

/// The same with the default options.
template <class Kernel, class... Args,
          std::enable_if_t<std::is_same_v<Kernel, ptx_kernel>, int> = 0>
queued_job enqueue(const launch_shape& shape, const Kernel& kernel, Args... args) {
  return detail::queue_ptx(shape, nullptr, kernel, args...);
}

}  // namespace detail::queuing

// Argument-dependent lookup ignores a using-directive. So that lookup never prefers
// chunked::enqueue to a program's own enqueue(shape, ...), whose caller may count on a wait.
using namespace detail::queuing;

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL
