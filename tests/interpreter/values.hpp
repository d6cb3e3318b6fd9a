#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace test::interpreter {

/// The contents of a register of any type. The bits above the type's width mean nothing.
using word = std::uint64_t;

enum class type_kind : std::uint8_t { bits, unsigned_integer, signed_integer, floating, bfloat };

/// A predicate has one bit.
struct data_type {
  type_kind kind{};
  std::uint8_t bits = 64;

  [[nodiscard]] bool is_signed() const { return kind == type_kind::signed_integer; }
  [[nodiscard]] bool is_float() const { return kind >= type_kind::floating; }
  [[nodiscard]] unsigned bytes() const { return (bits + 7U) / 8; }
};

enum class state_space : std::uint8_t { generic, global, constant, shared, local, parameter };

// These take a name without its dot.
std::optional<data_type> type_named(std::string_view name);
std::optional<state_space> space_named(std::string_view name);

std::string to_hex(word value);

/// Throws an interpreter_error.
[[noreturn]] void fail(const std::string& message);

constexpr word low_bits(word count) { return count >= 64 ? ~word{0} : (word{1} << count) - 1; }

constexpr word round_up(word value, word multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr word as_word(bool condition) { return condition ? 1 : 0; }

/// Widens a value to 64 bits, with its sign if its type has one.
inline word extend(word value, data_type type) {
  const unsigned unused = 64U - type.bits;
  if (!type.is_signed()) return value << unused >> unused;
  return static_cast<word>(static_cast<std::int64_t>(value << unused) >> unused);
}

/// Compares two values that have been extended.
inline bool is_less(word a, word b, data_type type) {
  return type.is_signed() ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
}

template <class Float>
Float to_float(word bits) {
  Float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class Float>
word bits_of(Float value) {
  word bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

}  // namespace test::interpreter
