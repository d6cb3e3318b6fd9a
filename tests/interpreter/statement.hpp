#pragma once

#include <interpreter/program.hpp>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace test::interpreter {

struct operand {
  std::vector<slot> slots;  ///< Several for `{a, b}` and for `p|q`.
  word offset{};            ///< Of an address.
  state_space space{};      ///< Of the variable that it names.
  bool is_predicate{};
};

/// An instruction whose operands have their slots, but which is not yet decoded. Decoding takes the
/// modifiers that it understands, so any that is left marks the instruction as unknown.
struct statement {
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  ///< Without their dots, and without the types.
  std::vector<data_type> types;
  std::vector<operand> operands;

  bool take(std::string_view modifier);
  /// Takes the first of the choices that is there, and returns its index.
  std::optional<std::uint8_t> take_one_of(std::initializer_list<std::string_view> choices);
  /// Whether this has the opcode and the modifiers of a pattern such as "mul.hi". Takes them if so.
  bool matches(std::string_view pattern);
  /// Gives a first operand `p` the shape of `p|q`.
  void add_missing_second_result();
};

/// Sets all of an instruction but its guard and its line. False if it is unknown.
bool decode(statement& source, instruction& decoded);

// Each of these returns the handler for a statement of its kind, and null for any other.
handler decode_integer(statement& source, instruction& decoded);
handler decode_float(statement& source, instruction& decoded);
handler decode_conversion(statement& source, instruction& decoded);
handler decode_selection(statement& source, instruction& decoded);
handler decode_memory(statement& source, instruction& decoded);
handler decode_barrier(statement& source, instruction& decoded);
handler decode_warp(statement& source, instruction& decoded);
handler decode_control(statement& source, instruction& decoded);

/// An instruction that reads a special register, such as "%tid" with ".x", into its first slot.
std::optional<instruction> decode_special_register(std::string_view name,
                                                   std::string_view component);

// The instructions that the parser decodes itself, because their operands are not only slots.

/// Goes to the function's target number `offset`.
void branch(step now);
/// Goes to target number `offset` plus its first operand, which must be less than its second.
void branch_indexed(step now);
/// Calls the address in its first operand, with call site number `offset`.
void call(step now);
void return_to_caller(step now);
/// Throws with the function's unknown instruction number `offset`.
void refuse_unknown(step now);

}  // namespace test::interpreter
