#pragma once

#include <chunked/loop_break.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names
struct __half2;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace chunked::detail {

// With clang, std::is_invocable asks as host code, and so finds no __device__ operator().
template <class... Types>
struct type_list {};

template <class Callee, class... Args>
__host__ __device__ auto try_call(int /*preferred*/)
    -> type_list<decltype(std::declval<Callee&>()(std::declval<Args>()...))>;
template <class Callee, class... Args>
__host__ __device__ void try_call(long /*fallback*/);

/// A list of the call's result, or void if the call is impossible.
template <class Callee, class... Args>
using call_result_t = decltype(detail::try_call<Callee, Args...>(0));

template <class Callee, class... Args>
inline constexpr bool device_can_call_v = !std::is_void_v<call_result_t<Callee, Args...>>;

/// The ways in which a loop's body and kept variables can be wrong. Only the first is reported.
enum class body_mistake {
  none,
  kept_temporary,
  kept_const,
  kept_not_copyable,
  parameters,
  is_mutable,
  returns_value,
  kept_by_value
};

/// The parameters of a body, or void if it is generic.
template <class Result, class... Params>
type_list<Params...> parameters_of(Result (*)(Params...));
template <class Result, class Class, class... Params>
type_list<Params...> parameters_of(Result (Class::*)(Params...) const);
void parameters_of(...);
template <class Body>
auto parameters_of(const Body&) -> decltype(detail::parameters_of(&Body::operator()));

/// An array decays to a pointer, through which the body reaches the kept one.
template <class Param, class Arg>
inline constexpr bool copies_v =
    std::is_lvalue_reference_v<Arg> && !std::is_array_v<std::remove_reference_t<Arg>> &&
    !std::is_lvalue_reference_v<Param>;

template <class Body, class Params, class = void>
inline constexpr bool has_call_operator_v = false;
template <class Body, class... Params>
inline constexpr bool has_call_operator_v<
    Body, type_list<Params...>,
    std::void_t<decltype(static_cast<void (Body::*)(Params...) const>(&Body::operator()))>> = true;

/// A body may declare its index with another type than the loop's.
template <class Body, class... Rest>
inline constexpr bool takes_other_index_v =
    has_call_operator_v<Body, type_list<int, Rest...>> ||
    has_call_operator_v<Body, type_list<unsigned, Rest...>> ||
    has_call_operator_v<Body, type_list<long long, Rest...>> ||
    has_call_operator_v<Body, type_list<std::size_t, Rest...>>;

/// A call of a body. Of the arguments, the kept variables and only they are references.
template <class Body, class... Args>
class body_call {
  template <class Callee>
  using result = call_result_t<Callee, Args...>;

 public:
  static constexpr bool is_possible = device_can_call_v<Body, Args...>;

  __host__ __device__ static constexpr body_mistake check() {
    if constexpr (!is_possible) {
      return body_mistake::parameters;
    } else if constexpr (std::is_void_v<result<const Body>>) {
      return body_mistake::is_mutable;
    } else if constexpr (!std::is_same_v<result<const Body>, type_list<void>>) {
      return body_mistake::returns_value;
    } else {
      using params = decltype(detail::parameters_of(std::declval<const Body&>()));
      return copies_any<params>(std::index_sequence_for<Args...>{}) ? body_mistake::kept_by_value
                                                                    : body_mistake::none;
    }
  }

 private:
  template <std::size_t Index>
  using argument = std::tuple_element_t<Index, std::tuple<Args...>>;

  template <std::size_t Index, class... Params>
  __host__ __device__ static constexpr bool copies(type_list<Params...> /*params*/) {
    return copies_v<std::tuple_element_t<Index, std::tuple<Params...>>, argument<Index>>;
  }

  template <class First, class... Rest>
  __host__ __device__ static constexpr bool has_signature(type_list<First, Rest...> /*params*/) {
    if constexpr (has_call_operator_v<Body, type_list<First, Rest...>>) {
      return true;
    } else if constexpr (std::is_integral_v<argument<0>>) {
      return takes_other_index_v<Body, Rest...>;
    } else {
      return false;
    }
  }

  /// A generic body can only be asked whether it has the signature that copies one argument.
  template <std::size_t Index, std::size_t... All>
  __host__ __device__ static constexpr bool may_copy(std::index_sequence<All...> /*indices*/) {
    if constexpr (copies_v<void, argument<Index>>) {
      return has_signature(
          type_list<std::conditional_t<All == Index, std::decay_t<Args>, Args>...>{});
    } else {
      return false;
    }
  }

  template <class Params, std::size_t... Index>
  __host__ __device__ static constexpr bool copies_any(
      [[maybe_unused]] std::index_sequence<Index...> indices) {
    if constexpr (std::is_void_v<Params>) {
      return (may_copy<Index>(indices) || ...);
    } else {
      return (copies<Index>(Params{}) || ...);
    }
  }
};

/// CUDA's pairs of 16-bit floats have copy constructors, but those only copy the bits.
template <class T, class Element = std::remove_cv_t<std::remove_all_extents_t<T>>>
inline constexpr bool is_plain_bytes_v =
    std::is_trivially_copyable_v<T> || std::is_same_v<Element, __half2> ||
    std::is_same_v<Element, __nv_bfloat162>;

/// `Kept` as a forwarding reference deduces them.
template <class... Kept>
__host__ __device__ constexpr body_mistake check_kept() {
  if (!(std::is_lvalue_reference_v<Kept> && ...)) return body_mistake::kept_temporary;
  if ((std::is_const_v<std::remove_reference_t<Kept>> || ...)) return body_mistake::kept_const;
  if (!(is_plain_bytes_v<std::remove_reference_t<Kept>> && ...)) {
    return body_mistake::kept_not_copyable;
  }
  return body_mistake::none;
}

/// Returns whether the loop can be compiled, and if not, says why. `Call` is a body_call.
template <class Call, class... Kept>
__host__ __device__ constexpr bool accept_body() {
  constexpr body_mistake kept_mistake = check_kept<Kept...>();
  static_assert(kept_mistake != body_mistake::kept_temporary,
                "chunked: a kept variable is a temporary. Declare a local variable before the loop "
                "and pass that; capture a value that does not change with [=].");
  static_assert(kept_mistake != body_mistake::kept_const,
                "chunked: a kept variable is const, but a resume has to write it. Remove the "
                "const, or capture it with [=] if it comes out the same on each resume.");
  static_assert(kept_mistake != body_mistake::kept_not_copyable,
                "chunked: a kept variable is not trivially copyable, but it is saved as bytes. "
                "Keep its plain members, or a struct of them, instead.");
  if constexpr (kept_mistake != body_mistake::none) {
    return false;
  } else {
    constexpr body_mistake mistake = Call::check();
    static_assert(mistake != body_mistake::parameters,
                  "chunked: the body's parameters do not fit. For loop, write (index, kept&...) or "
                  "(index, kept&..., chunked::loop_break stop); for repeat, (kept&..., "
                  "chunked::loop_break stop). Pass the kept variables after the body.");
    static_assert(mistake != body_mistake::is_mutable,
                  "chunked: the body is mutable, and what it changes in itself would be lost on a "
                  "resume. Remove `mutable` or make operator() const, pass each variable that it "
                  "changes after the body, and take it as a reference parameter.");
    static_assert(mistake != body_mistake::returns_value,
                  "chunked: the body returns a value, which would be ignored. Write `return;` for "
                  "continue; for break, add a last parameter `chunked::loop_break stop` and write "
                  "`return stop();`.");
    static_assert(mistake != body_mistake::kept_by_value,
                  "chunked: the body takes a kept variable by value, so its changes would be lost. "
                  "Take it by reference, as in `float& sum`.");
    return mistake == body_mistake::none;
  }
}

}  // namespace chunked::detail
