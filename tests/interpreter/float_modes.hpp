#pragma once

#include <interpreter/program.hpp>

#include <cfenv>
#include <cmath>
#include <limits>

// What .ftz, .sat and the rounding modifiers do.
namespace test::interpreter {

/// Only single precision is ever flushed.
template <class Float>
Float flushed(Float value, const instruction& op) {
  if (sizeof(Float) != sizeof(float) || !op.flushes) return value;
  return std::abs(value) < std::numeric_limits<Float>::min() ? std::copysign(Float{0}, value)
                                                             : value;
}

template <class Float>
Float float_operand(word bits, const instruction& op) {
  return flushed(to_float<Float>(bits), op);
}

/// Every NaN gets the same bits, so that none depends on how the host orders operands.
template <class Float>
word float_result(Float value, const instruction& op) {
  if (op.saturates) value = value > 0 ? std::fmin(value, Float{1}) : Float{0};
  return std::isnan(value) ? low_bits(8 * sizeof(Float) - 1) : bits_of(flushed(value, op));
}

/// Sets the host's rounding while it lives. The operands and the result of what is to be rounded
/// must be volatile, or the compiler may move the operation out of that time.
class scoped_rounding {
 public:
  explicit scoped_rounding(rounding mode) : changes_(mode != rounding::nearest) {
    constexpr int host_modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (changes_) std::fesetround(host_modes[static_cast<int>(mode)]);
  }
  scoped_rounding(const scoped_rounding&) = delete;
  scoped_rounding& operator=(const scoped_rounding&) = delete;
  ~scoped_rounding() {
    if (changes_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool changes_;
};

}  // namespace test::interpreter
