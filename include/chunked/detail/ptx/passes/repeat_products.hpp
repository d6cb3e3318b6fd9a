#pragma once

#include <chunked/detail/ptx/analyses/constant_factors.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A product with a constant factor is fused into its sums however far away they are, but not once a
// suspension saves it or its factor. This repeats such a product at each sum, so that the other
// factor is saved in its place.
//
//   before:  t = x * 0.7; poll; y = t + z;      after:  u = x; poll; y = u * 0.7 + z;
namespace chunked::detail::ptx {

template <class Lazy = void>
class product_repeater {
 public:
  /// @param keeps_branches Resuming threads pass branches and joins, so any block may be a station,
  /// at which each live register gets another value.
  product_repeater(body& code, bool keeps_branches)
      : code_(&code),
        keeps_branches_(keeps_branches),
        graph_(code),
        written_(code, graph_),
        factors_(written_),
        live_(code, graph_),
        is_saved_(code.registers.size(), 0),
        feeding_(code.blocks.size()),
        seen_by_(code.blocks.size(), none),
        passed_by_(code.blocks.size(), none) {}

  product_repeater(const product_repeater&) = delete;
  product_repeater& operator=(const product_repeater&) = delete;
  ~product_repeater() = default;

  void run() {
    for (const id at : graph_.order()) {
      if (!code_->blocks[at].point.exists()) continue;
      for (const id reg : live_.at_start_of(at)) is_saved_[reg] = 1;
    }
    for (const id at : graph_.order()) {
      for (id index = 0; index < code_->blocks[at].code.size(); ++index) examine({at, index});
    }
    for (id i = 0; i < candidates_.size(); ++i) {
      if (candidates_[i].is_affected && wins_its_sums(i)) repeat(candidates_[i]);
    }
    apply();
  }

 private:
  /// A register that holds the product from some instruction on.
  struct holder {
    location since;
    id reg;
    bool is_negated;
  };

  /// A product that only sums use, all within its reach.
  struct candidate {
    location place;
    std::size_t constant;  ///< The operand, or 0.
    bool is_affected;      ///< A suspension would keep it from being fused.
    std::vector<holder> sums;
  };

  /// Instructions to put before one, in which a register may then be replaced.
  struct insertion {
    location place;
    std::vector<instruction> code;
    id old_reg = none;
    id new_reg = none;
  };

  void examine(location place) {
    const instruction& product = written_.at(place);
    if (!is_fusable_product(product) || product.guard != none || product.reg(0) == none) return;
    const std::size_t constant = factors_.find_in(product);
    product_ = &product;
    may_leave_block_ = constant != 0;
    sums_.clear();
    holders_ = {{place, product.reg(0), false}};
    is_fused_ = true;
    crosses_point_ = leaves_block_ = false;
    for (std::size_t i = 0; is_fused_ && i < holders_.size(); ++i) follow(holders_[i]);
    if (!is_fused_ || sums_.empty()) return;
    const bool is_affected =
        crosses_point_ ||
        (leaves_block_ && (keeps_branches_ || is_saved(product.operands[constant])));
    const id loop = code_->blocks[place.block].unrolled_loop;
    for (const holder& sum : sums_) {
      if (is_affected && loop != none && code_->blocks[sum.since.block].unrolled_loop != loop) {
        allow_only(slicing::between_blocks,
                   "a product that outlasts its loop and another, and whose rounding depends on "
                   "how ptxas unrolls its own (use __fmul_rn or fmaf)");
      }
      feeding_[sum.since.block].resize(code_->blocks[sum.since.block].code.size());
      feeding_[sum.since.block][sum.since.index].push_back(static_cast<id>(candidates_.size()));
    }
    candidates_.push_back({place, constant, is_affected, sums_});
  }

  /// Of two products in one sum, ptxas fuses the one that has no other use. The loser is then
  /// computed, and fused nowhere.
  [[nodiscard]] bool wins_its_sums(id own) const {
    const std::vector<holder>& sums = candidates_[own].sums;
    // A product with one sum is repeated at that sum, where it competes as the original did.
    if (sums.size() == 1) return true;
    bool is_in_doubt = false;
    for (const holder& sum : sums) {
      for (const id rival : feeding_[sum.since.block][sum.since.index]) {
        if (rival == own) continue;
        if (candidates_[rival].sums.size() == 1) return false;
        is_in_doubt = true;
      }
    }
    if (!is_in_doubt) return true;
    allow_only(slicing::between_blocks,
               "a product that outlasts a loop and competes with another to be fused into a sum "
               "(use __fmul_rn or fmaf)");
  }

  [[nodiscard]] bool is_saved(const operand& terms) const {
    id_list work;
    for (const term& part : terms) {
      if (part.kind == term_kind::reg) work.push_back(part.index);
    }
    for (std::size_t i = 0; i < work.size(); ++i) {
      if (is_saved_[work[i]] != 0) return true;
      add_uses(*factors_.source_of(work[i]), work);
    }
    return false;
  }

  /// Visits all uses of a holder's value. Where it meets another value of its register, ptxas sees
  /// a use that is no sum.
  void follow(holder held) {
    ++walk_;
    id_list reached;
    if (scan(held, held.since.block, held.since.index + 1))
      pass_on(held.reg, held.since.block, reached);
    for (std::size_t i = 0; is_fused_ && i < reached.size(); ++i) {
      leaves_block_ = true;
      crosses_point_ = crosses_point_ || code_->blocks[reached[i]].point.exists();
      if (reached[i] == held.since.block || !may_leave_block_) is_fused_ = false;
      if (is_fused_ && scan(held, reached[i], 0)) pass_on(held.reg, reached[i], reached);
    }
    if (written_.of(held.reg).size() == 1) return;
    for (const id at : reached) {
      for (const id from : graph_.predecessors(at))
        is_fused_ = is_fused_ && passed_by_[from] == walk_;
    }
  }

  [[nodiscard]] bool is_live(id reg, id at) const {
    const id_list& live = live_.at_start_of(at);
    return std::binary_search(live.begin(), live.end(), reg);
  }

  void pass_on(id reg, id from, id_list& reached) {
    passed_by_[from] = walk_;
    for (const id target : code_->blocks[from].next) {
      if (is_live(reg, target) && std::exchange(seen_by_[target], walk_) != walk_) {
        reached.push_back(target);
      }
    }
  }

  /// Returns whether the value is still there at the block's end.
  bool scan(const holder& held, id at, id first) {
    const std::vector<instruction>& list = code_->blocks[at].code;
    bool is_stale = false;
    for (id index = first; is_fused_ && index < list.size(); ++index) {
      const instruction& one = list[index];
      // A copy that is read after the product is made anew holds an earlier iteration's.
      is_stale = is_stale || &one == product_;
      regs_.clear();
      add_uses(one, regs_);
      const auto uses = std::count(regs_.begin(), regs_.end(), held.reg);
      if (uses != 0) note_use(held, {at, index}, uses == 1);
      if (uses != 0 && is_stale) is_fused_ = false;
      regs_.clear();
      add_results(one, regs_);
      if (std::find(regs_.begin(), regs_.end(), held.reg) == regs_.end()) continue;
      is_fused_ = is_fused_ && one.guard == none;
      return false;
    }
    for (const id target : code_->blocks[at].next)
      is_fused_ = is_fused_ && !(is_stale && is_live(held.reg, target));
    return is_fused_;
  }

  void note_use(const holder& held, location place, bool is_once) {
    const instruction& one = written_.at(place);
    const bool negates = one.base() == "neg" && one.type() == product_->type();
    if ((one.base() == "mov" || negates) && one.guard == none && one.reg(0) != none &&
        one.reg(1) != none) {
      holders_.push_back({place, one.reg(0), held.is_negated != negates});
    } else if (is_once && is_fusable_sum(one) && one.type() == product_->type() &&
               one.has(".ftz") == product_->has(".ftz")) {
      sums_.push_back({place, held.reg, held.is_negated});
    } else {
      is_fused_ = false;
    }
    // Copies that go round in a cycle meet other values anyway.
    if (holders_.size() > 64) is_fused_ = false;
  }

  void repeat(const candidate& product) {
    const location place = product.place;
    const std::size_t constant = product.constant;
    const std::size_t other = 3 - constant;
    instruction model = written_.at(place);
    const origin from = std::exchange(model.from, {});
    const std::string_view type = code_->registers[model.reg(0)];
    if (const id factor = model.reg(other); factor != none) {
      const std::string_view own_type = code_->registers[factor];
      model.operands[other] = {reg_term(code_->add_register(
          own_type, {register_source::kind::factor, from.frame, from.statement}))};
      insertions_.push_back(
          {place,
           {computation(joined({"mov.b", std::to_string(8 * type_bytes(own_type))}),
                        {model.single(other), reg_term(factor)})}});
    }
    for (const holder& sum : product.sums) {
      insertion made{sum.since, {}, sum.reg, code_->add_register(type)};
      instruction copy = model;
      copy.operands[0] = {reg_term(made.new_reg)};
      remake(copy.operands[constant], made.code);
      made.code.push_back(copy);
      if (sum.is_negated) {
        const term positive = reg_term(std::exchange(made.new_reg, code_->add_register(type)));
        made.code.push_back(
            computation(joined({"neg.", model.type()}), {reg_term(made.new_reg), positive}));
      }
      insertions_.push_back(std::move(made));
    }
  }

  /// Computes a constant's registers anew.
  void remake(operand& terms, std::vector<instruction>& list) {  // NOLINT(misc-no-recursion)
    for (term& part : terms) {
      if (part.kind != term_kind::reg) continue;
      const id old = part.index;
      instruction copy = *factors_.source_of(old);
      copy.from = {};
      for (std::size_t i = 1; i < copy.operands.size(); ++i) remake(copy.operands[i], list);
      for (term& result : copy.operands[0]) {
        if (result.kind != term_kind::reg) continue;
        const id fresh = code_->add_register(code_->registers[result.index]);
        if (std::exchange(result.index, fresh) == old) part.index = fresh;
      }
      list.push_back(std::move(copy));
    }
  }

  void apply() {
    std::vector<id_list> in_block(code_->blocks.size());
    for (id i = 0; i < insertions_.size(); ++i) in_block[insertions_[i].place.block].push_back(i);
    for (const id at : graph_.order()) {
      if (in_block[at].empty()) continue;
      std::vector<instruction> old = std::exchange(code_->blocks[at].code, {});
      std::vector<id_list> before(old.size());
      for (const id i : in_block[at]) before[insertions_[i].place.index].push_back(i);
      for (std::size_t index = 0; index < old.size(); ++index) {
        for (const id i : before[index]) insert(insertions_[i], old[index], code_->blocks[at]);
        code_->blocks[at].code.push_back(std::move(old[index]));
      }
    }
  }

  static void insert(const insertion& made, instruction& user, block& into) {
    for (const instruction& one : made.code) into.code.push_back(one);
    for (std::size_t i = 1; made.old_reg != none && i < user.operands.size(); ++i) {
      if (user.reg(i) == made.old_reg) user.operands[i] = {reg_term(made.new_reg)};
    }
  }

  body* code_;
  bool keeps_branches_;
  flow_graph graph_;
  definitions written_;
  constant_factors factors_;
  liveness live_;
  id_list is_saved_;  ///< For each register.
  std::vector<candidate> candidates_;
  std::vector<std::vector<id_list>> feeding_;  ///< For each block and sum, its candidates.
  std::vector<insertion> insertions_;

  // About the product that is being examined.
  const instruction* product_{};
  std::vector<holder> holders_;
  std::vector<holder> sums_;  ///< Each with its own place, and the register that it reads.
  bool may_leave_block_{};
  bool is_fused_{};
  bool crosses_point_{};
  bool leaves_block_{};

  id walk_{};
  id_list seen_by_;    ///< For each block, the last walk that reached its start,
  id_list passed_by_;  ///< and its end.
  id_list regs_;
};

}  // namespace chunked::detail::ptx
