#pragma once

#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/fatbin/wrappers.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

// The driver takes code by its address alone. These tell its kind and its length, once the driver
// has accepted it.
namespace chunked_run {

namespace fatbin = chunked::detail::fatbin;

enum class image_format { wrapper, fat_binary, cubin, text };

inline image_format format_of(const void* image) {
  const auto begins = [image](const char* mark) {
    return std::strncmp(static_cast<const char*>(image), mark, 4) == 0;
  };
  if (begins("\xB1\x43\x62\x46")) return image_format::wrapper;
  if (begins("\x50\xED\x55\xBA")) return image_format::fat_binary;
  return begins("\177ELF") ? image_format::cubin : image_format::text;
}

inline std::string_view fat_binary_at(const void* image) {
  const std::string_view header(static_cast<const char*>(image), 16);
  return {static_cast<const char*>(image), fatbin::number_at<std::uint16_t>(header, 6) +
                                               fatbin::number_at<std::uint64_t>(header, 8)};
}

/// A cubin ends with its tables of sections and segments.
inline std::string_view cubin_at(const void* image) {
  const std::string_view header(static_cast<const char*>(image), 64);
  const auto table_end = [&](std::uint64_t place_at, std::uint64_t entry_size_at) {
    return fatbin::number_at<std::uint64_t>(header, place_at) +
           std::uint64_t{fatbin::number_at<std::uint16_t>(header, entry_size_at)} *
               fatbin::number_at<std::uint16_t>(header, entry_size_at + 2);
  };
  return {static_cast<const char*>(image), std::max(table_end(32, 54), table_end(40, 58))};
}

/// See <chunked/detail/fatbin/wrappers.hpp>.
inline fatbin::module_image unwrap(const void* wrapper) {
  const std::string_view fields(static_cast<const char*>(wrapper), 24);
  fatbin::module_image image{fat_binary_at(fatbin::number_at<const void*>(fields, 8)), {}};
  if (fatbin::number_at<std::uint32_t>(fields, 4) != 2) return image;
  const auto* file = fatbin::number_at<const void* const*>(fields, 16);
  for (; file != nullptr && *file != nullptr; ++file)
    image.linked_files.push_back(fat_binary_at(*file));
  return image;
}

/// Empty if it cannot be read.
inline std::string contents_of_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace chunked_run
