#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace chunked::detail::ptx {

enum class token_kind : std::uint8_t {
  end,
  name,    ///< An identifier, or an opcode without its qualifiers.
  dotted,  ///< A directive, a qualifier, a type or a vector's element, with its dot.
  number,
  string,
  punctuation,  ///< One character.
};

struct token {
  token_kind kind{};
  std::string_view text;
};

/// Reads an integer in any of PTX's bases. Returns false for any other text.
inline bool read_integer(std::string_view text, std::uint64_t& value) {
  if (!text.empty() && text.back() == 'U') text.remove_suffix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const char mark = static_cast<char>(text[1] | 0x20);
    base = mark == 'x' ? 16 : 8;
    if (mark == 'b') base = 2;
    text.remove_prefix(base == 8 ? 1 : 2);
  }
  const char* const end = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the end
  const auto [stop, problem] = std::from_chars(text.data(), end, value, base);
  return problem == std::errc() && stop == end;
}

/// Cuts PTX into tokens, one ahead of the parser. It drops comments.
class tokenizer {
 public:
  explicit tokenizer(std::string_view text, std::size_t offset = 0) : text_(text), at_(offset) {
    advance();
  }

  [[nodiscard]] const token& peek() const { return next_; }
  [[nodiscard]] bool is_at(token_kind kind) const { return next_.kind == kind; }
  [[nodiscard]] bool is_at(std::string_view text) const { return next_.text == text; }

  /// Where the next token starts.
  [[nodiscard]] std::size_t offset() const { return at_ - next_.text.size(); }

  /// The text from `start` to the end of the last token that was taken.
  [[nodiscard]] std::string_view text_since(std::size_t start) const {
    return text_.substr(start, taken_end_ > start ? taken_end_ - start : 0);
  }

  token take() {
    if (is_at(token_kind::end)) fail("more");
    const token taken = next_;
    advance();
    return taken;
  }

  bool take_if(std::string_view text) {
    if (!is_at(text)) return false;
    advance();
    return true;
  }

  void expect(std::string_view text) {
    if (!take_if(text)) fail(joined({"`", text, "`"}));
  }

  std::string_view expect(token_kind kind, const char* what) {
    if (!is_at(kind)) fail(what);
    return take().text;
  }

  std::uint64_t expect_integer() {
    std::uint64_t value = 0;
    if (!is_at(token_kind::number) || !read_integer(next_.text, value)) fail("an integer");
    advance();
    return value;
  }

  /// Takes all up to and including the next such token.
  void skip_past(std::string_view text) {
    while (take().text != text) {
    }
  }

  [[noreturn]] void fail(std::string_view expected) const {
    if (is_at(token_kind::end)) refuse(joined({"the text ends where ", expected, " should come"}));
    refuse(joined({"it has `", next_.text.substr(0, 60), "` where ", expected, " should come"}));
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    const std::string_view before = text_.substr(0, offset());
    const auto line = std::count(before.begin(), before.end(), '\n') + 1;
    throw error(failure::misuse,
                without_controls(
                    joined({"the PTX is malformed or cut short at line ", std::to_string(line),
                            ": ", problem, ". Pass the whole text, as its compiler wrote it."})));
  }

 private:
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }

  static bool is_in_name(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
  }

  [[nodiscard]] char at(std::size_t place) const {
    return place < text_.size() ? text_[place] : '\0';
  }

  void advance() {
    taken_end_ = at_;
    next_ = {};
    skip_space();
    const std::size_t start = at_;
    const token_kind kind = scan();
    next_ = {kind, text_.substr(start, at_ - start)};
  }

  void skip_space() {
    for (;;) {
      const char c = at(at_);
      if (c == ' ' || (c >= '\t' && c <= '\r')) {
        ++at_;
      } else if (c == '/' && at(at_ + 1) == '/') {
        at_ = (std::min)(text_.find('\n', at_), text_.size());
      } else if (c == '/' && at(at_ + 1) == '*') {
        const std::size_t end = text_.find("*/", at_ + 2);
        if (end == std::string_view::npos) refuse("a comment does not end");
        at_ = end + 2;
      } else {
        return;
      }
    }
  }

  token_kind scan() {
    // The driver too stops at a null character, which NVRTC counts as part of its text.
    const char first = at(at_);
    if (first == '\0') return token_kind::end;
    if (first < ' ' || first > '~') refuse("it has a byte that is not ASCII text");
    ++at_;
    if (first == '"') return scan_string();
    if (is_digit(first)) return scan_number();
    const bool is_dotted = first == '.' && is_in_name(at(at_));
    if (!is_dotted && !is_in_name(first) && (first != '%' || !is_in_name(at(at_)))) {
      return token_kind::punctuation;
    }
    for (;; at_ += 2) {
      while (is_in_name(at(at_))) ++at_;
      if (!is_dotted || at(at_) != ':' || at(at_ + 1) != ':') break;
    }
    return is_dotted ? token_kind::dotted : token_kind::name;
  }

  token_kind scan_number() {
    bool is_decimal = true;
    for (char c = at(at_); is_in_name(c) || c == '.'; c = at(++at_)) {
      if (is_decimal && (c | 0x20) == 'e' && (at(at_ + 1) == '-' || at(at_ + 1) == '+')) ++at_;
      is_decimal = is_decimal && (is_digit(c) || c == '.');
    }
    return token_kind::number;
  }

  token_kind scan_string() {
    for (; at(at_) != '"'; ++at_) {
      if (at(at_) == '\\' && at(at_ + 1) != '\0') ++at_;
      if (at(at_) == '\0' || at(at_) == '\n') refuse("a string does not end");
    }
    ++at_;
    return token_kind::string;
  }

  std::string_view text_;
  std::size_t at_;  ///< The end of the next token.
  std::size_t taken_end_{};
  token next_;
};

/// Takes the operands of a .loc directive.
inline void skip_location(tokenizer& tokens) {
  for (int i = 0; i < 3; ++i) tokens.expect_integer();
  while (tokens.take_if(",")) {
    if (tokens.take().text == "function_name") tokens.take();
    while (tokens.is_at(token_kind::number) || tokens.is_at("+")) tokens.take();
  }
}

}  // namespace chunked::detail::ptx
