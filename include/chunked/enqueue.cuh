#pragma once

// enqueue for a kernel with a slice. Programs get it from <chunked/chunked.cuh>.

#include <chunked/detail/config.hpp>

// The public names.
#include <chunked/enqueue.hpp>
#include <chunked/launch.cuh>

#include <type_traits>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {
namespace detail {

template <class Compiler, class Kernel, class... Args>
queued_job queue_edited(const launch_shape& shape, const options* job_options, Kernel* kernel,
                        Args&&... args) {
  return access::make_on_host<queued_job>(detail::check_and_launch<Compiler>(
      access::contents(shape), run_queued<std::void_t<Kernel>>{job_options}, kernel,
      std::forward<Args>(args)...));
}

}  // namespace detail

namespace detail::queuing {

/// Queues an edited `kernel(args..., slice)`, as <chunked/enqueue.hpp> describes for any other.
/// A breach of the rules for a slice is thrown by queued_job::wait().
template <class... Params, class... Args, class Compiler = detail::compiler_here,
          std::enable_if_t<detail::has_slice_v<Params...>, int> = 0>
queued_job enqueue(const launch_shape& shape, const options& job_options, void (*kernel)(Params...),
                   Args&&... args) {
  return detail::queue_edited<Compiler>(shape, &job_options, kernel, std::forward<Args>(args)...);
}

/// The same with the default options.
template <class Kernel, class... Args,
          std::enable_if_t<detail::takes_slice_t<Kernel>::value, int> = 0,
          class Compiler = detail::compiler_here>
queued_job enqueue(const launch_shape& shape, Kernel* kernel, Args&&... args) {
  return detail::queue_edited<Compiler>(shape, nullptr, kernel, std::forward<Args>(args)...);
}

}  // namespace detail::queuing
}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL
