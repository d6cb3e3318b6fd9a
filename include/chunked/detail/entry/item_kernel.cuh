#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/device/item_bands.hpp>
#include <chunked/detail/device/loops/visit_items.cuh>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/entry/kernel_handle.cuh>
#include <chunked/report.hpp>
#include <chunked/slice.cuh>

#include <type_traits>

// How for_each makes a kernel of the user's function, and hands that to the engine.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

template <class Function>
__global__ void for_each_kernel(item_bands bands, const Function function, slice given) {
  // On the host, a __device__ lambda's parameters cannot be examined.
  static_assert(takes_index_v<Function>,
                "for_each: the function takes (std::uint64_t index) or (std::uint64_t index, "
                "chunked::loop_break stop)");
  if constexpr (takes_index_v<Function>) detail::visit_items(access::view(given), bands, function);
}

template <class Compiler, class Options, class Function>
report check_and_visit([[maybe_unused]] const item_set& set, [[maybe_unused]] Options job_options,
                       [[maybe_unused]] Function& function) {
  static_assert(std::is_class_v<Function>,
                "for_each: the function is an object with a __device__ operator(), or a __device__ "
                "lambda. The host cannot take the address of a __device__ function.");
  if constexpr (std::is_class_v<Function>) {
    slice given;
    return detail::run_items(
        {Compiler::describe(reinterpret_cast<const void*>(&for_each_kernel<Function>)), set,
         detail::describe_callee(function, false), __builtin_addressof(function),
         detail::describe_slice(given)},
        job_options);
  } else {
    return {};
  }
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
