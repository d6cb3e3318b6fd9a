#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/fatbin/function_list.hpp>

#include <cstddef>
#include <string>
#include <string_view>

// The little that choosing among files needs to know of their PTX. Parsing each would take far
// longer, and fail on files that have nothing to do with the kernel.
namespace chunked::detail::fatbin {

inline bool is_in_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '$' || letter == '.' ||
         letter == '%';
}

/// Takes the next word or parenthesis off the text, outside comments and strings. Empty at the end.
template <class Lazy = void>
std::string_view take_word(std::string_view& text) {
  const auto skip_past = [&](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  };
  while (!text.empty() && !is_in_word(text[0]) && text[0] != '(' && text[0] != ')') {
    if (text[0] == '"') {
      skip_past("\"", 1);
    } else if (text[0] == '/' && text.size() > 1 && (text[1] == '/' || text[1] == '*')) {
      skip_past(text[1] == '/' ? "\n" : "*/", 2);
    } else {
      text.remove_prefix(1);
    }
  }
  std::size_t length = 0;
  while (length < text.size() && is_in_word(text[length])) ++length;
  const std::string_view word = text.substr(0, length == 0 ? 1 : length);
  text.remove_prefix(word.size());
  return word;
}

/// Takes the name that follows .entry or .func, past any attributes and results.
template <class Lazy = void>
std::string_view take_function_name(std::string_view& text) {
  std::size_t depth = 0;
  for (std::string_view word; !(word = take_word<Lazy>(text)).empty();) {
    if (word == "(") {
      ++depth;
    } else if (word == ")") {
      --depth;
    } else if (depth == 0 && word[0] != '.') {
      return word;
    }
  }
  return {};
}

template <class Lazy = void>
CHUNKED_DETAIL_COLD void add_ptx_functions(std::string_view text, function_list& functions) {
  if (take_word<Lazy>(text) != ".version") refuse_damaged<Lazy>("PTX does not begin with .version");
  std::string_view before;
  for (std::string_view word; !(word = take_word<Lazy>(text)).empty(); before = word) {
    if ((word != ".entry" && word != ".func") || before == ".extern") continue;
    function_kind kind = function_kind::internal;
    if (before == ".visible" || before == ".weak") kind = function_kind::external;
    if (word == ".entry") kind = function_kind::kernel;
    functions[std::string(take_function_name<Lazy>(text))] = kind;
  }
}

/// Whether it has a floating-point mul with no rounding mode, which ptxas may fuse with an add.
template <class Lazy = void>
CHUNKED_DETAIL_COLD bool has_fusable_multiply(std::string_view text) {
  for (std::string_view word; !(word = take_word<Lazy>(text)).empty();) {
    const auto has = [&](const char* part) { return word.find(part) != std::string_view::npos; };
    if (begins_with(word, "mul.") && (has(".f") || has(".bf")) && !has(".r")) return true;
  }
  return false;
}

}  // namespace chunked::detail::fatbin
