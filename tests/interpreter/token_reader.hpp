#pragma once

#include <interpreter/values.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace test::interpreter {

/// Reads PTX a token at a time. A dot begins a token, so `ld.global.u32` has three. At the end of
/// the text the token is empty.
class token_reader {
 public:
  explicit token_reader(std::string_view text) : text_(text) { advance(); }

  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] unsigned line() const { return line_; }
  [[nodiscard]] bool at_directive() const { return !token_.empty() && token_[0] == '.'; }
  [[nodiscard]] bool at_number() const;
  [[nodiscard]] bool at_name() const;

  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view name();
  /// An integer with any signs before it.
  word integer();
  /// The bits of a number of any form, as an operand or initialiser of the given type.
  word literal(data_type type);
  /// The sum of any terms such as `+ 8`.
  word offset();
  void skip_line();
  void skip_past(std::string_view token);

  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  void advance();
  void skip_blanks();
  [[nodiscard]] std::size_t token_end() const;
  [[nodiscard]] word integer_value(std::string_view text) const;
  [[nodiscard]] word digits(std::string_view text, int base) const;

  std::string_view text_;
  std::size_t position_{};  ///< After the token.
  std::string_view token_;
  unsigned line_ = 1;
};

}  // namespace test::interpreter
