#pragma once

#include <chunked/compact_slice.cuh>
#include <chunked/launch_shape.hpp>
#include <chunked/slice.cuh>

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace chunked::detail {

template <class T>
inline constexpr bool is_slice_v = std::is_same_v<T, slice> || std::is_same_v<T, compact_slice>;

/// The host's side of holds_whole_grid().
template <class Slice>
bool launches_whole_grid(const launch_config& config) {
  return std::is_same_v<Slice, slice> || config.cooperative;
}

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
    return static_cast<std::remove_reference_t<Param>*>(std::addressof(arg));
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

}  // namespace chunked::detail
