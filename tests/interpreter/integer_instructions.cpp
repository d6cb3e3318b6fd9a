// Arithmetic on integers, and operations on bits.
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

#include <algorithm>

namespace test::interpreter {
namespace {

__extension__ using double_word = unsigned __int128;

std::int64_t as_signed(word value) { return static_cast<std::int64_t>(value); }
word unsigned_operand(step s, std::size_t operand) { return s[operand] & low_bits(s.op.type.bits); }
word smaller(word a, word b, data_type type) { return is_less(a, b, type) ? a : b; }
word larger(word a, word b, data_type type) { return is_less(a, b, type) ? b : a; }

word saturated(word value) {
  return static_cast<word>(std::clamp<std::int64_t>(as_signed(value), INT32_MIN, INT32_MAX));
}

word high_product(step s) {
  const word a = s.typed(1);
  const word b = s.typed(2);
  if (s.op.type.bits < 64) return a * b >> s.op.type.bits;
  const auto high = static_cast<word>(double_word{a} * b >> 64);
  if (!s.op.type.is_signed()) return high;
  return high - (as_signed(a) < 0 ? b : 0) - (as_signed(b) < 0 ? a : 0);
}

word product_of_24_bits(step s) {
  const data_type narrow{s.op.type.kind, 24};
  return extend(s[1], narrow) * extend(s[2], narrow);
}

// In the operations with a carry, `mode` says whether they read it, and `variant` whether they set
// it.

void add_with_carry(step s, word a, word b) {
  const word mask = low_bits(s.op.type.bits);
  const double_word sum =
      double_word{a & mask} + (b & mask) + as_word(s.op.mode != 0 && s.self.carry);
  if (s.op.variant != 0) s.self.carry = sum > mask;
  s[0] = static_cast<word>(sum);
}

void subtract_with_borrow(step s) {
  const word a = unsigned_operand(s, 1);
  const double_word b =
      double_word{unsigned_operand(s, 2)} + as_word(s.op.mode != 0 && s.self.carry);
  if (s.op.variant != 0) s.self.carry = b > a;
  s[0] = a - static_cast<word>(b);
}

/// The quotient by zero is not specified.
word quotient(step s) {
  const word a = s.typed(1);
  const word b = s.typed(2);
  if (b == 0) return ~word{0};
  if (!s.op.type.is_signed()) return a / b;
  return as_signed(b) == -1 ? 0 - a : static_cast<word>(as_signed(a) / as_signed(b));
}

void shift_right(step s) {
  const unsigned distance = s.u32(2);
  if (s.op.type.is_signed()) {
    s[0] = static_cast<word>(as_signed(s.typed(1)) >> std::min(distance, 63U));
  } else {
    s[0] = distance < 64 ? s.typed(1) >> distance : 0;
  }
}

word joined_operands(step s) { return word{s.u32(2)} << 32 | s.u32(1); }
unsigned clamped(step s, std::size_t operand) { return std::min(s.u32(operand), 32U); }
unsigned wrapped(step s, std::size_t operand) { return s.u32(operand) % 32; }

void permute_bytes(step s) {
  const word bytes = joined_operands(s);
  word result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned selector = s.u32(3) >> 4 * i;
    const word byte = bytes >> 8 * (selector & 7) & 0xFF;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  s[0] = result;
}

void extract_field(step s) {
  const unsigned position = s.u32(2) & 0xFF;
  const unsigned length = s.u32(3) & 0xFF;
  const word value = s.typed(1);
  const bool is_negative = s.op.type.is_signed() && length != 0 &&
                           (value >> std::min(position + length - 1, 63U) & 1) != 0;
  const word mask = position < 64 ? low_bits(std::min(length, 64 - position)) : 0;
  s[0] = (value >> position % 64 & mask) | (is_negative ? ~mask : 0);
}

void insert_field(step s) {
  const unsigned position = s.u32(3) & 0xFF;
  const word mask = position < 64 ? low_bits(s.u32(4) & 0xFF) << position : 0;
  s[0] = (s[2] & ~mask) | (s[1] << position % 64 & mask);
}

void look_up_logic(step s) {
  word result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const auto input = [&](std::size_t operand, unsigned bit) {
      return (row & bit) != 0 ? s[operand] : ~s[operand];
    };
    if ((s[4] >> row & 1) != 0) result |= input(1, 4) & input(2, 2) & input(3, 1);
  }
  s[0] = result;
}

word significant_bits(word value) {
  return value == 0 ? 0 : static_cast<word>(64 - __builtin_clzll(value));
}

/// All ones if the value has no bit but its sign.
word highest_bit(step s) {
  const word value = s.typed(1);
  return significant_bits(s.op.type.is_signed() && as_signed(value) < 0 ? ~value : value) - 1;
}

void find_shift(step s) {
  const word position = highest_bit(s);
  s[0] = position == ~word{0} ? position : s.op.type.bits - 1U - position;
}

void reverse_bits(step s) {
  word result = 0;
  for (unsigned i = 0; i < s.op.type.bits; ++i) result = result << 1 | (s[1] >> i & 1);
  s[0] = result;
}

void find_nth_bit(step s) {
  const word mask = s.u32(1);
  const auto offset = static_cast<std::int32_t>(s.u32(3));
  const word direction = offset < 0 ? ~word{0} : 1;
  word left = offset == 0 ? 1 : direction * static_cast<word>(offset);
  word position = s.u32(2);
  for (; position < 32; position += direction) {
    left -= mask >> position & 1;
    if (left == 0 || offset == 0) break;
  }
  s[0] = left == 0 ? position : ~word{0};
}

word extend_from(step s, unsigned bits) {
  return bits == 0 ? 0 : extend(s[1], {s.op.type.kind, static_cast<std::uint8_t>(bits)});
}

void dot_product_of_bytes(step s) {
  word sum = s[3];
  for (unsigned shift = 0; shift < 32; shift += 8) {
    sum += extend(s[1] >> shift, {s.op.type.kind, 8}) *
           extend(s[2] >> shift, {s.op.source_type.kind, 8});
  }
  s[0] = sum;
}

/// Multiplies the halves of one operand by the two lowest of `bytes`.
word dot_product_of_halves(step s, word bytes) {
  const data_type half{s.op.type.kind, 16};
  const data_type byte{s.op.source_type.kind, 8};
  return s[3] + extend(s[1], half) * extend(bytes, byte) +
         extend(s[1] >> 16, half) * extend(bytes >> 8, byte);
}

struct integer_form {
  std::string_view pattern;
  std::size_t operands;
  handler run;
};

// Of two patterns that can match one statement, the longer comes first.
constexpr integer_form integer_forms[] = {
    {"add.sat", 3, [](step s) { s[0] = saturated(s.typed(1) + s.typed(2)); }},
    {"add", 3, [](step s) { s[0] = s[1] + s[2]; }},
    {"sub.sat", 3, [](step s) { s[0] = saturated(s.typed(1) - s.typed(2)); }},
    {"sub", 3, [](step s) { s[0] = s[1] - s[2]; }},
    {"mul.lo", 3, [](step s) { s[0] = s[1] * s[2]; }},
    {"mul.hi", 3, [](step s) { s[0] = high_product(s); }},
    {"mul.wide", 3, [](step s) { s[0] = s.typed(1) * s.typed(2); }},
    {"mad.lo", 4, [](step s) { s[0] = s[1] * s[2] + s[3]; }},
    {"mad.hi", 4, [](step s) { s[0] = high_product(s) + s[3]; }},
    {"mad.wide", 4, [](step s) { s[0] = s.typed(1) * s.typed(2) + s[3]; }},
    {"mul24.lo", 3, [](step s) { s[0] = product_of_24_bits(s); }},
    {"mul24.hi", 3, [](step s) { s[0] = product_of_24_bits(s) >> 16; }},
    {"mad24.lo", 4, [](step s) { s[0] = product_of_24_bits(s) + s[3]; }},
    {"mad24.hi", 4, [](step s) { s[0] = (product_of_24_bits(s) >> 16) + s[3]; }},
    {"div", 3, [](step s) { s[0] = quotient(s); }},
    {"rem", 3, [](step s) { s[0] = s[1] - quotient(s) * s[2]; }},
    {"neg", 2, [](step s) { s[0] = 0 - s[1]; }},
    {"abs", 2, [](step s) { s[0] = as_signed(s.typed(1)) < 0 ? 0 - s[1] : s[1]; }},
    {"min", 3, [](step s) { s[0] = smaller(s.typed(1), s.typed(2), s.op.type); }},
    {"max", 3, [](step s) { s[0] = larger(s.typed(1), s.typed(2), s.op.type); }},
    {"sad", 4,
     [](step s) {
       s[0] = s[3] + larger(s.typed(1), s.typed(2), s.op.type) -
              smaller(s.typed(1), s.typed(2), s.op.type);
     }},
    {"dp2a.lo", 4, [](step s) { s[0] = dot_product_of_halves(s, s[2]); }},
    {"dp2a.hi", 4, [](step s) { s[0] = dot_product_of_halves(s, s[2] >> 16); }},
    {"dp4a", 4, dot_product_of_bytes},
    {"and", 3, [](step s) { s[0] = s[1] & s[2]; }},
    {"or", 3, [](step s) { s[0] = s[1] | s[2]; }},
    {"xor", 3, [](step s) { s[0] = s[1] ^ s[2]; }},
    {"not", 2, [](step s) { s[0] = ~s[1]; }},
    {"cnot", 2, [](step s) { s[0] = as_word(s.typed(1) == 0); }},
    {"lop3", 5, look_up_logic},
    {"shl", 3, [](step s) { s[0] = s.u32(2) < 64 ? s[1] << s.u32(2) : 0; }},
    {"shr", 3, shift_right},
    {"shf.l.wrap", 4, [](step s) { s[0] = joined_operands(s) << wrapped(s, 3) >> 32; }},
    {"shf.l.clamp", 4, [](step s) { s[0] = joined_operands(s) << clamped(s, 3) >> 32; }},
    {"shf.r.wrap", 4, [](step s) { s[0] = joined_operands(s) >> wrapped(s, 3); }},
    {"shf.r.clamp", 4, [](step s) { s[0] = joined_operands(s) >> clamped(s, 3); }},
    {"prmt", 4, permute_bytes},
    {"bfe", 4, extract_field},
    {"bfi", 5, insert_field},
    {"bmsk.wrap", 3, [](step s) { s[0] = low_bits(wrapped(s, 2)) << wrapped(s, 1); }},
    {"bmsk.clamp", 3, [](step s) { s[0] = low_bits(clamped(s, 2)) << clamped(s, 1); }},
    {"szext.wrap", 3, [](step s) { s[0] = extend_from(s, wrapped(s, 2)); }},
    {"szext.clamp", 3, [](step s) { s[0] = extend_from(s, clamped(s, 2)); }},
    {"popc", 2, [](step s) { s[0] = static_cast<word>(__builtin_popcountll(s.typed(1))); }},
    {"clz", 2, [](step s) { s[0] = s.op.type.bits - significant_bits(s.typed(1)); }},
    {"bfind.shiftamt", 2, find_shift},
    {"bfind", 2, [](step s) { s[0] = highest_bit(s); }},
    {"brev", 2, reverse_bits},
    {"fns", 4, find_nth_bit},
};

handler decode_carry(statement& source, instruction& decoded) {
  const std::string_view opcode = source.opcode;
  const bool reads = opcode == "addc" || opcode == "subc" || opcode == "madc";
  const bool sets = source.take("cc");
  if (!reads && !sets) return nullptr;
  decoded.mode = reads ? 1 : 0;
  decoded.variant = sets ? 1 : 0;
  if (opcode.substr(0, 3) == "add") return [](step s) { add_with_carry(s, s[1], s[2]); };
  if (opcode.substr(0, 3) == "sub") return subtract_with_borrow;
  if (source.take("hi")) return [](step s) { add_with_carry(s, high_product(s), s[3]); };
  source.take("lo");
  return [](step s) { add_with_carry(s, s[1] * s[2], s[3]); };
}

}  // namespace

handler decode_integer(statement& source, instruction& decoded) {
  // No handler here negates an operand.
  if (source.types.empty() || decoded.type.is_float() || decoded.operand_is_negated) return nullptr;
  if (const handler with_carry = decode_carry(source, decoded)) return with_carry;
  for (const integer_form& form : integer_forms) {
    if (source.operands.size() == form.operands && source.matches(form.pattern)) return form.run;
  }
  return nullptr;
}

}  // namespace test::interpreter
