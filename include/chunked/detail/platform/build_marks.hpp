#pragma once

#include <chunked/detail/config.hpp>

#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>

// nvcc puts what is local to a source file into a namespace whose name changes between builds:
//
//   _GLOBAL__N__117214aa_7_main_cu_3285788f_5440     for an anonymous namespace
//   _INTERNAL_117214aa_7_main_cu_3285788f_5440       for what is static
//
// That is a prefix, a hash of the file's path, the file's name after its length, and a tail that
// may hold the compiler's process number. In a mangled name, the whole comes after its own length.

namespace chunked::detail {

/// The length of the hash and the file's name that `text` begins with, or 0 if it does not.
inline std::size_t file_mark_length(std::string_view text) {
  constexpr std::size_t hash_length = 8;
  if (text.find_first_not_of("0123456789abcdef") != hash_length || text[hash_length] != '_') {
    return 0;
  }
  std::size_t name_length = 0;
  const auto [end, problem] =
      std::from_chars(text.data() + hash_length + 1, text.data() + text.size(), name_length);
  const std::string_view rest = text.substr(static_cast<std::size_t>(end - text.data()));
  if (problem != std::errc{} || rest.size() <= name_length || rest[0] != '_') return 0;
  return text.size() - rest.size() + 1 + name_length;
}

/// Shortens the mark at `at`, of at least `least` characters, to `kept`. Returns where that ends.
inline std::size_t replace_mark(std::string& name, std::size_t at, std::size_t least,
                                std::string_view kept) {
  // The name before may end in digits too. The tail is short, so the fewest that fit are the
  // length.
  for (std::size_t from = at; from > 0 && name[from - 1] >= '0' && name[from - 1] <= '9';) {
    std::size_t length = 0;
    std::from_chars(name.data() + --from, name.data() + at, length);
    if (length < least || length > name.size() - at) continue;
    const std::string mangled = std::to_string(kept.size()) + std::string(kept);
    name.replace(from, at - from + length, mangled);
    return from + mangled.size();
  }
  const std::size_t end = name.find("::", at + least);
  if (end == std::string::npos) return at + least;
  name.replace(at, end - at, kept);
  return at + kept.size();
}

/// A name, mangled or not, as it is in every build. One that has no marks stays as it is.
CHUNKED_DETAIL_COLD inline std::string without_build_marks(std::string name) {
  for (const std::string_view prefix : {"_GLOBAL__N__", "_INTERNAL_"}) {
    for (std::size_t at = name.find(prefix); at != std::string::npos; at = name.find(prefix, at)) {
      const std::size_t file = file_mark_length(std::string_view(name).substr(at + prefix.size()));
      at = file == 0 ? at + 1 : replace_mark(name, at, prefix.size() + file, prefix);
    }
  }
  return name;
}

}  // namespace chunked::detail
