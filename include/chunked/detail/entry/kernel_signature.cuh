#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/argument_checks.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/report.hpp>
#include <chunked/slice.cuh>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// How chunked_launch checks a call against an edited kernel, and converts the arguments.
namespace chunked::detail {

template <std::size_t Index, class... Types>
using nth_t = std::tuple_element_t<Index, std::tuple<Types...>>;

/// For a kernel that has a slice.
template <class... Params>
struct kernel_signature {
  using last = nth_t<sizeof...(Params) - 1, Params...>;

  template <class... Args>
  static constexpr call_mistake check() {
    if constexpr ((0 + ... + int{is_slice_v<std::decay_t<Params>>}) == 1 && is_slice_v<last>) {
      return parameter_list<Params...>::template check<Args..., last>();
    } else {
      return call_mistake::misplaced_slice;
    }
  }
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

template <class... Params, class Options, std::size_t... Index, class... Args>
report convert_and_launch(const kernel_handle& kernel, const launch_config& config,
                          Options job_options, std::index_sequence<Index...> /*indices*/,
                          Args&&... args) {
  const auto run = [&](const kernel_call& call) { return detail::run_kernel(call, job_options); };
  return detail::with_kernel_call<nth_t<sizeof...(Args), Params...>>(
      kernel, config, run,
      detail::to_launch_argument<nth_t<Index, Params...>>(std::forward<Args>(args))...);
}

template <class Compiler, class Options, class... Params, class... Args>
report check_and_launch([[maybe_unused]] const launch_config& config,
                        [[maybe_unused]] Options job_options,
                        [[maybe_unused]] void (*kernel)(Params...),
                        [[maybe_unused]] Args&&... args) {
  constexpr call_mistake mistake = kernel_signature<Params...>::template check<Args...>();
  detail::report_mistake<mistake, void(Params...), Args...>();
  if constexpr (mistake == call_mistake::none) {
    return detail::convert_and_launch<Params...>(
        Compiler::describe(reinterpret_cast<const void*>(kernel)), config, job_options,
        std::index_sequence_for<Args...>{}, std::forward<Args>(args)...);
  } else {
    return {};
  }
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked::detail
