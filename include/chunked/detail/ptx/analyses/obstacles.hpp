#pragma once

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loop_rounding.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/waits.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// The loop is one block, which branches out to where other paths lead too, or else jumps back.
template <class Lazy = void>
bool leaves_into_join(const body& code, const loop_nest& nest, const loop& own) {
  const block& only = code.blocks[own.header];
  if (own.latches[0] != own.header || !only.is_negated) return false;
  bool joins = false;
  for (const id target : only.next) {
    joins = joins || (target != own.header && nest.graph.predecessors(target).size() > 1);
  }
  return joins;
}

inline bool has_barrier(const body& code, const loop& own) {
  bool found = false;
  for (const id member : own.blocks) found = found || code.blocks[member].has_barrier();
  return found;
}

/// For some loops, what ptxas makes of them depends even on the order of their blocks in the text:
/// a cycle with several entries, a loop whose test falls through to where it is not next, and one
/// that repeats by a jump and leaves into a join, whose first iteration it copies. How far it
/// unrolls a loop with a barrier and a constant count depends on the rest of the kernel.
///
/// If the rounding depends on any of these, the original kernel runs as one launch.
template <class Lazy = void>
void check_layout_of_loops(const body& code) {
  const loop_nest nest(code);
  const definitions written(code, nest.graph);
  loop_rounding rounding(code, nest, written);
  bool matters = rounding.cycles_fuse();
  const std::vector<loop_facts> facts = loop_survey(code, nest, written).run();
  for (id at = 0; at < facts.size(); ++at) {
    const loop& own = nest.all[at];
    matters =
        matters || (leaves_into_join(code, nest, own) && rounding.fuses_when_copied(own.header));
    if (!facts[at].fuses_when_unrolled) continue;
    if (facts[at].has_constant_trips && has_barrier(code, own)) {
      allow_only(slicing::not_at_all,
                 "a loop with a barrier and a constant count, whose rounding depends on how ptxas "
                 "unrolls it, as a product outlasts its iteration (use __fmul_rn or fmaf)");
    }
    const id_list& next = code.blocks[own.exits[0]].next;
    matters =
        matters || (next[0] != own.header && (next[1] == own.header || nest.contains(at, next[0])));
  }
  if (!matters) return;
  allow_only(
      slicing::not_at_all,
      "a loop that is entered or tested in its middle, and whose rounding depends on how ptxas "
      "lays it out, as a product feeds a sum in another part of it (use __fmul_rn or fmaf)");
}

/// Looks through a kernel whose callees have been inlined for all that limits its slicing.
template <class Lazy = void>
class obstacle_finder {
 public:
  /// Throws for what allows no slicing at all.
  obstacle_finder(const program& whole, id kernel) : program_(&whole) {
    const call_graph calls(whole, kernel);
    for (const id one : calls.order()) {
      const function& own = whole.functions[one];
      if (own.has_body) check_layout_of_loops(own.code);
      if (calls.is_recursive(one) && recursion_.empty()) recursion_ = "recursion";
      for (const block& part : own.code.blocks) {
        for (const instruction& step : part.code) {
          examine(step);
          if (one != kernel) examine_in_callee(step);
        }
        if (one != kernel && part.end == ending::exit) note_in_callee("an exit");
      }
    }
  }

  /// The first construct that keeps all threads from being suspended, or an empty text.
  [[nodiscard]] const std::string& against_suspending() const { return against_suspending_; }
  /// One that keeps them from it only for as long as they are inside it.
  [[nodiscard]] const std::string& recursion() const { return recursion_; }

 private:
  void note(const std::string& construct) {
    if (against_suspending_.empty()) against_suspending_ = construct;
  }

  static std::string in_callee(std::string_view what) {
    return joined({what, " in or under a function that is recursive or uses alloca"});
  }

  void note_in_callee(std::string_view what) { note(in_callee(what)); }

  void examine(const instruction& one) {
    if (one.does == effect::unknown) {
      note(joined({"the unknown instruction ", one.opcode}));
    } else if (one.does == effect::unsuspendable) {
      note(is_named_barrier(one) ? "a named barrier for part of the block"
                                 : joined({"the instruction ", one.opcode}));
    } else if (one.base() == "cvta" && one.has(".param")) {
      note("a pointer to a __grid_constant__ parameter");
    }
    // Only an original's constant can be pointed to from outside, and the new module has copies.
    if (one.has(".const") && (one.has(".to") || one.base() == "isspacep")) {
      allow_only(slicing::not_at_all, joined({"the instruction ", one.opcode}));
    }
    if (is_among(one.base(), "setmaxnreg clusterlaunchcontrol")) {
      allow_only(slicing::not_at_all, joined({"the instruction ", one.opcode}));
    }
    if (const std::string_view name = find_special(one, special_kind::unknown); !name.empty()) {
      allow_only(slicing::not_at_all, joined({"the unknown special register ", name}));
    }
    if (const std::string_view name = find_special(one, special_kind::of_position); !name.empty()) {
      note(joined({"a use of ", name, ", which a resume would change"}));
    }
    for (const operand& terms : one.operands) examine(terms);
  }

  void examine(const operand& terms) const {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (terms[i].kind != term_kind::variable) continue;
      const variable& named = program_->variables[terms[i].index];
      if (i + 1 < terms.size() && terms[i + 1].text == "[") {
        allow_only(slicing::not_at_all, joined({"an index on the name ", named.name}));
      }
      const bool is_dynamic_shared = named.space == state_space::shared && named.bytes == 0;
      if (named.is_extern && named.space != state_space::global && !is_dynamic_shared) {
        allow_only(slicing::not_at_all,
                   joined({"the variable ", named.name, " of a file with no PTX"}));
      }
    }
  }

  /// Such a function is not inlined, so no pass can change what it does.
  void examine_in_callee(const instruction& one) {
    if (const std::string_view name = find_special(one, special_kind::of_launch); !name.empty()) {
      allow_only(slicing::not_at_all, in_callee(name));
    }
    if (awaited_by(one) == awaited::any_block) {
      allow_only(slicing::not_at_all, in_callee(joined({"a possible wait, ", one.opcode, ","})));
    }
    if (awaited_by(one) != awaited::nobody || one.does == effect::barrier ||
        one.does == effect::warp_operation || is_among(one.base(), "activemask cp")) {
      note_in_callee(one.opcode);
    }
  }

  const program* program_;
  std::string against_suspending_;
  std::string recursion_;
};

/// The widest set of threads that any loop may wait for.
template <class Lazy = void>
awaited awaited_by_loops(const body& code) {
  const loop_nest nest(code);
  const definitions written(code, nest.graph);
  awaited most = nest.irreducible.empty() ? awaited::nobody : awaited_in(code, nest.graph.order());
  for (const loop_facts& one : loop_survey(code, nest, written).run()) {
    most = (std::max)(most, one.waits_for);
  }
  return most;
}

}  // namespace chunked::detail::ptx
