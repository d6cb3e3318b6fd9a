#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/platform/loaded_binaries.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

// A compiler hands the CUDA runtime each fat binary in a wrapper, which lies among the program's
// data: u32 magic, u32 version, a pointer to the fat binary, and another pointer. A device link has
// version 2, and its last pointer is to the fat binaries of its files, which end with a null.
namespace chunked::detail::fatbin {

/// What the driver loads as one module. Each view begins with a fat binary, and may go on after it.
struct module_image {
  std::string_view code;
  std::vector<std::string_view> linked_files;
};

template <class Lazy = void>
std::string_view readable_from(const binary_memory<Lazy>& memory, const void* address) {
  for (const std::string_view part : memory.readable) {
    if (const std::string_view rest = memory_from(part, address); !rest.empty()) return rest;
  }
  return {};
}

/// Adds nothing for words that only look like a wrapper, or for one that is filled in at run time.
template <class Lazy = void>
CHUNKED_DETAIL_COLD void read_wrapper(const binary_memory<Lazy>& memory, std::string_view wrapper,
                                      std::vector<module_image>& images) {
  const auto version = number_at<std::uint32_t>(wrapper, 4);
  if (version != 1 && version != 2) return;
  module_image image{readable_from(memory, number_at<const void*>(wrapper, 8)), {}};
  if (image.code.empty()) return;
  if (const void* const list = number_at<const void*>(wrapper, 16);
      version == 2 && list != nullptr) {
    const std::string_view files = readable_from(memory, list);
    for (std::size_t at = 0; const void* const file = number_at<const void*>(files, at); at += 8) {
      image.linked_files.push_back(readable_from(memory, file));
    }
  }
  images.push_back(image);
}

template <class Lazy = void>
CHUNKED_DETAIL_COLD std::vector<module_image> find_module_images(
    const binary_memory<Lazy>& memory) {
  constexpr std::uint64_t magic = 0x466243B1;
  constexpr std::size_t wrapper_size = 24;
  std::vector<module_image> all;
  for (std::string_view rest : memory.data) {
    while (const char* const found = find_word<Lazy>(rest, magic, 0xFFFF'FFFC'FFFF'FFFF)) {
      rest = memory_from(rest, found);
      if (rest.size() >= wrapper_size) read_wrapper(memory, rest, all);
      rest.remove_prefix(8);
    }
  }

  // A file that was linked has a wrapper too, but is no module.
  std::vector<std::string_view> linked;
  for (const module_image& image : all) {
    for (const std::string_view file : image.linked_files) linked.push_back(file);
  }
  std::vector<module_image> images;
  for (const module_image& image : all) {
    bool is_linked = false;
    for (const std::string_view file : linked) is_linked |= file.data() == image.code.data();
    if (!is_linked) images.push_back(image);
  }
  return images;
}

}  // namespace chunked::detail::fatbin
