#pragma once

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/saving/address_arithmetic.hpp>
#include <chunked/detail/ptx/saving/memory_values.hpp>
#include <chunked/detail/ptx/saving/register_values.hpp>
#include <chunked/detail/ptx/saving/root_table.hpp>

#include <cstddef>
#include <vector>

// A restored job has its memory at other addresses, so a checkpoint saves each address as a root
// plus a number. A root is a variable, or a word: 8 bytes of an argument or variable that the code
// uses as an address. The value of those bytes only decides between two words that are added. A
// kernel is refused if it does anything to an address that is not known to keep that form.
//
// A register that may have several roots, or be a number, gets a tag (add_tags.hpp). A place in
// local or shared memory that may is refused, unless it has one root and the only number is 0.
// Places are told apart by their offsets, strides and bounds.
namespace chunked::detail::ptx {

/// Finds what each register, and each place in local and shared memory, may hold anywhere in the
/// code. It goes over the kernel and the callees that are not inlined until nothing changes, and
/// starts anew whenever a word has turned out to be an address. The reason for a refusal is left in
/// `roots.problem`.
template <class Lazy = void>
class address_flow {
 public:
  address_flow(const program& whole, id kernel, const std::vector<argument_word>& words)
      : roots(whole, kernel, words),
        values(whole, call_graph(whole, kernel).order(), roots),
        memory(values, roots),
        program_(&whole) {
    const call_graph calls(whole, kernel);
    for (const id one : calls.order()) list_instructions(one);
    for (int unsettled = 0;;) {
      solve();
      if (roots.promote()) continue;
      if (values.is_settled()) break;
      if (++unsettled < most_rounds) continue;
      roots.refuse("has values that are addresses at one time and numbers at another");
      break;
    }
    for (id one = 0; one < roots.all.size(); ++one) check_word(one);
    values.enter(kernel);
  }

  address_flow(const address_flow&) = delete;
  address_flow& operator=(const address_flow&) = delete;
  ~address_flow() = default;

  /// The term for the address of a root's variable.
  [[nodiscard]] term start_of(id root) const {
    const id named = roots.all[root].variable;
    for (const framed_variable& one : program_->framed) {
      if (one.variable == named)
        return {term_kind::variable, program_->frame_array, static_cast<std::int64_t>(one.offset)};
    }
    return variable_term(named);
  }

  root_table<Lazy> roots;
  register_values<Lazy> values;
  memory_values<Lazy> memory;

 private:
  static constexpr int most_rounds = 8;

  struct step {
    id function;
    const instruction* one;
  };

  void list_instructions(id function) {
    const body& code = program_->functions[function].code;
    if (code.blocks.empty()) return;
    const flow_graph graph(code);
    for (const id at : graph.order()) {
      for (const instruction& one : code.blocks[at].code) {
        if (one.does == effect::call) alias_parameters(one);
        if (one.does != effect::verbatim) steps_.push_back({function, &one});
      }
    }
  }

  /// Calls `visit(actual, formal, the formal's register, is_result)`.
  template <class Visit>
  void for_each_parameter(const instruction& call, const Visit& visit) {
    const function& callee = program_->functions[call.single(1).index];
    id reg = carry_flag;
    for (const bool are_results : {true, false}) {
      const id_list& formals = are_results ? callee.results : callee.parameters;
      const operand& actuals = call.operands[are_results ? 0 : 2];
      are_calls_plain_ = are_calls_plain_ && formals.size() == actuals.size();
      for (std::size_t i = 0; i < formals.size() && i < actuals.size(); ++i) {
        const bool is_register = program_->variables[formals[i]].space == state_space::reg;
        visit(actuals[i], formals[i], is_register ? ++reg : none, are_results);
      }
    }
  }

  void alias_parameters(const instruction& call) {
    for_each_parameter(call, [&](const term& actual, id formal, id reg, bool /*is_result*/) {
      if (reg != none) return;
      are_calls_plain_ = are_calls_plain_ && actual.kind == term_kind::variable &&
                         !program_->variables[actual.index].is_kernel_parameter &&
                         roots.alias(actual.index, formal);
    });
  }

  void solve() {
    values.start_round();
    memory.start_round();
    for (const bool waits : {true, false}) {
      values.waits_for_values = waits;
      do {
        values.has_changed = false;
        roots.forget_uses();
        for (const step& next : steps_) follow(next);
      } while (values.has_changed);
    }
  }

  void follow(const step& next) {
    const instruction& one = *next.one;
    values.enter(next.function);
    if (one.does == effect::unknown) roots.refuse(joined({"has the instruction ", one.opcode}));
    if (one.does == effect::call) return follow_call(next);
    for (const operand& terms : one.operands) {
      if (memory.is_address_operand(terms)) return memory.follow(one);
    }
    values.add_to_results(one, address_arithmetic<Lazy>(one, values, roots).run().value);
  }

  void follow_call(const step& next) {
    const id callee = next.one->single(1).index;
    const function& own = program_->functions[callee];
    if (!own.has_body && !is_among(own.name, "vprintf __assertfail"))
      roots.refuse("uses the device's heap");
    if (!are_calls_plain_)
      roots.refuse("has a call whose arguments are not its callee's parameters");
    for_each_parameter(*next.one, [&](const term& actual, id /*formal*/, id reg, bool is_result) {
      if (reg == none) return;
      values.enter(is_result ? callee : next.function);
      address_value passed =
          own.has_body ? values.of(is_result ? reg_term(reg) : actual) : opaque_number();
      // No tag passes through a call.
      if (passed.is_address()) passed.traits |= address_value::untold;
      values.enter(is_result ? next.function : callee);
      if (is_result || own.has_body) values.add(is_result ? actual : reg_term(reg), passed);
    });
  }

  void check_word(id one) {
    if (roots.all[one].is != address_root::kind::word || !roots.all[one].is_address) return;
    const id holder = roots.of_variable(roots.all[one].variable);
    if (roots.all[holder].is_written)
      roots.refuse("follows a pointer in a variable that it also writes");
  }

  const program* program_;
  std::vector<step> steps_;
  bool are_calls_plain_ = true;
};

}  // namespace chunked::detail::ptx
