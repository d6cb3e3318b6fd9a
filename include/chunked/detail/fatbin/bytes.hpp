#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/error.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Reads from bytes that may be damaged, and never from outside them.
namespace chunked::detail::fatbin {

template <class Lazy = void>
[[noreturn]] CHUNKED_DETAIL_COLD void refuse_damaged(const std::string& fault) {
  throw error(failure::misuse,
              "a fat binary that may hold the kernel is damaged, or of an unknown format: " +
                  fault + ". Rebuild the program, or give the kernel a slice parameter.");
}

/// `what` names the part in an error, as in "an entry".
template <class Lazy = void>
std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size,
                         const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    refuse_damaged<Lazy>(std::string(what) + " is cut short, with " + std::to_string(size) +
                         " bytes at offset " + std::to_string(offset) + " of " +
                         std::to_string(bytes.size()));
  }
  return {bytes.data() + offset, size};
}

/// Every host of CUDA is little-endian, as the formats are.
template <class Number>
Number number_at(std::string_view bytes, std::uint64_t offset) {
  Number number{};
  const std::string_view part = part_of(bytes, offset, sizeof number, "a header");
  std::memcpy(static_cast<void*>(&number), part.data(), part.size());
  return number;
}

/// The text from `offset` to the next null character, or to the end.
template <class Lazy = void>
std::string_view text_at(std::string_view bytes, std::uint64_t offset) {
  part_of<Lazy>(bytes, offset, 0, "a name");
  bytes.remove_prefix(offset);
  return bytes.substr(0, bytes.find('\0'));
}

inline bool begins_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

}  // namespace chunked::detail::fatbin
