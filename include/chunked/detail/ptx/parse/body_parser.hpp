#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/parse/operand_parser.hpp>
#include <chunked/detail/ptx/parse/scopes.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// Turns a function's text into blocks. Nested scopes are flattened, and line information is
/// dropped. So is `.uni`, since threads that resume together may be in different iterations.
template <class Lazy = void>
class body_parser {
 public:
  body_parser(program& whole, id parsed)
      : program_(&whole),
        function_(&whole.functions[parsed]),
        code_(&function_->code),
        tokens_(whole.units[function_->unit].text, function_->body_offset),
        names_(*code_),
        operands_(whole, function_->unit, tokens_, names_) {}

  body_parser(const body_parser&) = delete;
  body_parser& operator=(const body_parser&) = delete;
  ~body_parser() = default;

  void parse() {
    for (const id one : function_->results) declare_parameter(one);
    for (const id one : function_->parameters) declare_parameter(one);
    start_block();
    fall_into_new_block();
    do {
      read_statement();
    } while (names_.depth() != 0);
    for (const label_use& use : uses_) resolve(use);
    for (id at = 0; at < code_->blocks.size(); ++at) negate_branch_over_jump(at);
    if (const std::string_view word = declarations_.unknown_word(); !word.empty()) unknown(word);
  }

 private:
  /// A branch to a label, or a table's entry for one.
  struct label_use {
    id from;
    id scope;
    std::string_view label;
    bool was_uniform{};  ///< A conditional bra.uni.
  };

  [[noreturn]] static void unknown(std::string_view directive) {
    allow_only(slicing::not_at_all, joined({"the unknown directive ", directive}));
  }

  block& last() { return code_->blocks.back(); }
  [[nodiscard]] id last_id() const { return static_cast<id>(code_->blocks.size() - 1); }
  id start_block() { return code_->add_block(); }

  id fall_into_new_block() {
    last().jump_to(last_id() + 1);
    // It may be all that is left of an endless loop, for a checkpoint to name.
    last().end_from.statement = statements_;
    return start_block();
  }

  void declare_parameter(id one) {
    const variable& declared = program_->variables[one];
    declared.space == state_space::reg ? names_.add_register(declared.name, declared.type)
                                       : names_.add_variable(declared.name, one);
  }

  void read_statement() {
    if (tokens_.take_if("{")) {
      if (names_.depth() == scopes::deepest) tokens_.refuse("braces nest more than 256 deep");
      return names_.open();
    }
    if (tokens_.take_if("}")) return names_.close();
    if (tokens_.take_if(";")) return;
    if (tokens_.is_at(token_kind::dotted)) return read_directive();
    instruction made{};
    if (tokens_.take_if("@")) {
      made.guard_is_negated = tokens_.take_if("!");
      made.guard = operands_.read_register();
    }
    const std::string_view name = tokens_.expect(token_kind::name, "an instruction");
    if (made.guard == none && tokens_.take_if(":")) return read_label(name);
    made.from.statement = statements_++;
    made.opcode = name == "ldu" ? "ld" : name;
    bool is_uniform = false;
    while (tokens_.is_at(token_kind::dotted)) {
      const std::string_view qualifier = tokens_.take().text;
      is_uniform = is_uniform || qualifier == ".uni";
      if (qualifier != ".uni" || name == "vote") made.opcode += qualifier;
    }
    if (is_among(name, "bra brx ret exit")) return read_ending(made, is_uniform);
    made.operands = name == "call" ? operands_.read_call() : operands_.read_all();
    classify(made);
    if (reads_kernel_parameter(made)) made.does = effect::constant_read;
    if (made.does == effect::warp_operation && made.operands.empty()) tokens_.fail("an operand");
    last().code.push_back(std::move(made));
  }

  [[nodiscard]] bool reads_kernel_parameter(const instruction& one) const {
    if (one.does != effect::read || one.operands.size() != 2 || one.operands[1].size() != 3) {
      return false;
    }
    const term& base = one.operands[1][1];
    return base.kind == term_kind::variable && program_->variables[base.index].is_kernel_parameter;
  }

  void read_directive() {
    if (is_state_space(tokens_.peek().text)) return read_declarations();
    const std::string_view word = tokens_.take().text;
    if (word == ".loc") return skip_location(tokens_);
    if (word != ".pragma") unknown(word);
    const std::string_view hint = tokens_.expect(token_kind::string, "a string");
    tokens_.skip_past(";");
    if (hint == "\"nounroll\"") {
      last().code.push_back(verbatim(no_unrolling));
    } else if (!begins_with(hint, "\"used_bytes_mask")) {
      unknown(joined({".pragma ", hint}));
    }
  }

  void read_declarations() {
    const variable kind = declarations_.read_kind();
    if (kind.space == state_space::global || kind.space == state_space::constant) {
      allow_only(slicing::not_at_all, "a global or constant variable that a function declares");
    }
    do {
      variable made = kind;
      made.name = tokens_.expect(token_kind::name, "a name");
      if (made.space != state_space::reg) {
        declarations_.read_rest(made);
        names_.add_variable(made.name, program_->add(made));
      } else if (tokens_.take_if("<")) {
        names_.add_registers(made.name, made.type, tokens_.expect_integer());
        tokens_.expect(">");
      } else {
        names_.add_register(made.name, made.type);
      }
    } while (tokens_.take_if(","));
    tokens_.expect(";");
  }

  void read_label(std::string_view name) {
    if (tokens_.take_if(".callprototype") || tokens_.take_if(".calltargets")) {
      return tokens_.skip_past(";");
    }
    id target = none;
    if (tokens_.take_if(".branchtargets")) {
      // A table is a block that nothing jumps to, which each brx copies.
      const id table = fall_into_new_block();
      code_->blocks[table - 1].jump_to(table + 1);
      last().end = ending::table;
      do {
        uses_.push_back({table, names_.current(), tokens_.expect(token_kind::name, "a label")});
      } while (tokens_.take_if(","));
      tokens_.expect(";");
      target = table;
      start_block();
    } else {
      target = fall_into_new_block();
    }
    if (!names_.add_label(name, target)) tokens_.refuse("a label is defined twice");
  }

  void read_ending(const instruction& made, bool is_uniform) {
    last().end_from = made.from;
    if (made.guard != none) {
      last().branch_on(made.guard, made.guard_is_negated, last_id() + 1, last_id() + 2);
      start_block();
    }
    const std::string_view base = made.base();
    if (base == "brx") {
      const id index = code_->add_register(".u32");
      instruction copy = computation("mov.u32", {reg_term(index)});
      copy.operands.push_back(operands_.read_operand());
      copy.from = std::exchange(last().end_from, {});
      tokens_.expect(",");
      last().code.push_back(std::move(copy));
      last().condition = index;
      last().end = ending::table;
    } else if (base == "bra") {
      last().end = ending::jump;
    } else {
      last().end = base == "ret" ? ending::ret : ending::exit;
    }
    if (base == "brx" || base == "bra") {
      uses_.push_back({last_id(), names_.current(), tokens_.expect(token_kind::name, "a label"),
                       is_uniform && made.guard != none});
    }
    tokens_.expect(";");
    start_block();
  }

  /// ptxas reads `Y: ... @p bra X; bra Y; X:` as `@!p bra Y`, and unrolls no loop that ends so.
  void negate_branch_over_jump(id at) {
    std::vector<block>& blocks = code_->blocks;
    block& own = blocks[at];
    if (own.end != ending::branch || own.is_negated || blocks[at + 1].end != ending::jump) return;
    const block& skipped = blocks[at + 2];
    const id target = blocks[at + 1].next[0];
    if (!skipped.code.empty() || skipped.end != ending::jump || skipped.next[0] > at ||
        target <= at + 2)
      return;
    for (id between = at + 3; between < target; ++between) {
      const block& passed = blocks[between];
      if (!passed.code.empty() || passed.end != ending::jump || passed.next[0] != between + 1)
        return;
    }
    own.branch_on(own.condition, true, at + 2, at + 1);
  }

  /// A table is declared before its brx, so its own labels have been resolved by then.
  void resolve(const label_use& use) {
    const id target = names_.find_label(use.label, use.scope);
    const std::string label = joined({"`", use.label.substr(0, 60), "`"});
    if (target == none) tokens_.refuse(joined({"the function that ends here lacks ", label}));
    const block& to = code_->blocks[target];
    block& from = code_->blocks[use.from];
    const bool is_table = to.end == ending::table && to.condition == none;
    const bool wants_table = from.end == ending::table && from.condition != none;
    if (is_table != wants_table || (is_table && to.next.empty())) {
      tokens_.refuse(joined({"the function that ends here misuses ", label}));
    }
    if (is_table) {
      from.next = to.next;
    } else {
      from.next.push_back(target);
    }
    // ptxas does not unroll a loop that repeats by such a branch.
    if (use.was_uniform && target < use.from) forbid_unrolling(code_->blocks[target]);
  }

  program* program_;
  function* function_;
  body* code_;
  tokenizer tokens_;
  declaration_parser declarations_{tokens_};
  scopes names_;
  operand_parser operands_;
  std::vector<label_use> uses_;
  id statements_{};
};

}  // namespace chunked::detail::ptx
