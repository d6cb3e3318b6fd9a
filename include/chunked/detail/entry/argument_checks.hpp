#pragma once

#include <type_traits>
#include <utility>

// How chunked_launch tells the kinds of kernel apart, and converts their arguments.
namespace chunked {

class slice;
class compact_slice;

namespace detail {

template <class T>
inline constexpr bool is_slice_v = std::is_same_v<T, slice> || std::is_same_v<T, compact_slice>;

template <class... Params>
inline constexpr bool has_slice_v = (is_slice_v<std::decay_t<Params>> || ...);

template <class... Params>
std::bool_constant<has_slice_v<Params...>> takes_slice(void (*kernel)(Params...));

/// Only for the type of a kernel.
template <class Kernel>
using takes_slice_t = decltype(detail::takes_slice(std::declval<Kernel*>()));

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
enum class call_mistake { none, misplaced_slice, argument_count, argument_type };

template <class... Params>
struct parameter_list {
  template <class... Args>
  static constexpr call_mistake check() {
    if constexpr (sizeof...(Args) != sizeof...(Params)) {
      return call_mistake::argument_count;
    } else {
      return (fits_v<Args, Params> && ...) ? call_mistake::none : call_mistake::argument_type;
    }
  }
};

/// Fails the compile for a mistake. With the types in `Call`, it does so for each wrong call.
template <call_mistake Mistake, class... Call>
constexpr void report_mistake() {
  static_assert(Mistake != call_mistake::misplaced_slice,
                "chunked: a kernel takes at most one slice, by value, as its last "
                "parameter.");
  static_assert(
      Mistake != call_mistake::argument_count,
      "chunked: wrong number of arguments. Pass one for each kernel parameter "
      "except a chunked::slice; default arguments do not apply. Options go before the kernel.");
  static_assert(Mistake != call_mistake::argument_type,
                "chunked: an argument does not convert to the kernel's parameter type. For "
                "a null pointer write nullptr, not 0 or NULL. A reference takes no temporary.");
}

}  // namespace detail
}  // namespace chunked
