#pragma once

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/yielding_reads.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/passes/keep_rounding.hpp>
#include <chunked/detail/ptx/passes/remove_dead_code.hpp>
#include <chunked/detail/ptx/passes/simplify_graph.hpp>
#include <chunked/detail/ptx/passes/stack_frames.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/runtime/yields.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

// Copies into the kernel each callee that later passes have to see or change: one that loops, meets
// other threads, exits, reads its block's index or `activemask`, or has a fence or an atomic,
// volatile or asynchronous access. Other calls stay, and so do those of a function that is
// recursive or uses alloca.
//
//   before:  st.param [x], a; call (r), f, (x); ld.param b, [r];
//   after:   st.local [frames], a; ...f's blocks, on frames... ld.local b, [frames+8];
namespace chunked::detail::ptx {

template <class Lazy = void>
class inliner {
 public:
  static constexpr std::size_t most_instructions = 2'000'000;

  inliner(program& whole, id kernel)
      : program_(&whole),
        kernel_(&whole.functions[kernel].code),
        is_inlined_(whole.functions.size(), 0),
        stand_in_of_(whole.functions.size(), none),
        frames_(whole) {
    const call_graph calls(whole, kernel);
    id_list cost(whole.functions.size(), costs::system_call);
    // A recursive function is not inlined, so it need not be seen before its callers.
    for (std::size_t i = calls.order().size(); i-- > 0;) {
      const id next = calls.order()[i];
      function& own = whole.functions[next];
      if (!own.has_body) continue;
      const id own_cost = set_call_costs(own.code, cost);
      if (calls.is_recursive(next)) continue;
      cost[next] = own_cost;
      is_inlined_[next] = next == kernel || is_needed(own) ? 1 : 0;
      if (next != kernel && is_inlined_[next] != 0) note_yield(next);
    }
  }

  /// How many functions of runtime/yields.hpp the kernel may call.
  [[nodiscard]] id stand_ins() const { return stand_ins_; }
  /// Whether a callee that gets no stand-in may have yielded at its entry all the same.
  [[nodiscard]] bool may_lose_yield() const { return may_lose_yield_; }

  void run() {
    for (block& own : kernel_->blocks) own.end = own.end == ending::ret ? ending::exit : own.end;
    stack_top_.assign(kernel_->blocks.size(), 0);
    prepare(*kernel_);
    for (id at = 0; at < kernel_->blocks.size(); ++at) {
      // From the end, so that each split moves only the code up to the last call.
      for (std::size_t index = kernel_->blocks[at].code.size(); index-- > 0;) {
        if (is_inlined_call(kernel_->blocks[at].code[index])) inline_call(at, index);
      }
    }
    frames_.apply_to(*kernel_);
    simplify_graph(*kernel_);
  }

 private:
  /// The toolkit calls it for each sine and cosine of a double. Its loop makes at most four trips,
  /// so it stays a call.
  static constexpr std::string_view angle_reduction = "__internal_trig_reduction_slowpathd";

  static id set_call_costs(body& code, const id_list& cost) {
    std::uint64_t sum = costs::subroutine;
    for (block& own : code.blocks) {
      for (instruction& one : own.code) {
        if (one.does == effect::call) one.cost = cost[one.single(1).index];
        sum += one.cost;
      }
    }
    return static_cast<id>((std::min<std::uint64_t>)(sum, costs::system_call));
  }

  void note_yield(id callee) {
    const function& own = program_->functions[callee];
    const yielding_reads reads = find_yielding_reads(
        own.code, returns_in_registers(*program_, own) ? id_list(own.code.registers.size(), 1)
                                                       : find_needed_registers(own.code));
    if (reads.outside_loops) stand_in_of_[callee] = stand_ins_++;
    may_lose_yield_ = may_lose_yield_ || (reads.in_loops && !reads.outside_loops);
  }

  [[nodiscard]] bool is_inlined_call(const instruction& one) const {
    return one.does == effect::call && is_inlined_[one.single(1).index] != 0;
  }

  [[nodiscard]] bool is_needed(const instruction& one) const {
    if (one.does == effect::call) return is_inlined_call(one);
    if (one.does == effect::compute) {
      return one.base() == "activemask" || !find_special(one, special_kind::of_launch).empty();
    }
    return one.does == effect::write
               ? one.has(".volatile") || one.base() == "atom" || one.base() == "cp"
               : one.does != effect::read && one.does != effect::verbatim;
  }

  /// A function that moves the stack pointer needs a frame of its own.
  [[nodiscard]] bool is_needed(const function& callee) const {
    const body& code = callee.code;
    const flow_graph graph(code);
    const bool may_be_long = callee.name != angle_reduction;
    bool needed = false;
    for (const id at : graph.order()) {
      const block& own = code.blocks[at];
      needed = needed || own.end == ending::exit;
      for (const id target : own.next)
        needed = needed || (may_be_long && graph.rank(target) <= graph.rank(at));
      for (const instruction& one : own.code) {
        if (one.base() == "alloca") return false;
        needed = needed || is_needed(one);
      }
    }
    return needed;
  }

  void prepare(body& code) const {
    for (const block& own : code.blocks) {
      for (const instruction& one : own.code) {
        if (is_inlined_call(one)) return keep_rounding_at_calls(code);
      }
    }
  }

  void inline_call(id at, std::size_t index) {
    const std::uint64_t top = stack_top_[at];
    if (kernel_->blocks[at].code[index].guard != none) {
      at = kernel_->isolate_predicated(at, index);
      index = 0;
    }
    const id back = kernel_->split(at, index + 1);
    const instruction call = std::move(kernel_->blocks[at].code.back());
    kernel_->blocks[at].code.pop_back();
    const function& callee = program_->functions[call.single(1).index];
    // The callee itself stays as it is, since a recursive function may call it too.
    body inlined = callee.code;
    prepare(inlined);
    stack_top_.resize(kernel_->blocks.size(), top);

    first_register_ = static_cast<id>(kernel_->registers.size() - 1);
    frames_.begin_call(call, top);
    for (std::size_t i = 1; i < inlined.registers.size(); ++i) {
      inlined.sources[i].frame = frames_.frame();
      kernel_->add_register(inlined.registers[i], inlined.sources[i]);
    }
    id formal_register = first_register_;
    bind(callee.results, call.operands[0], formal_register, back, true);
    bind(callee.parameters, call.operands[2], formal_register, at, false);
    if (const id stand_in = stand_in_of_[call.single(1).index]; stand_in != none) {
      kernel_->blocks[at].code.push_back(call_stand_in(stand_in));
    }
    kernel_->blocks[at].jump_to(static_cast<id>(kernel_->blocks.size()));
    copy_blocks(inlined, back);
    stack_top_.resize(kernel_->blocks.size(), frames_.top());
  }

  void bind(const id_list& formals, const operand& actuals, id& formal_register, id at,
            bool are_results) {
    if (formals.size() != actuals.size()) {
      allow_only(slicing::not_at_all, "a call whose arguments are not its callee's parameters");
    }
    for (std::size_t i = 0; i < formals.size(); ++i) {
      const variable& formal = program_->variables[formals[i]];
      if (formal.space == state_space::param) {
        frames_.bind(formals[i], actuals[i]);
        continue;
      }
      const term own = reg_term(++formal_register);
      instruction copy =
          computation(joined({"mov", formal.type}),
                      {are_results ? actuals[i] : own, are_results ? own : actuals[i]});
      if (!are_results) copy.from = program_->frames.back();
      std::vector<instruction>& list = kernel_->blocks[at].code;
      list.insert(are_results ? list.begin() : list.end(), copy);
    }
  }

  void copy_blocks(body& callee, id back) {
    const auto first_block = static_cast<id>(kernel_->blocks.size());
    for (block& original : callee.blocks) {
      block& copy = kernel_->blocks.emplace_back(std::move(original));
      for (id& target : copy.next) target += first_block;
      if (copy.condition != none) copy.condition += first_register_;
      copy.end_from.frame = frames_.frame();
      if (copy.end == ending::ret) copy.jump_to(back);
      for (instruction& one : copy.code) rename(one);
      copied_ += copy.code.size() + 1;
    }
    if (copied_ > most_instructions) {
      allow_only(slicing::not_at_all, "over 2 million instructions once its callees are inlined");
    }
  }

  void rename(instruction& one) {
    one.from.frame = frames_.frame();
    if (one.guard != none) one.guard += first_register_;
    for (operand& terms : one.operands) {
      for (term& part : terms) part.index += part.kind == term_kind::reg ? first_register_ : 0;
    }
    frames_.rename_variables(one);
  }

  program* program_;
  body* kernel_;
  id_list is_inlined_;   ///< For each function.
  id_list stand_in_of_;  ///< For each function.
  id stand_ins_{};
  bool may_lose_yield_{};
  stack_frames frames_;
  std::vector<std::uint64_t> stack_top_;  ///< For each block: where its callees' frames start.
  id first_register_{};                   ///< What is added to those of the current callee.
  std::size_t copied_{};
};

}  // namespace chunked::detail::ptx
