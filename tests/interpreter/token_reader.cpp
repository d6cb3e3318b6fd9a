#include <interpreter/token_reader.hpp>

#include <cstdlib>

namespace test::interpreter {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

/// The `x` of 0x1F or the `f` of 0f3F800000 in lower case, or else a blank.
char base_letter(std::string_view number) {
  if (number.size() < 3 || number[0] != '0') return ' ';
  const char letter = static_cast<char>(number[1] | 0x20);
  return std::string_view("xbfd").find(letter) == std::string_view::npos ? ' ' : letter;
}

bool continues_number(std::string_view before, char c) {
  const bool in_exponent = base_letter(before) == ' ' && (before.back() | 0x20) == 'e';
  return c == '.' || (in_exponent && (c == '-' || c == '+'));
}

}  // namespace

bool token_reader::at_number() const { return !token_.empty() && is_digit(token_[0]); }

bool token_reader::at_name() const {
  return !token_.empty() && !at_number() && (is_name_character(token_[0]) || token_[0] == '%');
}

std::string_view token_reader::next() {
  if (token_.empty()) refuse("the text ends too soon");
  const std::string_view taken = token_;
  advance();
  return taken;
}

bool token_reader::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void token_reader::expect(std::string_view token) {
  if (!accept(token)) refuse("expected `" + std::string(token) + "`");
}

std::string_view token_reader::name() {
  if (!at_name()) refuse("expected a name");
  return next();
}

word token_reader::integer() { return literal({}); }

word token_reader::literal(data_type type) {
  bool is_negative = false;
  while (token_ == "-" || token_ == "+") is_negative = is_negative != (next() == "-");
  if (!at_number()) refuse("expected a number");
  std::string_view text = next();
  const char letter = base_letter(text);
  double real = 0;
  if (letter == 'f' || letter == 'd') {
    const word bits = digits(text.substr(2), 16);
    const unsigned width = letter == 'f' ? 32 : 64;
    if (!type.is_float() || type.bits == width) return bits ^ as_word(is_negative) << (width - 1);
    real = letter == 'f' ? static_cast<double>(to_float<float>(bits)) : to_float<double>(bits);
  } else if (letter == ' ' && text.find_first_of(".eE") != std::string_view::npos) {
    real = std::strtod(std::string(text).c_str(), nullptr);
  } else {
    const word value = integer_value(text);
    return is_negative ? 0 - value : value;
  }
  if (is_negative) real = -real;
  return type.bits == 32 ? bits_of(static_cast<float>(real)) : bits_of(real);
}

word token_reader::offset() {
  word sum = 0;
  while (token_ == "+" || token_ == "-") sum += integer();
  return sum;
}

void token_reader::skip_line() {
  const unsigned skipped = line_;
  while (!token_.empty() && line_ == skipped) advance();
}

void token_reader::skip_past(std::string_view token) {
  while (!accept(token)) next();
}

void token_reader::refuse(const std::string& problem) const {
  fail("line " + std::to_string(line_) + " of the PTX, before `" + std::string(token_) +
       "`: " + problem);
}

void token_reader::advance() {
  skip_blanks();
  token_ = text_.substr(position_, token_end() - position_);
  position_ += token_.size();
}

void token_reader::skip_blanks() {
  while (position_ < text_.size()) {
    const std::string_view start = text_.substr(position_, 2);
    std::size_t end = position_ + 1;
    if (start == "//") {
      end = text_.find('\n', position_);
    } else if (start == "/*") {
      end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) refuse("a comment has no end");
      end += 2;
    } else if (start[0] > ' ') {
      return;
    }
    for (; position_ < end && position_ < text_.size(); ++position_) {
      if (text_[position_] == '\n') ++line_;
    }
  }
}

std::size_t token_reader::token_end() const {
  if (position_ == text_.size()) return position_;
  const char first = text_[position_];
  std::size_t end = position_ + 1;
  if (first == '"') {
    while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2U : 1U;
    return end + 1;
  }
  if (!is_name_character(first) && first != '.' && first != '%') return end;
  for (; end < text_.size(); ++end) {
    if (is_name_character(text_[end])) continue;
    if (first == '.' && text_.substr(end, 2) == "::") {
      ++end;
    } else if (!is_digit(first) ||
               !continues_number(text_.substr(position_, end - position_), text_[end])) {
      break;
    }
  }
  return end;
}

word token_reader::integer_value(std::string_view text) const {
  if (text.back() == 'U') text.remove_suffix(1);
  return base_letter(text) == 'b' ? digits(text.substr(2), 2) : digits(text, 0);
}

word token_reader::digits(std::string_view text, int base) const {
  const std::string terminated(text);
  char* end = nullptr;
  const word value = std::strtoull(terminated.c_str(), &end, base);
  if (*end != '\0') refuse("`" + terminated + "` is no number");
  return value;
}

}  // namespace test::interpreter
