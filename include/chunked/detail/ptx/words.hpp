#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

// Tests and joins the words of opcodes, names and messages.
namespace chunked::detail::ptx {

/// Whether `word` is one of the words of `list`, which stand between spaces.
inline bool is_among(std::string_view word, std::string_view list) {
  for (std::size_t at = list.find(word); !word.empty() && at != std::string_view::npos;
       at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

inline bool begins_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

/// For messages and names. It compiles to far less than a chain of operator+.
inline std::string joined(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text += part;
  return text;
}

}  // namespace chunked::detail::ptx
