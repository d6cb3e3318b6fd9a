#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// Turns each call through a pointer into a direct call of a new function, which compares the
// pointer with every function that it may be. A pointer keeps the value that it has in the original
// module, where it may have been made, and means nothing in the new one.
//
//   before:  call %pointer, (x);      after:  call dispatch, (%pointer, x);
//                                             dispatch: if (pointer == &f) f(x); else if ... trap;
namespace chunked::detail::ptx {

template <class Lazy = void>
class indirect_call_dispatcher {
 public:
  explicit indirect_call_dispatcher(program& whole) : program_(&whole) {}

  void run(id caller) {
    // Adding a function moves the others.
    body code = std::move(program_->functions[caller].code);
    for (block& own : code.blocks) {
      std::vector<instruction> old = std::exchange(own.code, {});
      for (instruction& one : old) {
        if (one.does == effect::call && one.reg(1) != none) own.code.push_back(make_direct(one));
        own.code.push_back(std::move(one));
      }
    }
    program_->functions[caller].code = std::move(code);
  }

 private:
  /// Returns the instruction that passes the pointer.
  instruction make_direct(instruction& call) {
    const id_list results = variables_of(call.operands[0]);
    const id_list arguments = variables_of(call.operands[2]);
    const id pointer = add_pointer_parameter();
    instruction pass = store(".b64", pointer, 0, call.reg(1));
    call.operands[1] = {{term_kind::function, dispatcher_for(results, arguments)}};
    call.operands[2].push_back(variable_term(pointer));
    return pass;
  }

  static id_list variables_of(const operand& items) {
    id_list list;
    for (const term& item : items) {
      if (item.kind != term_kind::variable) {
        allow_only(slicing::not_at_all, "a call through a pointer with arguments in registers");
      }
      list.push_back(item.index);
    }
    return list;
  }

  id add_pointer_parameter() {
    return program_->add({{}, state_space::param, ".b64", ".b64", {}, 8, 8});
  }

  [[nodiscard]] bool have_same_sizes(const id_list& some, const id_list& others) const {
    bool same = some.size() == others.size();
    for (std::size_t i = 0; same && i < some.size(); ++i) {
      same = program_->variables[some[i]].bytes == program_->variables[others[i]].bytes;
    }
    return same;
  }

  id_list copies_of(const id_list& originals) {
    id_list copies;
    for (const id one : originals)
      copies.push_back(program_->add(variable(program_->variables[one])));
    return copies;
  }

  /// Every function whose address is taken anywhere, and whose parameters have these sizes.
  [[nodiscard]] id_list targets_for(const id_list& results, const id_list& arguments) const {
    id_list targets;
    for (const function& declared : program_->functions) {
      if (!declared.is_address_taken || declared.is_kernel) continue;
      const id found = program_->function_named(declared.unit, declared.name);
      if (found == none || declared.name == "__cxa_pure_virtual") continue;
      const function& target = program_->functions[found];
      if (have_same_sizes(target.results, results) &&
          have_same_sizes(target.parameters, arguments) &&
          std::find(targets.begin(), targets.end(), found) == targets.end()) {
        targets.push_back(found);
      }
    }
    return targets;
  }

  id dispatcher_for(const id_list& results, const id_list& arguments) {
    const id_list targets = targets_for(results, arguments);
    if (targets.empty())
      allow_only(slicing::not_at_all, "a call through a pointer to no known function");
    for (std::size_t i = 0; i < made_.size(); ++i) {
      if (first_targets_[i] == targets[0]) return made_[i];
    }
    function made{"a virtual call"};
    made.has_body = true;
    made.results = copies_of(results);
    made.parameters = copies_of(arguments);
    made.parameters.push_back(add_pointer_parameter());
    build(made, targets);
    program_->functions.push_back(std::move(made));
    first_targets_.push_back(targets[0]);
    made_.push_back(static_cast<id>(program_->functions.size() - 1));
    return made_.back();
  }

  void build(function& made, const id_list& targets) {
    body& code = made.code;
    const id pointer = code.add_register(".b64");
    id at = code.add_block();
    code.blocks[at].code.push_back(load(".b64", pointer, made.parameters.back(), 0));
    for (const id target : targets) {
      const id address = code.add_register(".b64");
      const id is_it = code.add_register(".pred");
      const id found = code.add_block();
      const id next = code.add_block();
      code.blocks[at].code.push_back(
          computation("mov.u64", {reg_term(address), {term_kind::function, target}}));
      code.blocks[at].code.push_back(
          computation("setp.eq.u64", {reg_term(is_it), reg_term(pointer), reg_term(address)}));
      code.blocks[at].branch_on(is_it, false, found, next);
      forward_call(made, target, found);
      at = next;
    }
    code.blocks[at].code.push_back({"trap", {}, effect::write});
  }

  void forward_call(function& made, id target, id at) {
    const id_list results = copies_of(program_->functions[target].results);
    const id_list arguments = copies_of(program_->functions[target].parameters);
    instruction call{"call", {{}, {{term_kind::function, target}}, {}}};
    for (const id one : results) call.operands[0].push_back(variable_term(one));
    for (const id one : arguments) call.operands[2].push_back(variable_term(one));
    classify(call);
    copy(made.code, at, made.parameters, arguments);
    made.code.blocks[at].code.push_back(call);
    copy(made.code, at, results, made.results);
  }

  /// All loads come first, since nothing may stand between a call and its parameters' accesses.
  void copy(body& code, id at, const id_list& from, const id_list& to) const {
    std::vector<instruction> stores;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const variable& source = program_->variables[from[i]];
      if (source.bytes > 4096 || program_->variables[to[i]].space != state_space::param) {
        allow_only(slicing::not_at_all,
                   "a call through a pointer with an argument over 4 KiB or in a register");
      }
      std::uint64_t width = 8;
      while ((source.bytes | source.alignment | program_->variables[to[i]].alignment) % width !=
             0) {
        width /= 2;
      }
      const char* const narrow = width == 2 ? ".b16" : ".b8";
      const char* const wide = width == 8 ? ".b64" : ".b32";
      const char* const type = width >= 4 ? wide : narrow;
      for (std::uint64_t offset = 0; offset < source.bytes; offset += width) {
        const id value = code.add_register(width == 1 ? ".b16" : type);
        code.blocks[at].code.push_back(load(type, value, from[i], offset));
        stores.push_back(store(type, to[i], offset, value));
      }
    }
    for (const instruction& one : stores) code.blocks[at].code.push_back(one);
  }

  static operand parameter_address(id parameter, std::uint64_t offset) {
    return {text_term("["),
            {term_kind::variable, parameter, static_cast<std::int64_t>(offset)},
            text_term("]")};
  }

  static instruction load(const char* type, id result, id parameter, std::uint64_t offset) {
    return {joined({"ld.param", type}),
            {{reg_term(result)}, parameter_address(parameter, offset)},
            effect::read,
            true};
  }

  static instruction store(const char* type, id parameter, std::uint64_t offset, id value) {
    return {joined({"st.param", type}),
            {parameter_address(parameter, offset), {reg_term(value)}},
            effect::write};
  }

  program* program_;
  id_list made_;
  id_list first_targets_;  ///< Calls with the same sizes have the same targets, and others none.
};

}  // namespace chunked::detail::ptx
