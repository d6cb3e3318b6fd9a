#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

// Declarations of variables and parameters, which look the same inside a function and outside.
namespace chunked::detail::ptx {

/// Keeps all sums and products of sizes far from an overflow.
inline constexpr std::uint64_t largest_variable = std::uint64_t{1} << 40;

inline bool is_state_space(std::string_view directive) {
  return is_among(directive, ".reg .param .local .shared .const .global");
}

/// 0 if the word is no type of data.
inline std::uint64_t type_bytes(std::string_view type) {
  if (is_among(type, ".b8 .u8 .s8 .pred")) return 1;
  if (is_among(type, ".b16 .u16 .s16 .f16 .bf16")) return 2;
  if (is_among(type, ".b32 .u32 .s32 .f32 .f16x2 .bf16x2")) return 4;
  if (is_among(type, ".b64 .u64 .s64 .f64")) return 8;
  return type == ".b128" ? 16 : 0;
}

class declaration_parser {
 public:
  explicit declaration_parser(tokenizer& tokens) : tokens_(&tokens) {}

  /// Reads from the state space up to the first name. The result's size is that of one element.
  variable read_kind() {
    variable made{};
    made.space = read_space();
    const std::size_t start = tokens_->offset();
    std::size_t type_start = 0;
    std::uint64_t lanes = 1;
    bool describes_target = false;
    while (tokens_->is_at(token_kind::dotted)) {
      if (lanes == 1) type_start = tokens_->offset();
      const std::string_view word = tokens_->take().text;
      if (word == ".align") {
        const std::uint64_t alignment = read_alignment();
        if (!describes_target) made.alignment = alignment;
      } else if (word == ".attribute") {
        skip_parentheses();
      } else if (word == ".ptr") {
        describes_target = true;
      } else if (is_among(word, ".v2 .v4 .v8")) {
        lanes = static_cast<std::uint64_t>(word[2] - '0');
      } else if (type_bytes(word) != 0) {
        made.type = tokens_->text_since(type_start);
        made.bytes = lanes * type_bytes(word);
      } else if (!describes_target && unknown_.empty()) {
        unknown_ = word;
      }
    }
    if (made.bytes == 0 && unknown_.empty()) tokens_->fail("a type");
    made.attributes = tokens_->text_since(start);
    made.alignment = (std::max)(made.alignment, made.bytes);
    return made;
  }

  /// Reads what follows a name: the sizes of an array, and an initialiser.
  void read_rest(variable& made) {
    const std::size_t start = tokens_->offset();
    const std::uint64_t element = made.bytes;
    while (tokens_->take_if("[")) {
      const std::uint64_t count = tokens_->is_at("]") ? 0 : tokens_->expect_integer();
      if (count > largest_variable / (std::max<std::uint64_t>)(made.bytes, 1)) {
        tokens_->refuse("an array has over 2^40 bytes");
      }
      made.bytes *= count;
      tokens_->expect("]");
    }
    if (tokens_->take_if("=")) read_initialiser(made, element);
    made.initialiser = tokens_->text_since(start);
  }

  void skip_parentheses() {
    tokens_->expect("(");
    for (std::size_t depth = 1; depth != 0;) {
      const std::string_view text = tokens_->take().text;
      if (text == "(") ++depth;
      if (text == ")") --depth;
    }
  }

  /// The first word that was neither a type nor an attribute.
  [[nodiscard]] std::string_view unknown_word() const { return unknown_; }

 private:
  state_space read_space() {
    if (tokens_->take_if(".reg")) return state_space::reg;
    if (tokens_->take_if(".param")) return state_space::param;
    if (tokens_->take_if(".local")) return state_space::local;
    if (tokens_->take_if(".shared")) return state_space::shared;
    if (tokens_->take_if(".const")) return state_space::constant;
    if (!tokens_->take_if(".global")) tokens_->fail("a state space");
    return state_space::global;
  }

  std::uint64_t read_alignment() {
    const std::uint64_t alignment = tokens_->expect_integer();
    if (alignment == 0 || alignment > (1U << 30) || (alignment & (alignment - 1)) != 0) {
      tokens_->refuse("an alignment is no power of two up to 2^30");
    }
    return alignment;
  }

  /// Notes each name in it. Those of variables are harmless there, since they name no
  /// function.
  void read_initialiser(variable& made, std::uint64_t element) {
    std::uint64_t index = 0;
    for (std::size_t depth = 0; depth != 0 || !(tokens_->is_at(";") || tokens_->is_at(","));) {
      const token next = tokens_->take();
      if (next.text == "{") ++depth;
      if (next.text == "}" && depth != 0) --depth;
      if (next.text == ",") ++index;
      if (next.kind != token_kind::name) continue;
      made.holds_addresses = true;
      made.named_values.push_back({next.text, index * element});
    }
  }

  tokenizer* tokens_;
  std::string_view unknown_;
};

}  // namespace chunked::detail::ptx
