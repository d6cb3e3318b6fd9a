#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <cstddef>
#include <utility>
#include <vector>

// Rounding. PTX leaves ptxas free to fuse a product into a sum, which then rounds once and not
// twice. That changes the result's last bit, so the rewritten kernel must be fused exactly as the
// original was. NVIDIA does not document the rules. Those here and in the headers below were found
// in the machine code of ptxas 12.4 and 13.0, for sm_75, sm_90 and sm_120.
//
// - ptxas fuses a product if neither it nor the sum names a rounding mode, and all its uses are
//   sums. A product that a suspension saves has another use, so no pass may save a fused one.
// - Of two products in one sum it fuses the one that has a single use, or else the first.
// - It fuses a product of two registers only within one of its own basic blocks. A call ends such a
//   block, and a barrier does not. So no pass may split or join blocks between a product and its
//   sum.
//
// The other rules stand beside the code that keeps them:
//
//   constant_factors.hpp          Products that are fused from block to block.
//   unrolling.hpp                 Which loops ptxas unrolls, and what it fuses between the copies.
//   last_iterations.hpp           What it fuses only in a loop's last iteration.
//   loop_rounding.hpp             Whether copies of a loop's blocks change what is fused.
//   obstacles.hpp                 Loops that it reshapes in ways that cannot be foreseen.
//   ../passes/keep_rounding.hpp   Inlined calls, and options that forbid fusing.
//   ../passes/run_in_batches.hpp  Products that it may move out of a loop.
//
// The interpreter of the tests cannot see any of this. After a change to a pass, or with a new
// toolkit, run the test program generated_gpu on a GPU. Its seeds 305 and 5000 differ with CUDA
// 13.0, whose ptxas miscompiles their plain launch.
namespace chunked::detail::ptx {

inline bool is_unrounded_real(const instruction& one) {
  return is_among(one.type(), "f32 f64 f16 f16x2 bf16 bf16x2 f32x2") &&
         !has_any(one, ".rn .rz .rm .rp");
}

/// An approximate quotient ends in a multiplication too.
inline bool is_fusable_product(const instruction& one) {
  const std::string_view base = one.base();
  const bool ends_in_product =
      base == "mul" || base == "div" || (base == "rcp" && !one.has(".ftz"));
  return ends_in_product && is_unrounded_real(one);
}

inline bool is_fusable_sum(const instruction& one) {
  return (one.base() == "add" || one.base() == "sub") && is_unrounded_real(one);
}

/// For a mul, add or sub.
inline void forbid_fusing(instruction& one) { one.opcode.insert(3, ".rn"); }

/// Finds the products that may be fused in code that ptxas takes for one block. It does not know
/// the uses after that code, so it may find too many.
class fused_products {
 public:
  /// Positions count the instructions that have been added.
  struct product {
    std::size_t position{};
    std::size_t last_sum{};  ///< 0 if it is not fused.
    bool has_other_use{};
    std::size_t sums{};
  };

  /// The positions of a sum of two products, and of the one that is fused into it.
  using choice = std::pair<std::size_t, std::size_t>;

  explicit fused_products(const body& code) : held_(code.registers.size(), none) {}

  void clear() {
    first_ = static_cast<id>(products_.size());
    position_ = 0;
    rivalries_.clear();
  }

  /// Returns the position after the block.
  /// @param is_apart The block is one that ptxas keeps apart, so none of its sums is fused.
  std::size_t add(const block& next, bool is_apart = false) {
    for (const instruction& one : next.code) {
      add(one, is_apart);
      ++position_;
    }
    return position_;
  }

  /// It takes a position even if it is null.
  void add_if_any(const instruction* one) {
    if (one != nullptr) add(*one, false);
    ++position_;
  }

  void read_elsewhere(id reg) {
    if (const id held = held_by(reg, position_); held != none) products_[held].has_other_use = true;
  }

  [[nodiscard]] std::vector<product> all() const {
    std::vector<product> fused;
    for (std::size_t i = first_; i < products_.size(); ++i) {
      if (products_[i].last_sum != 0 && !products_[i].has_other_use) fused.push_back(products_[i]);
    }
    return fused;
  }

  /// ptxas takes the product that has no other sum, or else the first. They ascend.
  [[nodiscard]] std::vector<choice> choices() const {
    std::vector<choice> made;
    for (const rivalry& one : rivalries_) {
      const product& first = products_[one.first];
      const product& second = products_[one.second];
      if (first.has_other_use || second.has_other_use) continue;
      made.emplace_back(one.sum, (second.sums == 1 && first.sums != 1 ? second : first).position);
    }
    return made;
  }

  /// The product from before a position that a register holds after the code so far, or `none`.
  [[nodiscard]] id held_by(id reg, std::size_t before) const {
    const id held = held_[reg];
    return held != none && held >= first_ && products_[held].position < before ? held : none;
  }
  [[nodiscard]] bool has_only_sums(id held) const { return !products_[held].has_other_use; }

  /// Whether a product before this position is fused into a sum at or after it.
  [[nodiscard]] bool is_open_at(std::size_t position) const {
    bool is_open = false;
    for (const product& one : all()) {
      is_open = is_open || (one.position < position && position <= one.last_sum);
    }
    return is_open;
  }

 private:
  struct rivalry {
    std::size_t sum;
    id first;
    id second;
  };

  void add(const instruction& one, bool is_apart) {
    const bool passes_on =
        is_among(one.base(), "mov neg") || is_among(one.opcode, "cvt.f32.f32 cvt.f64.f64");
    id result = none;
    id summed = none;
    regs_.clear();
    add_uses(one, regs_);
    for (const id reg : regs_) {
      if (held_[reg] == none || held_[reg] < first_) continue;
      product& used = products_[held_[reg]];
      if (passes_on) {
        result = held_[reg];
      } else if (is_fusable_sum(one) && !is_apart) {
        used.last_sum = position_;
        ++used.sums;
        if (summed != none) rivalries_.push_back({position_, summed, held_[reg]});
        summed = held_[reg];
      } else {
        used.has_other_use = true;
      }
    }
    if (is_fusable_product(one)) {
      result = static_cast<id>(products_.size());
      products_.push_back({position_});
    }
    regs_.clear();
    add_results(one, regs_);
    for (const id reg : regs_) held_[reg] = result;
  }

  id_list held_;  ///< The product in each register.
  std::vector<product> products_;
  std::vector<rivalry> rivalries_;
  id first_{};  ///< Earlier products belong to other code.
  std::size_t position_{};
  id_list regs_;
};

}  // namespace chunked::detail::ptx
