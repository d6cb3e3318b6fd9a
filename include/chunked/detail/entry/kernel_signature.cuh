#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/argument_checks.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/slice.cuh>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// How chunked_launch and enqueue check a call against an edited kernel, and convert the arguments.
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

template <class... Params, class Run, std::size_t... Index, class... Args>
auto convert_and_launch(const kernel_handle& kernel, const launch_config& config, const Run& run,
                        std::index_sequence<Index...> /*indices*/, Args&&... args) {
  return detail::with_kernel_call<nth_t<sizeof...(Args), Params...>>(
      kernel, config, run,
      detail::to_launch_argument<nth_t<Index, Params...>>(std::forward<Args>(args))...);
}

template <class Compiler, class Run, class... Params, class... Args>
typename Run::result check_and_launch([[maybe_unused]] const launch_config& config,
                                      [[maybe_unused]] const Run& run,
                                      [[maybe_unused]] void (*kernel)(Params...),
                                      [[maybe_unused]] Args&&... args) {
  constexpr call_mistake mistake = kernel_signature<Params...>::template check<Args...>();
  detail::report_mistake<mistake, void(Params...), Args...>();
  if constexpr (mistake == call_mistake::none) {
    return detail::convert_and_launch<Params...>(
        Compiler::describe(reinterpret_cast<const void*>(kernel)), config, run,
        std::index_sequence_for<Args...>{}, std::forward<Args>(args)...);
  } else {
    return {};
  }
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked::detail
