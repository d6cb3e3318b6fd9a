// Arithmetic in single and double precision. Nothing is fused, and the host's library stands in for
// the approximate functions.
#include <interpreter/float_modes.hpp>
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

namespace test::interpreter {
namespace {

template <class Float>
struct float_form {
  std::string_view pattern;
  std::size_t operands;
  Float (*apply)(Float a, Float b, Float c);
};

/// A NaN loses to a number, and -0 is less than +0.
template <class Float>
Float minimum(Float a, Float b) {
  if (a == b) return std::signbit(a) ? a : b;
  return a < b || std::isnan(b) ? a : b;
}

template <class F>
constexpr float_form<F> float_forms[] = {
    {"add", 3, [](F a, F b, F) { return a + b; }},
    {"sub", 3, [](F a, F b, F) { return a - b; }},
    {"mul", 3, [](F a, F b, F) { return a * b; }},
    {"div", 3, [](F a, F b, F) { return a / b; }},
    {"fma", 4, [](F a, F b, F c) { return std::fma(a, b, c); }},
    {"mad", 4, [](F a, F b, F c) { return std::fma(a, b, c); }},
    {"neg", 2, [](F a, F, F) { return -a; }},
    {"abs", 2, [](F a, F, F) { return std::abs(a); }},
    {"copysign", 3, [](F a, F b, F) { return std::copysign(b, a); }},
    {"min.NaN", 3, [](F a, F b, F) { return std::isunordered(a, b) ? a + b : minimum(a, b); }},
    {"max.NaN", 3, [](F a, F b, F) { return std::isunordered(a, b) ? a + b : -minimum(-a, -b); }},
    {"min", 3, [](F a, F b, F) { return minimum(a, b); }},
    {"max", 3, [](F a, F b, F) { return -minimum(-a, -b); }},
    {"rcp", 2, [](F a, F, F) { return 1 / a; }},
    {"sqrt", 2, [](F a, F, F) { return std::sqrt(a); }},
    {"rsqrt", 2, [](F a, F, F) { return 1 / std::sqrt(a); }},
    {"sin", 2, [](F a, F, F) { return std::sin(a); }},
    {"cos", 2, [](F a, F, F) { return std::cos(a); }},
    {"tanh", 2, [](F a, F, F) { return std::tanh(a); }},
    {"lg2", 2, [](F a, F, F) { return std::log2(a); }},
    {"ex2", 2, [](F a, F, F) { return std::exp2(a); }},
};

/// `mode` is the index of the form. A call through its pointer cannot leave the rounding's scope.
template <class Float>
void compute_float(step now) {
  const instruction& op = now.op;
  const scoped_rounding scope(op.round);
  now[0] = float_result(float_forms<Float>[op.mode].apply(float_operand<Float>(now[1], op),
                                                          float_operand<Float>(now[2], op),
                                                          float_operand<Float>(now[3], op)),
                        op);
}

template <class Float>
void test_class(step now) {
  const auto value = to_float<Float>(now[1]);
  const bool is_subnormal = std::fpclassify(value) == FP_SUBNORMAL;
  const bool answers[] = {std::isfinite(value),
                          std::isinf(value),
                          !std::isnan(value),
                          std::isnan(value),
                          std::isfinite(value) && !is_subnormal,
                          is_subnormal};
  now[0] = as_word(answers[now.op.mode]);
}

}  // namespace

handler decode_float(statement& source, instruction& decoded) {
  if (!decoded.type.is_float() || decoded.type.bits < 32) return nullptr;
  const bool is_single = decoded.type.bits == 32;
  if (source.opcode == "testp") {
    decoded.mode =
        source.take_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})
            .value_or(0);
    return is_single ? test_class<float> : test_class<double>;
  }
  std::uint8_t index = 0;
  for (const float_form<float>& form : float_forms<float>) {
    decoded.mode = index++;
    if (source.operands.size() != form.operands || !source.matches(form.pattern)) continue;
    decoded.round = static_cast<rounding>(source.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0));
    decoded.flushes = source.take("ftz");
    decoded.saturates = source.take("sat");
    source.take_one_of({"approx", "full"});
    return is_single ? compute_float<float> : compute_float<double>;
  }
  return nullptr;
}

}  // namespace test::interpreter
