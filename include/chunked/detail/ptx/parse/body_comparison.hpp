#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace chunked::detail::ptx {

/// A function's tokens, without line information and without what a compiler numbers by unit.
template <class Lazy = void>
std::string comparable_body(const program& whole, const function& own) {
  tokenizer tokens(whole.units[own.unit].text, own.body_offset);
  std::string text;
  std::size_t depth = 0;
  do {
    std::string_view word = tokens.take().text;
    if (word == ".loc") {
      while (tokens.is_at(token_kind::number) || tokens.is_at(",") || tokens.is_at("+")) {
        if (tokens.take().text == "," && tokens.take().text == "function_name") tokens.take();
      }
      continue;
    }
    if (word == "{") ++depth;
    if (word == "}") --depth;
    if (begins_with(word, "$L__BB")) {
      word.remove_prefix(word.rfind('_'));
    } else if (word[0] == '$' || begins_with(word, "__local_depot") ||
               begins_with(word, "prototype_") ||
               word.find("_INTERNAL_") != std::string_view::npos) {
      word = "$";
    }
    text += joined({word, " "});
  } while (depth != 0);
  return text;
}

/// Each unit may have its own copy of an inline function, and nothing tells which the linker kept.
template <class Lazy = void>
bool has_different_copies(const program& whole, id examined) {
  const function& own = whole.functions[examined];
  bool differ = false;
  for (const unit& other : whole.units) {
    const id copy = own.is_public ? look_up(other.functions, own.name) : none;
    if (copy == none || copy == examined) continue;
    const function& twin = whole.functions[copy];
    differ = differ || (twin.is_public && twin.has_body &&
                        comparable_body(whole, twin) != comparable_body(whole, own));
  }
  return differ;
}

}  // namespace chunked::detail::ptx
