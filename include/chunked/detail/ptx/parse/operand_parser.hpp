#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/scopes.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// Reads the operands of any instruction, and resolves the names in them.
class operand_parser {
 public:
  operand_parser(const program& whole, id in_unit, tokenizer& tokens, scopes& names)
      : program_(&whole), unit_(in_unit), tokens_(&tokens), names_(&names) {}

  /// Up to and including the semicolon.
  std::vector<operand> read_all() {
    std::vector<operand> operands;
    if (tokens_->take_if(";")) return operands;
    do {
      operands.push_back(read_operand());
    } while (tokens_->take_if(","));
    tokens_->expect(";");
    return operands;
  }

  /// The same for a call, whose prototype is dropped.
  std::vector<operand> read_call() {
    std::vector<operand> operands(3);
    if (tokens_->is_at("(")) {
      operands[0] = read_list();
      tokens_->expect(",");
    }
    operands[1] = {read_name()};
    const term_kind callee = operands[1][0].kind;
    if (callee != term_kind::function && callee != term_kind::reg) {
      tokens_->refuse("a call names neither a function nor a register");
    }
    if (tokens_->take_if(",") && tokens_->is_at("(")) operands[2] = read_list();
    tokens_->skip_past(";");
    return operands;
  }

  id read_register() {
    const term found = read_name();
    if (found.kind != term_kind::reg) tokens_->refuse("a condition is no register");
    return found.index;
  }

  operand read_operand() {
    operand terms;
    std::size_t depth = 0;
    while (depth != 0 || !(tokens_->is_at(",") || tokens_->is_at(";"))) {
      const token next = tokens_->peek();
      if (is_among(next.text, "[ { (")) ++depth;
      const bool closes = is_among(next.text, "] } )");
      if (next.text == ";" || (closes && depth == 0)) tokens_->fail("the rest of an operand");
      if (closes) --depth;
      add_term(terms);
    }
    if (terms.empty()) tokens_->fail("an operand");
    return terms;
  }

 private:
  operand read_list() {
    operand items;
    tokens_->expect("(");
    while (!tokens_->take_if(")")) {
      if (!items.empty()) tokens_->expect(",");
      operand item;
      const bool is_negative = tokens_->is_at("-");
      add_term(item);
      if (is_negative) add_term(item);
      if (item.size() != 1) tokens_->refuse("an argument is an expression");
      items.push_back(item[0]);
    }
    return items;
  }

  void add_term(operand& terms) {
    const bool follows_value = !terms.empty() && terms.back().kind != term_kind::text;
    if (follows_value && (tokens_->is_at(token_kind::name) || tokens_->is_at(token_kind::number))) {
      tokens_->fail("`,` or `;`");
    }
    if (tokens_->is_at(token_kind::name)) return terms.push_back(read_name());
    const token next = tokens_->take();
    std::uint64_t value = 0;
    if (next.kind != token_kind::number || !read_integer(next.text, value)) {
      return terms.push_back(text_term(next.text));
    }
    if (is_sign(terms)) {
      terms.pop_back();
      value = 0 - value;
    }
    // An offset belongs to its variable, so that a pass can move the variable.
    const std::size_t count = terms.size();
    const bool ends_sum = tokens_->is_at("]") || tokens_->is_at(";") || tokens_->is_at(",");
    if (ends_sum && count >= 2 && terms[count - 1].text == "+" &&
        terms[count - 2].kind == term_kind::variable) {
      terms.pop_back();
      terms.back().value = static_cast<std::int64_t>(value);
    } else {
      terms.push_back(number_term(static_cast<std::int64_t>(value)));
    }
  }

  static bool is_sign(const operand& terms) {
    const std::size_t count = terms.size();
    return count != 0 && terms[count - 1].text == "-" &&
           (count == 1 || is_among(terms[count - 2].text, "+ , { ( ["));
  }

  term read_name() {
    const std::size_t start = tokens_->offset();
    const std::string_view name = tokens_->expect(token_kind::name, "a name");
    if (const term own = names_->find(name); own.kind != term_kind::text) return own;
    if (const id found = program_->variable_named(unit_, name); found != none) {
      return variable_term(found);
    }
    if (const id found = program_->function_named(unit_, name); found != none) {
      return {term_kind::function, found};
    }
    if (name == "_") return text_term(name);
    if (name == "WARP_SZ") return number_term(32);
    if (name[0] != '%') tokens_->refuse(joined({"`", name.substr(0, 60), "` is not declared"}));
    if (tokens_->is_at(token_kind::dotted)) tokens_->take();
    return {term_kind::special, 0, 0, tokens_->text_since(start)};
  }

  const program* program_;
  id unit_;
  tokenizer* tokens_;
  scopes* names_;
};

}  // namespace chunked::detail::ptx
