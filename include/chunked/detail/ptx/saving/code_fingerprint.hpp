#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/passes/share_variables.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/xxh64.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace chunked::detail::ptx {

/// Hashes the original text of a kernel and of all that it names, and numbers the names in it. Both
/// are part of the file format, so this reads tokens, and nothing that a pass has made of them.
///
/// A name with `_` or `$` counts only by its number, since compilers put a file's path and a
/// function's place in its file into such names.
template <class Lazy = void>
class code_fingerprint {
 public:
  code_fingerprint(const program& whole, id kernel)
      : program_(&whole), functions_{kernel}, is_listed_(whole.functions.size(), 0) {
    is_listed_[kernel] = 1;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t i = 0; i < functions_.size(); ++i)
      add_function(whole.functions[functions_[i]]);
  }

  [[nodiscard]] std::uint64_t hash() const { return hash_.digest(); }
  [[nodiscard]] id number_of(std::string_view name) const { return look_up(numbers_, name); }

 private:
  void add(std::string_view text) {
    hash_.add(text.data(), text.size());
    hash_.add(" ", 1);
  }

  /// Returns whether it is new.
  bool add_name(std::string_view name) {
    const auto [entry, is_new] = numbers_.emplace(name, static_cast<id>(numbers_.size()));
    name.find_first_of("_$") == std::string_view::npos
        ? add(name)
        : add(joined({"#", std::to_string(entry->second)}));
    return is_new;
  }

  void add_function(const function& own) {
    for (const id_list* const list : {&own.results, &own.parameters}) {
      for (const id one : *list) {
        const variable& formal = program_->variables[one];
        begins_with(formal.name, "%") ? add(formal.name) : static_cast<void>(add_name(formal.name));
        add(std::to_string(formal.bytes));
      }
    }
    tokenizer tokens(program_->units[own.unit].text, own.body_offset);
    std::size_t depth = 0;
    do {
      const token next = tokens.take();
      if (next.text == "{") ++depth;
      if (next.text == "}") --depth;
      if (next.text == ".loc") {
        skip_location(tokens);
      } else if (next.kind != token_kind::name || next.text[0] == '%') {
        add(next.text);
      } else {
        add_mention(own.unit, next.text);
      }
    } while (depth != 0);
  }

  void add_mention(id in_unit, std::string_view name) {
    const bool is_new = add_name(name);
    const id callee = program_->function_named(in_unit, name);
    if (callee != none && program_->functions[callee].has_body && is_listed_[callee] == 0) {
      is_listed_[callee] = 1;
      functions_.push_back(callee);
    }
    const id named = is_new ? program_->variable_named(in_unit, name) : none;
    if (named == none) return;
    const variable& own = program_->variables[named];
    add(std::to_string(own.bytes));
    if (!is_literal(own)) return;
    for (tokenizer tokens(own.initialiser); !tokens.is_at(token_kind::end);)
      add(tokens.take().text);
  }

  const program* program_;
  id_list functions_;
  id_list is_listed_;
  name_table numbers_;
  xxh64 hash_;
};

}  // namespace chunked::detail::ptx
