// cvt between integers and floating-point numbers of all widths.
#include <interpreter/float_modes.hpp>
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

#include <algorithm>

namespace test::interpreter {
namespace {

/// Holds every value of every type exactly, so that a conversion rounds once.
using exact = long double;
static_assert(std::numeric_limits<exact>::digits >= 64);

/// The layout of a floating-point number of 16 bits.
struct half_format {
  explicit half_format(data_type type)
      : fraction_bits(type.kind == type_kind::bfloat ? 7 : 10),
        least_exponent(type.kind == type_kind::bfloat ? -126 : -14),
        infinity(type.kind == type_kind::bfloat ? 0x7F80 : 0x7C00) {}

  int fraction_bits;
  int least_exponent;
  word infinity;
};

exact to_integral(exact value, rounding mode) {
  if (mode == rounding::nearest) return std::rint(value);
  if (mode == rounding::zero) return std::trunc(value);
  return mode == rounding::down ? std::floor(value) : std::ceil(value);
}

exact from_half(word bits, half_format format) {
  const word magnitude = bits & 0x7FFF;
  if (magnitude > format.infinity) return std::numeric_limits<exact>::quiet_NaN();
  const word binade = std::max<word>(magnitude >> format.fraction_bits, 1) - 1;
  const exact value =
      magnitude == format.infinity
          ? std::numeric_limits<exact>::infinity()
          : std::ldexp(static_cast<exact>(magnitude - (binade << format.fraction_bits)),
                       static_cast<int>(binade) + format.least_exponent - format.fraction_bits);
  return (bits & 0x8000) != 0 ? -value : value;
}

word to_half(exact value, half_format format, rounding mode) {
  if (std::isnan(value)) return 0x7FFF;
  const word sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return sign | format.infinity;
  const int exponent = std::max(std::ilogb(value), format.least_exponent);
  const exact units = to_integral(std::ldexp(value, format.fraction_bits - exponent), mode);
  const word magnitude =
      (static_cast<word>(exponent - format.least_exponent) << format.fraction_bits) +
      static_cast<word>(std::abs(units));
  const bool may_overflow =
      mode == rounding::nearest || mode == (sign != 0 ? rounding::down : rounding::up);
  return sign | std::min(magnitude, format.infinity - as_word(!may_overflow));
}

exact exact_source(step now) {
  const data_type type = now.op.source_type;
  if (type.is_signed()) return static_cast<std::int64_t>(extend(now[1], type));
  if (!type.is_float()) return extend(now[1], type);
  if (type.bits == 16) return from_half(now[1], half_format(type));
  if (type.bits == 32) return float_operand<float>(now[1], now.op);
  return to_float<double>(now[1]);
}

void convert_with_clamp(step now) {
  const data_type type = now.op.type;
  exact value = exact_source(now);
  if (std::isnan(value)) {
    const bool is_wide = type.bits == 64 || now.op.source_type.bits == 64;
    now[0] = is_wide ? extend(word{1} << (type.bits - 1), type) : 0;
    return;
  }
  const auto most = static_cast<exact>(low_bits(type.bits - as_word(type.is_signed())));
  value = std::clamp(to_integral(value, now.op.round), type.is_signed() ? -most - 1 : 0, most);
  now[0] =
      value < 0 ? static_cast<word>(static_cast<std::int64_t>(value)) : static_cast<word>(value);
}

template <class Float>
word narrowed(exact value, const instruction& op) {
  const scoped_rounding scope(op.round);
  const volatile exact source = value;
  const volatile auto result = static_cast<Float>(source);
  return float_result<Float>(result, op);
}

/// `mode` says whether to round to an integer first.
void convert_to_float(step now) {
  const instruction& op = now.op;
  exact value = exact_source(now);
  if (op.mode != 0) value = to_integral(value, op.round);
  if (op.type.bits == 16) {
    now[0] = to_half(value, half_format(op.type), op.round);
  } else {
    now[0] = op.type.bits == 32 ? narrowed<float>(value, op) : narrowed<double>(value, op);
  }
}

}  // namespace

handler decode_conversion(statement& source, instruction& decoded) {
  if (source.opcode != "cvt" || source.types.size() != 2) return nullptr;
  const std::uint8_t round =
      source.take_one_of({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"}).value_or(0);
  decoded.round = static_cast<rounding>(round % 4);
  decoded.mode = round / 4;
  decoded.flushes = source.take("ftz");
  const bool makes_half = decoded.type.is_float() && decoded.type.bits == 16;
  decoded.saturates = !makes_half && source.take("sat");
  if (decoded.type.is_float()) return convert_to_float;
  if (decoded.source_type.is_float() || decoded.saturates) return convert_with_clamp;
  return [](step now) { now[0] = extend(extend(now[1], now.op.source_type), now.op.type); };
}

}  // namespace test::interpreter
