// Moves, comparisons and selections.
#include <interpreter/float_modes.hpp>
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

namespace test::interpreter {
namespace {

// A comparison is the set of outcomes for which it holds.
constexpr std::uint8_t less = 1;
constexpr std::uint8_t equal = 2;
constexpr std::uint8_t greater = 4;
constexpr std::uint8_t unordered = 8;

template <class Number>
std::uint8_t outcome_of(Number a, Number b) {
  if (a < b) return less;
  if (a == b) return equal;
  return a > b ? greater : unordered;
}

std::uint8_t compare_values(word a, word b, const instruction& op) {
  const data_type type = op.source_type;
  if (!type.is_float()) {
    const word sign = as_word(type.is_signed()) << 63;
    return outcome_of(extend(a, type) ^ sign, extend(b, type) ^ sign);
  }
  if (type.bits == 64) return outcome_of(to_float<double>(a), to_float<double>(b));
  return outcome_of(float_operand<float>(a, op), float_operand<float>(b, op));
}

/// `variant` is the operation: and, or, xor.
bool combined(step now, bool result, std::size_t operand) {
  const bool other = now.condition(operand);
  if (now.op.variant == 0) return result && other;
  return now.op.variant == 1 ? result || other : result != other;
}

void set_predicates(step now) {
  const bool holds = (compare_values(now[2], now[3], now.op) & now.op.mode) != 0;
  const bool second = combined(now, !holds, 4);
  now[0] = as_word(combined(now, holds, 4));
  now[1] = as_word(second);
}

void set_value(step now) {
  const bool holds = (compare_values(now[1], now[2], now.op) & now.op.mode) != 0;
  const word truth = now.op.type.is_float() ? bits_of(1.0F) : ~word{0};
  now[0] = combined(now, holds, 3) ? truth : 0;
}

void select_by_sign(step now) {
  now[0] = (compare_values(now[3], 0, now.op) & (equal | greater)) != 0 ? now[1] : now[2];
}

void pack(step now) {
  const unsigned bits = now.op.type.bits / now.op.count;
  word whole = 0;
  for (unsigned i = 0; i < now.op.count; ++i) whole |= (now[1 + i] & low_bits(bits)) << i * bits;
  now[0] = whole;
}

void unpack(step now) {
  const unsigned bits = now.op.type.bits / now.op.count;
  const word whole = now[now.op.count];
  for (unsigned i = 0; i < now.op.count; ++i) now[i] = whole >> i * bits;
}

handler decode_move(const statement& source, instruction& decoded) {
  if (source.operands.size() != 2 || decoded.operand_is_negated) return nullptr;
  const std::size_t results = source.operands[0].slots.size();
  const std::size_t parts = source.operands[1].slots.size();
  decoded.count = static_cast<std::uint8_t>(results * parts);
  if (results > 1) return unpack;
  if (parts > 1) return pack;
  return [](step now) { now[0] = now[1]; };
}

handler decode_comparison(statement& source, instruction& decoded) {
  if (decoded.source_type.is_float() && decoded.source_type.bits < 32) return nullptr;
  // The position of a name, plus one, is its set of outcomes.
  auto position = source.take_one_of(
      {"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (!position) position = source.take_one_of({"lo", "eq", "ls", "hi", "ne", "hs"});
  if (!position) return nullptr;
  decoded.mode = static_cast<std::uint8_t>(*position + 1);
  // With no predicate to combine, the operand is the slot that is always true.
  decoded.variant = source.take_one_of({"and", "or", "xor"}).value_or(0);
  decoded.flushes = source.take("ftz");
  if (source.opcode == "set") return decoded.type.bits == 32 ? set_value : nullptr;
  source.add_missing_second_result();
  return set_predicates;
}

}  // namespace

handler decode_selection(statement& source, instruction& decoded) {
  if (source.opcode == "mov") return decode_move(source, decoded);
  if (source.opcode == "setp" || source.opcode == "set") return decode_comparison(source, decoded);
  if (source.opcode == "selp") return [](step now) { now[0] = now.condition(3) ? now[1] : now[2]; };
  if (source.opcode != "slct") return nullptr;
  decoded.flushes = source.take("ftz");
  return select_by_sign;
}

}  // namespace test::interpreter
