#pragma once

#include <cuda_runtime_api.h>

namespace chunked::detail {

/// Reaches the private members of the public types, which so stay out of the public interface.
struct access {
  template <class Public, class... Args>
  __host__ __device__ static Public make(const Args&... args) {
    return Public(args...);
  }

  template <class Public, class Arg>
  static Public make_on_host(const Arg& arg) {
    return Public(arg);
  }

  template <class Public>
  static const auto& contents(const Public& object) noexcept {
    return object.contents_;
  }

  template <class Slice>
  __device__ static const auto& view(const Slice& slice) {
    return slice.view();
  }
};

}  // namespace chunked::detail
