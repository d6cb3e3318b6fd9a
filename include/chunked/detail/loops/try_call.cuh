#pragma once

#include <cuda_runtime_api.h>

#include <type_traits>
#include <utility>

// With clang, std::is_invocable asks as host code, and so finds no __device__ operator().

namespace chunked::detail {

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

}  // namespace chunked::detail
