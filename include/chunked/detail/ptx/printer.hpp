#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

inline std::string register_name(id reg) { return joined({"%r", std::to_string(reg)}); }
inline std::string block_label(id block) { return joined({"$block", std::to_string(block)}); }

/// Turns functions back into text. Variables and functions are numbered in the order of their first
/// use, so the text depends neither on their names nor on what else their units hold.
/// It holds no address either. So it is the same in every run and the driver's cache serves it, and
/// two kernels of one name can be compared by their rewritten texts.
class printer {
 public:
  printer(const program& whole, const id_list& functions)
      : program_(&whole),
        function_number_(whole.functions.size(), none),
        variable_number_(whole.variables.size(), none),
        owner_(whole.variables.size(), none) {
    for (id number = 0; number < functions.size(); ++number) {
      const function& own = whole.functions[functions[number]];
      function_number_[functions[number]] = number;
      for (const id one : own.results) note_variable(one, none);
      for (const id one : own.parameters) note_variable(one, none);
      for (const block& part : own.code.blocks) {
        for (const instruction& one : part.code) note_variables(one, functions[number]);
      }
    }
  }

  /// All that the functions name.
  [[nodiscard]] const id_list& variables() const { return variables_; }

  /// Those that a function's body declares: its local arrays, and the parameters of its calls.
  [[nodiscard]] id_list variables_of(id function) const {
    id_list own;
    for (const id one : variables_) {
      if (owner_[one] == function) own.push_back(one);
    }
    return own;
  }

  [[nodiscard]] std::string variable_name(id variable) const {
    return joined({"chunked_v", std::to_string(variable_number_[variable])});
  }

  /// Without the semicolon. A local array is made of whole words.
  [[nodiscard]] std::string declaration(id declared, bool with_initialiser = true) const {
    const variable& own = program_->variables[declared];
    const std::string name = variable_name(declared);
    if (own.space == state_space::local || !with_initialiser) {
      const bool is_local = own.space == state_space::local;
      const std::uint64_t unit = is_local ? 4 : 1;
      return joined({space_name(own.space), " .align ",
                     std::to_string((std::max)(own.alignment, unit)), " .b8 ", name, "[",
                     std::to_string(round_up(own.bytes, unit)), "]"});
    }
    return joined({own.is_extern ? ".extern " : "", space_name(own.space), " ", own.attributes, " ",
                   name, own.initialiser});
  }

  /// Up to the end of the parameters.
  /// @param last_parameter One more, as text.
  [[nodiscard]] std::string head(id printed, std::string_view last_parameter = {}) const {
    const function& own = program_->functions[printed];
    std::string text = own.has_body ? ".func " : ".extern .func ";
    if (own.is_kernel) text = ".visible .entry ";
    id formal_register = carry_flag;
    if (!own.results.empty()) text += joined({"(", formals(own.results, formal_register), ") "});
    const std::string list = formals(own.parameters, formal_register);
    return joined({text, function_name(printed), "(", list,
                   list.empty() || last_parameter.empty() ? "" : ",\n  ", last_parameter, ")\n"});
  }

  void add_declarations(id printed, std::string& text) const {
    const function& own = program_->functions[printed];
    id first = carry_flag + 1;
    for (const id_list* const list : {&own.results, &own.parameters}) {
      for (const id one : *list)
        first += program_->variables[one].space == state_space::reg ? 1U : 0U;
    }
    for (id reg = first; reg < own.code.registers.size(); ++reg) {
      text += joined({".reg ", own.code.registers[reg], " ", register_name(reg), ";\n"});
    }
    for (const id one : variables_of(printed)) text += joined({declaration(one), ";\n"});
  }

  void add_blocks(const body& code, std::string& text) const {
    const flow_graph graph = loop_nest(code, true).with_loops_together(code);
    const id_list& order = graph.order();
    for (std::size_t i = 0; i < order.size(); ++i) {
      text += joined({block_label(order[i]), ":\n"});
      for (const instruction& one : code.blocks[order[i]].code) add_instruction(one, text);
      add_ending(code.blocks[order[i]], order[i], i + 1 < order.size() ? order[i + 1] : none, text);
    }
  }

  void add_instruction(const instruction& one, std::string& text) const {
    if (one.opcode.empty()) return;
    text += "  ";
    if (one.guard != none) add_guard(one.guard, one.guard_is_negated, text);
    text += one.opcode;
    const char* separator = " ";
    for (std::size_t i = 0; i < one.operands.size(); ++i) {
      const bool is_list = one.does == effect::call && i != 1;
      if (is_list && i == 0 && one.operands[i].empty()) continue;
      text += std::exchange(separator, ", ");
      add_operand(one.operands[i], is_list, text);
    }
    text += one.does == effect::verbatim ? "\n" : ";\n";
  }

  void add_term(const term& part, std::string& text) const {
    if (part.kind == term_kind::reg) {
      text += register_name(part.index);
    } else if (part.kind == term_kind::number) {
      text += std::to_string(part.value);
    } else if (part.kind == term_kind::function) {
      text += function_name(part.index);
    } else if (part.kind == term_kind::variable) {
      text += variable_name(part.index);
      if (part.value != 0) text += joined({"+", std::to_string(part.value)});
    } else {
      text += part.text;
    }
  }

 private:
  static const char* space_name(state_space space) {
    if (space == state_space::param) return ".param";
    if (space == state_space::local) return ".local";
    if (space == state_space::shared) return ".shared";
    return space == state_space::constant ? ".const" : ".global";
  }

  void note_variable(id one, id user) {
    if (variable_number_[one] != none) return;
    variable_number_[one] = static_cast<id>(variables_.size());
    variables_.push_back(one);
    const state_space space = program_->variables[one].space;
    if (space == state_space::param || space == state_space::local) owner_[one] = user;
  }

  void note_variables(const instruction& one, id user) {
    for (const operand& terms : one.operands) {
      for (const term& part : terms) {
        if (part.kind == term_kind::variable) note_variable(part.index, user);
      }
    }
  }

  /// Profilers and failed assertions show the kernel's name.
  [[nodiscard]] std::string function_name(id named) const {
    const function& own = program_->functions[named];
    if (own.is_kernel || !own.has_body) return std::string(own.name);
    return joined({"chunked_f", std::to_string(function_number_[named])});
  }

  std::string formals(const id_list& list, id& formal_register) const {
    std::string text;
    for (const id one : list) {
      const variable& own = program_->variables[one];
      text += text.empty() ? "" : ",\n  ";
      text += own.space == state_space::reg
                  ? joined({".reg ", own.type, " ", register_name(++formal_register)})
                  : declaration(one);
    }
    return text;
  }

  void add_operand(const operand& terms, bool is_list, std::string& text) const {
    if (is_list) text += '(';
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (is_list && i != 0) text += ", ";
      add_term(terms[i], text);
    }
    if (is_list) text += ')';
  }

  static void add_guard(id predicate, bool is_negated, std::string& text) {
    text += joined({is_negated ? "@!" : "@", register_name(predicate), " "});
  }

  static void add_ending(const block& own, id at, id following, std::string& text) {
    if (own.end == ending::ret || own.end == ending::exit) {
      text += own.end == ending::ret ? "  ret;\n" : "  exit;\n";
    } else if (own.end == ending::table) {
      const std::string table = joined({block_label(at), "_targets"});
      text += joined({table, ": .branchtargets "});
      for (const id target : own.next) text += joined({block_label(target), ", "});
      text.resize(text.size() - 2);
      text += joined({";\n  brx.idx ", register_name(own.condition), ", ", table, ";\n"});
    } else {
      // A branch keeps its sense, since ptxas unrolls only a loop that repeats on a true predicate.
      if (own.end == ending::branch) {
        text += "  ";
        add_guard(own.condition, own.is_negated, text);
        text += joined({"bra ", block_label(own.next[0]), ";\n"});
      }
      if (own.next.back() != following) {
        text += joined({"  bra.uni ", block_label(own.next.back()), ";\n"});
      }
    }
  }

  const program* program_;
  id_list function_number_;
  id_list variable_number_;
  id_list owner_;  ///< For each variable, the function whose body declares it.
  id_list variables_;
};

}  // namespace chunked::detail::ptx
