#pragma once

#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

// The sizes and the stream of a call, checked and in plain types.
namespace chunked::detail {

/// Integers and unscoped enumerations, which old CUDA code uses for its constants.
template <class T>
inline constexpr bool is_size_v =
    std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>);

/// Converts a user's size to an unsigned type, and refuses one that would change on the way.
template <class Unsigned, class Size>
Unsigned checked_size(Size size, const char* what) {
  const auto value = +size;
  static_assert(sizeof(value) <= sizeof(std::uint64_t), "chunked: a size has at most 64 bits");
  if constexpr (std::is_signed_v<decltype(value)>) {
    if (value < 0) {
      throw error(failure::misuse, std::string(what) + " is " + std::to_string(value) +
                                       ", but cannot be negative. Look for an overflow.");
    }
  }
  constexpr std::uint64_t largest = (std::numeric_limits<Unsigned>::max)();
  if (static_cast<std::uint64_t>(value) > largest) {
    throw error(failure::misuse, std::string(what) + " is " + std::to_string(value) +
                                     ", but one dimension holds at most " +
                                     std::to_string(largest) + ". Spread it over a dim3.");
  }
  return static_cast<Unsigned>(value);
}

template <class Extent>
dim3 checked_extent(const Extent& extent, [[maybe_unused]] const char* what) {
  if constexpr (is_size_v<Extent>) {
    return {checked_size<unsigned>(extent, what)};
  } else if constexpr (std::is_class_v<Extent> && std::is_convertible_v<Extent, dim3>) {
    return extent;
  } else {
    static_assert(is_size_v<Extent>, "chunked: a grid or block size is an integer or a dim3");
    return {};
  }
}

// Each source file chooses what a null stream means, but the linker keeps one copy of the library's
// functions for all. So a null stream is given its name in the user's own call. The choice has to
// be a template argument there, or that function would be merged too.
enum class default_stream { legacy, per_thread };

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
constexpr default_stream default_stream_here = default_stream::per_thread;
#else
constexpr default_stream default_stream_here = default_stream::legacy;
#endif

inline cudaStream_t named_stream(cudaStream_t stream, default_stream meaning) {
  if (stream != nullptr) return stream;
  return meaning == default_stream::per_thread ? cudaStreamPerThread : cudaStreamLegacy;
}

inline std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

struct launch_config {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes{};
  cudaStream_t stream{};
  bool cooperative{};
};

struct item_set {
  std::uint64_t count{};
  cudaStream_t stream{};
  std::uint64_t multiple = 1;
};

}  // namespace chunked::detail
