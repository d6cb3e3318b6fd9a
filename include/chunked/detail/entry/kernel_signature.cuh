#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/report.hpp>
#include <chunked/slice.cuh>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// How chunked_launch checks a call against its kernel, and converts the arguments.
namespace chunked::detail {

template <class T>
inline constexpr bool is_slice_v = std::is_same_v<T, slice> || std::is_same_v<T, compact_slice>;

template <std::size_t Index, class... Types>
using nth_t = std::tuple_element_t<Index, std::tuple<Types...>>;

/// A reference parameter has to name the caller's own object, since a temporary is host memory.
template <class Arg, class Param>
inline constexpr bool fits_v =
    std::is_reference_v<Param>
        ? std::is_lvalue_reference_v<Arg> &&
              std::is_convertible_v<std::remove_reference_t<Arg>*, std::remove_reference_t<Param>*>
        : std::is_convertible_v<Arg, Param>;

/// What a launch copies to the device for a parameter: its value, or a reference's address.
template <class Param, class Arg>
auto to_launch_argument(Arg&& arg) {
  if constexpr (std::is_reference_v<Param>) {
    return static_cast<std::remove_reference_t<Param>*>(__builtin_addressof(arg));
  } else {
    return static_cast<Param>(std::forward<Arg>(arg));
  }
}

/// The ways in which a call can fail to fit its kernel. Only the first one found is reported.
enum class call_mistake { none, no_slice, argument_count, argument_type };

template <class... Params>
struct kernel_signature {
  static constexpr std::size_t size = sizeof...(Params);

  template <class... Args>
  static constexpr call_mistake check() {
    if constexpr (!ends_in_its_only_slice()) {
      return call_mistake::no_slice;
    } else if constexpr (sizeof...(Args) + 1 != size) {
      return call_mistake::argument_count;
    } else {
      using last = nth_t<size - 1, Params...>;
      return accepts<Args..., last>() ? call_mistake::none : call_mistake::argument_type;
    }
  }

 private:
  static constexpr bool ends_in_its_only_slice() {
    if constexpr ((0 + ... + int{is_slice_v<std::decay_t<Params>>}) == 1) {
      return is_slice_v<nth_t<size - 1, Params...>>;
    } else {
      return false;
    }
  }

  template <class... Args>
  static constexpr bool accepts() {
    return (fits_v<Args, Params> && ...);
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
  static_assert(mistake != call_mistake::no_slice,
                "chunked_launch: the kernel needs one slice, by value, as its last parameter. Add "
                "`chunked::slice slice = {}` and call slice.enter() first.");
  static_assert(mistake != call_mistake::argument_count,
                "chunked_launch: wrong number of arguments. Pass one for each kernel parameter "
                "but the slice; default arguments do not apply.");
  static_assert(mistake != call_mistake::argument_type,
                "chunked_launch: an argument does not convert to the kernel's parameter type. For "
                "a null pointer write nullptr, not 0 or NULL. A reference takes no temporary.");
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
