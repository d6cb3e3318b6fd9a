#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/ptx_words.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace chunked::detail {

/// The newest PTX that the driver of a release knows, from CUDA 12.0 on: "8.4" for 12040.
template <class Lazy = void>
CHUNKED_DETAIL_COLD std::string newest_ptx_version(int driver_version) {
  const int major = driver_version / 1000;
  int minor = driver_version % 1000 / 10;
  // CUDA 12.6 brought no new one.
  if (major == 12 && minor >= 6) --minor;
  return std::to_string(major - 4) + "." + std::to_string(minor);
}

/// The same PTX with another .version. Text that does not begin with one stays as it is.
template <class Lazy = void>
CHUNKED_DETAIL_COLD std::string with_ptx_version(std::string ptx, const std::string& version) {
  std::string_view rest = ptx;
  if (fatbin::take_word<Lazy>(rest) != ".version") return ptx;
  const std::size_t length = fatbin::take_word<Lazy>(rest).size();
  ptx.replace(ptx.size() - rest.size() - length, length, version);
  return ptx;
}

}  // namespace chunked::detail
