#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace chunked::detail::ptx {

/// ptxas fuses a product into sums in any block if one factor is a number, or lies at a fixed place
/// among the parameters or constants. This tells such products.
class constant_factors {
 public:
  explicit constant_factors(const definitions& written) : written_(&written) {}

  /// The operand that is such a factor, or 0 if the instruction is no such product.
  [[nodiscard]] std::size_t find_in(const instruction& one) const {
    if (!is_fusable_product(one) || one.guard != none || one.operands.size() != 3 ||
        one.has(".sat") || one.reg(0) == none) {
      return 0;
    }
    if (one.base() == "mul") {
      if (kind_of(one.operands[2], 0) != kind::variable) return 2;
      return kind_of(one.operands[1], 0) != kind::variable ? 1 : 0;
    }
    // ptxas makes a quotient the dividend times a reciprocal. It adds more code around that, unless
    // the divisor is a number or the division is both .approx and .ftz.
    if (kind_of(one.operands[2], 0) == kind::number) return 2;
    const bool is_plain = one.has(".approx") && one.has(".ftz");
    return is_plain && kind_of(one.operands[1], 0) != kind::variable ? 1 : 0;
  }

  /// The instruction that makes a register of a constant factor.
  [[nodiscard]] const instruction* source_of(id reg) const {
    const std::vector<location>& writes = written_->of(reg);
    return writes.size() == 1 && written_->at(writes[0]).guard == none ? &written_->at(writes[0])
                                                                       : nullptr;
  }

 private:
  /// Each is less known than the one before.
  enum class kind { number, in_memory, variable };

  // NOLINTNEXTLINE(misc-no-recursion): at most five deep
  [[nodiscard]] kind kind_of(const operand& terms, int depth) const {
    kind most = kind::number;
    for (const term& part : terms) {
      if (part.kind == term_kind::special) return kind::variable;
      if (part.kind != term_kind::reg) continue;
      const instruction* const source = source_of(part.index);
      if (source == nullptr || depth == 5) return kind::variable;
      most = (std::max)(most, kind_of_result(*source, depth + 1));
    }
    return most;
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most five deep
  [[nodiscard]] kind kind_of_result(const instruction& one, int depth) const {
    const bool is_load = one.base() == "ld";
    if (!is_load && (one.does != effect::compute || one.base() == "activemask"))
      return kind::variable;
    kind most = kind::number;
    for (std::size_t i = 1; i < one.operands.size(); ++i) {
      most = (std::max)(most, kind_of(one.operands[i], depth));
    }
    if (!is_load)
      return most == kind::number || is_among(one.base(), "mov neg abs") ? most : kind::variable;
    // A call's result is read by its name, and a kernel's parameter by its name or a register.
    const bool is_parameter =
        one.does == effect::constant_read ||
        (one.has(".param") && one.operands.size() == 2 && one.operands[1].size() > 1 &&
         one.operands[1][1].kind == term_kind::reg);
    return most == kind::number && (is_parameter || one.has(".const")) ? kind::in_memory
                                                                       : kind::variable;
  }

  const definitions* written_;
};

}  // namespace chunked::detail::ptx
