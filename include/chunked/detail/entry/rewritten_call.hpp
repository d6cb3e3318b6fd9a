#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/entry/kernel_arguments.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/report.hpp>

#include <cstddef>

// What chunked_launch hands the engine for a kernel that has no slice.
namespace chunked::detail {

struct given_ptx;

/// A call of a kernel with no slice. All that it points to outlives the job.
struct rewritten_call {
  const void* address;   ///< The kernel's address on the host, or null.
  const given_ptx* ptx;  ///< Otherwise, what a ptx_kernel holds.
  launch_config config;
  void* const* arguments;
  const std::size_t* sizes;
  std::size_t count;
  const argument_description* descriptions{};  ///< Null if the arguments' types are not known.
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

template <class Options>
report run_rewritten(const rewritten_call& call, Options job_options);

/// Returns `run(call)`. It takes the arguments by value, as a launch does, so that a callback
/// cannot change them.
template <class Run, class... Params>
auto with_rewritten_call(const void* address, const given_ptx* ptx, const launch_config& config,
                         const Run& run, Params... arguments) {
  // The last elements keep the arrays from being empty.
  void* const addresses[] = {static_cast<void*>(__builtin_addressof(arguments))..., nullptr};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): an argument may well be a pointer
  const std::size_t sizes[] = {sizeof(Params)..., 0};
  const argument_description descriptions[] = {detail::describe_argument(arguments)..., {}};
  return run(
      rewritten_call{address, ptx, config, addresses, sizes, sizeof...(Params), descriptions});
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked::detail
