#pragma once

#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/job_reads.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

// Lets a block of the launch run several of the job's in a row, so that they share the cost of
// entering. It is for a kernel with only short loops, whose threads have nothing to do with each
// other.
//
//   before:  body; exit;      after:  do { body; ++block; } while (--left != 0); exit;

namespace chunked::detail::ptx {

template <class Lazy = void>
class batch_maker {
 public:
  batch_maker(body& code, bool control_is_shared)
      : code_(&code),
        control_(text_term(control_is_shared ? shared_control_name : global_control_name)),
        load_(control_is_shared ? "ld.shared.u32" : "ld.global.u32") {}

  /// Returns the most blocks for a batch. If that is 1, it has changed nothing.
  std::uint32_t run(const std::vector<loop_facts>& facts) {
    const loop_nest nest(*code_);
    std::uint64_t cost = 1;
    for (id at = 0; at < facts.size(); ++at) {
      if (!facts[at].is_short) return 1;
      if (nest.all[at].parent == none) cost += facts[at].most_trips * facts[at].iteration_cost;
    }
    for (const id at : nest.graph.order()) {
      for (const instruction& one : code_->blocks[at].code) {
        if (is_meeting(one) || one.does == effect::fence) return 1;
        if (nest.loop_of(at) == none) cost += one.cost;
      }
    }
    const std::uint64_t most = (std::min)(batch_cost / cost, longest_batch);
    if (most < 2 || may_hoist_product(nest.graph)) return 1;
    add_loop();
    return static_cast<std::uint32_t>(most);
  }

 private:
  static constexpr std::uint64_t batch_cost = 2 * strip_cost;
  static constexpr int most_passes = 16;
  /// In blocks. The blocks that run at once lie a batch apart in the grid, so with longer batches
  /// they would share less in the caches.
  static constexpr std::uint64_t longest_batch = 16;

  /// For each register, whether a sum may get its value.
  [[nodiscard]] id_list find_summands(const flow_graph& graph) const {
    id_list regs;
    for (const id at : graph.order()) {
      for (const instruction& one : code_->blocks[at].code) {
        const bool keeps_real = one.base() == "cvt" && !has_any(one, ".s32 .u32 .s64 .u64");
        if (is_fusable_sum(one) || is_among(one.base(), "mov neg selp") || keeps_real ||
            one.has(".local"))
          add_uses(one, regs);
      }
    }
    id_list may_be_added(code_->registers.size(), 0);
    for (const id reg : regs) may_be_added[reg] = 1;
    return may_be_added;
  }

  /// Whether an instruction may give the same in all blocks, if only these registers may hold that.
  static bool may_give_same(const instruction& one, const id_list& may_be_same) {
    id_list uses;
    add_uses(one, uses);
    bool is_same = block_axis_read_by(one) == none;
    for (const id reg : uses) is_same = is_same && (may_be_same[reg] != 0 || reg == one.guard);
    return is_same;
  }

  /// ptxas could take a product that is the same in all blocks out of the loop, and so away from
  /// the sum that it was fused into.
  [[nodiscard]] bool may_hoist_product(const flow_graph& graph) const {
    const id_list may_be_added = find_summands(graph);
    id_list may_be_same(code_->registers.size(), 0);
    bool changed = true;
    for (int pass = 0; pass < most_passes && changed; ++pass) {
      const id_list before = may_be_same;
      for (const id at : graph.order()) {
        for (const instruction& one : code_->blocks[at].code) {
          if (!may_give_same(one, may_be_same)) continue;
          if (is_fusable_product(one) && one.reg(0) != none && may_be_added[one.reg(0)] != 0)
            return true;
          id_list results;
          add_results(one, results);
          for (const id reg : results) may_be_same[reg] = 1;
        }
      }
      changed = may_be_same != before;
    }
    return changed;
  }

  void add_loop() {
    const id header = code_->split(0, 0);
    std::array<term, 3> index{};
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = from_control(offsetof(block_control, index) + 4 * axis);
    const term left = from_control(offsetof(block_control, left));
    const id latch = code_->add_block();
    for (id at = 1; at < latch; ++at) {
      block& own = code_->blocks[at];
      if (own.end == ending::exit || own.end == ending::ret) own.jump_to(latch);
      for (instruction& one : own.code) {
        if (block_axis_read_by(one) != none)
          one = computation("mov.u32", {one.single(0), index.at(block_axis_read_by(one))});
      }
    }
    forbid_unrolling(code_->blocks[header]);

    // A block starts with the lanes of each warp together.
    std::vector<instruction> step{verbatim("bar.warp.sync -1;")};
    term carry = number_term(1);
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      const id size = code_->add_register(".b32");
      const term wraps = reg_term(code_->add_register(".pred"));
      step.push_back(computation("add.s32", {index[axis], index[axis], carry}));
      step.push_back(constant_load("ld.param.u32", size, text_term(slice_parameter_name),
                                   offsetof(slice_parameters, grid_x) + 4 * axis));
      step.push_back(computation("setp.eq.s32", {wraps, index[axis], reg_term(size)}));
      step.push_back(computation("selp.b32", {index[axis], number_term(0), index[axis], wraps}));
      carry = reg_term(code_->add_register(".b32"));
      step.push_back(computation("selp.b32", {carry, number_term(1), number_term(0), wraps}));
    }
    const id has_more = code_->add_register(".pred");
    step.push_back(computation("add.s32", {left, left, number_term(-1)}));
    step.push_back(computation("setp.ne.s32", {reg_term(has_more), left, number_term(0)}));
    const id end = code_->add_block();
    code_->blocks[end].end = ending::exit;
    code_->blocks[latch].code = std::move(step);
    code_->blocks[latch].branch_on(has_more, false, header, end);
  }

  term from_control(std::size_t offset) {
    const id value = code_->add_register(".b32");
    code_->blocks[0].code.push_back(constant_load(load_, value, control_, offset));
    return reg_term(value);
  }

  body* code_;
  term control_;
  const char* load_;
};

}  // namespace chunked::detail::ptx
