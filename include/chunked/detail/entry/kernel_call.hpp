#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/entry/kernel_arguments.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/report.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>

// What chunked_launch and for_each hand the engine.
namespace chunked {

class compact_slice;

namespace detail {

struct slice_view;

/// The library's own kernels, which the engine cannot define because no CUDA compiler need see it.
struct helper_kernels {
  const void* close_slice{};  ///< Takes (slice_view, slice_record*), in one block.
  unsigned closing_threads{};
  const void* shared_start{};  ///< Takes a word*, and writes where shared memory starts.
};

/// A kernel, whose compiler is taken to be that of the source file which launches it.
struct kernel_handle {
  const void* address{};
  const char* compiler{};  ///< Its name, version and flags, as a checkpoint records them.
  bool is_relocatable{};
  const helper_kernels* helpers{};
};

/// The kernel's last argument, which the engine sets for each launch.
struct slice_argument {
  void* value{};
  void (*set)(void* value, const slice_view& view, dim3 grid){};
  bool is_compact{};
};

template <class Slice>
slice_argument describe_slice(Slice& value) {
  const auto set = [](void* erased, const slice_view& view, dim3 grid) {
    *static_cast<Slice*>(erased) = access::make<Slice>(view, grid);
  };
  return {&value, set, std::is_same_v<Slice, compact_slice>};
}

/// A call of chunked_launch. All that it points to outlives the job.
struct kernel_call {
  kernel_handle kernel;
  launch_config config;
  void** arguments;  ///< As cudaLaunchKernel takes them, with the slice's value last.
  const argument_description* descriptions;
  std::size_t described;  ///< All arguments but the slice.
  slice_argument slice;
};

/// A call of for_each. Its kernel takes (item_bands, the function, the slice).
struct item_call {
  kernel_handle kernel;
  item_set set;
  callee function;
  void* function_value;
  slice_argument slice;
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

template <class Options>
report run_kernel(const kernel_call& call, Options job_options);

template <class Options>
report run_items(const item_call& call, Options job_options);

/// Returns `run(call)`. It takes the arguments by value, as a launch does, so that a callback
/// cannot change them.
template <class Slice, class Run, class... Params>
auto with_kernel_call(const kernel_handle& kernel, const launch_config& config, const Run& run,
                      Params... arguments) {
  Slice slice;
  void* addresses[] = {static_cast<void*>(__builtin_addressof(arguments))..., &slice};
  // The last one keeps the array from being empty.
  const argument_description descriptions[] = {detail::describe_argument(arguments)..., {}};
  return run(kernel_call{kernel, config, addresses, descriptions, sizeof...(Params),
                         detail::describe_slice(slice)});
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace detail
}  // namespace chunked
