#include <interpreter/parse_module.hpp>
#include <interpreter/statement.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace test::interpreter {
namespace {

/// Turns a function's body into instructions as it reads it.
class body_parser {
 public:
  body_parser(module_context& context, function& defined)
      : context_(context), tokens_(context.tokens), function_(defined), scopes_(1) {}

  void parse(const std::vector<declaration>& results, const std::vector<declaration>& parameters) {
    function_.presets.push_back({true_slot, origin::zero, 0, 1});
    for (const declaration& each : results) {
      function_.signature.results.push_back(passed(declare_variable(each)));
    }
    for (const declaration& each : parameters) declare_parameter(each);
    if (tokens_.peek() != "{") tokens_.refuse("expected a function's body");
    do {
      parse_item();
    } while (scopes_.size() > 1);
    if (!scopes_[0].references.empty()) {
      tokens_.refuse("no label is named " + std::string(scopes_[0].references[0].label));
    }
    instruction last;
    last.run = return_to_caller;
    last.line = tokens_.line();
    function_.code.push_back(last);
  }

 private:
  /// A use of a label, which may be defined later, in this scope or one around it.
  struct reference {
    std::string_view label;
    std::size_t target;
  };

  struct scope {
    symbol_table names;
    std::map<std::string_view, std::size_t> labels;
    std::vector<reference> references;
    std::size_t parameter_end{};
  };

  void parse_item() {
    if (tokens_.accept("{")) {
      const std::size_t parameter_end = scopes_.back().parameter_end;
      scopes_.emplace_back().parameter_end = parameter_end;
    } else if (tokens_.accept("}")) {
      close_scope();
    } else if (tokens_.peek() == ".loc" || tokens_.peek() == ".file") {
      tokens_.skip_line();
    } else if (tokens_.accept(".pragma")) {
      tokens_.skip_past(";");
    } else if (tokens_.at_directive()) {
      parse_declarations();
    } else if (!tokens_.accept(";")) {
      parse_label_or_instruction();
    }
  }

  void close_scope() {
    const scope& closed = scopes_.back();
    for (const reference& each : closed.references) {
      if (const auto found = closed.labels.find(each.label); found != closed.labels.end()) {
        function_.targets[each.target] = found->second;
      } else {
        scopes_[scopes_.size() - 2].references.push_back(each);
      }
    }
    scopes_.pop_back();
  }

  // Names.

  void declare(std::string_view name, const symbol& meaning, std::size_t count = 0) {
    if (!scopes_.back().names.declare(name, meaning, count)) {
      tokens_.refuse(std::string(name) + " is declared twice");
    }
  }

  void parse_declarations() {
    const bool is_extern = tokens_.accept(".extern");
    declaration declared = read_declaration(tokens_);
    declare_variable(declared, is_extern);
    while (tokens_.accept(",")) {
      read_declarator(tokens_, declared);
      declare_variable(declared, is_extern);
    }
    tokens_.expect(";");
  }

  symbol declare_variable(const declaration& declared, bool is_extern = false) {
    symbol meaning{symbol_kind::variable, 0, declared.bytes, declared.space};
    if (declared.is_register()) {
      meaning.kind = symbol_kind::a_register;
      meaning.value = function_.slot_count;
      meaning.is_predicate = declared.type.bits == 1;
      function_.slot_count += static_cast<slot>(std::max<std::size_t>(declared.numbered, 1));
    } else if (declared.space == state_space::local) {
      meaning.from = origin::frame_locals;
      meaning.value = round_up(function_.local_bytes, declared.alignment);
      function_.local_bytes = meaning.value + declared.bytes;
    } else if (declared.space == state_space::parameter) {
      std::size_t& end = scopes_.back().parameter_end;
      meaning.from = origin::frame_parameters;
      meaning.value = round_up(end, std::max<word>(declared.alignment, 16));
      end = meaning.value + declared.bytes;
      function_.parameter_bytes = std::max(function_.parameter_bytes, end);
    } else {
      meaning = define_variable(context_, declared, is_extern);
    }
    declare(declared.name, meaning, declared.numbered);
    return meaning;
  }

  void declare_parameter(const declaration& declared) {
    if (!function_.is_kernel) {
      function_.signature.arguments.push_back(passed(declare_variable(declared)));
      return;
    }
    std::vector<kernel_parameter>& list = function_.kernel_parameters;
    const word end = list.empty() ? 0 : list.back().offset + list.back().bytes;
    list.push_back({round_up(end, declared.alignment), declared.bytes});
    declare(declared.name, {symbol_kind::variable, kernel_parameter_start + list.back().offset,
                            declared.bytes, state_space::parameter});
  }

  [[nodiscard]] std::optional<symbol> find(std::string_view name) const {
    for (auto each = scopes_.rbegin(); each != scopes_.rend(); ++each) {
      if (const auto found = each->names.find(name)) return found;
    }
    return context_.names.find(name);
  }

  symbol read_symbol() {
    const std::string_view name = tokens_.name();
    const std::optional<symbol> found = find(name);
    if (!found) tokens_.refuse(std::string(name) + " is not declared");
    return *found;
  }

  void parse_label(std::string_view label) {
    if (tokens_.accept(".branchtargets")) {
      const std::size_t first = function_.targets.size();
      do {
        read_target();
      } while (tokens_.accept(","));
      declare(label, {symbol_kind::branch_targets, first, function_.targets.size() - first});
    } else if (tokens_.accept(".callprototype") || tokens_.accept(".calltargets")) {
      tokens_.skip_past(";");
    } else if (!scopes_.back().labels.emplace(label, function_.code.size()).second) {
      tokens_.refuse("two labels are named " + std::string(label));
    }
  }

  std::size_t read_target() {
    scopes_.back().references.push_back({tokens_.name(), function_.targets.size()});
    function_.targets.push_back(0);
    return function_.targets.size() - 1;
  }

  // Operands.

  slot preset_slot(word value, origin from = origin::zero, std::size_t variable = 0) {
    const auto [entry, is_new] =
        presets_.emplace(std::tuple(value, from, variable), function_.slot_count);
    if (is_new) function_.presets.push_back({function_.slot_count++, from, variable, value});
    return entry->second;
  }

  slot slot_of(const symbol& named, word offset = 0) {
    if (named.kind == symbol_kind::a_register) return static_cast<slot>(named.value);
    return preset_slot(named.value + offset, named.from, named.shared_index);
  }

  passed_value passed(const symbol& named) {
    return {slot_of(named), named.space == state_space::parameter, named.size};
  }

  /// An instruction of its own reads the register, ahead of the one that names it.
  slot read_special_register() {
    const std::string_view name = tokens_.name();
    const std::string_view component = tokens_.at_directive() ? tokens_.next() : "";
    std::optional<instruction> reader = decode_special_register(name, component);
    if (!reader) tokens_.refuse(std::string(name) + " is not declared");
    reader->slots[0] = function_.slot_count++;
    reader->line = tokens_.line();
    function_.code.push_back(*reader);
    return reader->slots[0];
  }

  void read_value(data_type type, operand& into) {
    if (!tokens_.at_name()) return into.slots.push_back(preset_slot(tokens_.literal(type)));
    if (tokens_.accept("_")) return into.slots.push_back(sink_slot);
    if (tokens_.accept("WARP_SZ")) return into.slots.push_back(preset_slot(32));
    const std::optional<symbol> named = find(tokens_.peek());
    if (!named) return into.slots.push_back(read_special_register());
    tokens_.next();
    if (named->code != nullptr) named->code->address_is_taken = true;
    into.space = named->space;
    into.is_predicate = named->is_predicate;
    const bool is_variable = named->kind == symbol_kind::variable;
    into.slots.push_back(slot_of(*named, is_variable ? tokens_.offset() : 0));
  }

  operand read_operand(data_type type, instruction& decoded) {
    operand read;
    if (tokens_.accept("[")) {
      read_value({}, read);
      read.offset = tokens_.offset();
      // Only instructions that are unknown, such as tex, have more.
      tokens_.skip_past("]");
      return read;
    }
    if (tokens_.accept("!")) decoded.operand_is_negated = true;
    const bool is_vector = tokens_.accept("{");
    do {
      read_value(type, read);
    } while (is_vector && tokens_.accept(","));
    if (is_vector) tokens_.expect("}");
    if (tokens_.accept("|")) read_value(type, read);
    return read;
  }

  std::vector<passed_value> read_passed_values() {
    std::vector<passed_value> list;
    tokens_.expect("(");
    while (!tokens_.accept(")")) {
      if (!list.empty()) tokens_.expect(",");
      list.push_back(tokens_.at_name() ? passed(read_symbol())
                                       : passed_value{preset_slot(tokens_.integer()), false, 8});
    }
    return list;
  }

  // Instructions.

  void parse_label_or_instruction() {
    instruction decoded;
    decoded.line = tokens_.line();
    if (tokens_.accept("@")) {
      decoded.guard_is_negated = tokens_.accept("!");
      decoded.guard = slot_of(read_symbol());
    }
    statement source;
    source.opcode = tokens_.name();
    if (tokens_.accept(":")) return parse_label(source.opcode);
    std::string spelling(source.opcode);
    while (tokens_.at_directive()) {
      spelling += tokens_.peek();
      const std::string_view modifier = tokens_.next().substr(1);
      if (const auto type = type_named(modifier)) {
        source.types.push_back(*type);
      } else {
        source.modifiers.push_back(modifier);
      }
    }
    if (!parse_operands(source, decoded)) {
      decoded.run = refuse_unknown;
      decoded.offset = function_.unknown_instructions.size();
      function_.unknown_instructions.push_back(std::move(spelling));
    }
    tokens_.expect(";");
    function_.code.push_back(decoded);
  }

  bool parse_operands(statement& source, instruction& decoded) {
    if (source.opcode == "bra") {
      decoded.run = branch;
      decoded.offset = read_target();
    } else if (source.opcode == "brx") {
      parse_indexed_branch(decoded);
    } else if (source.opcode == "call") {
      parse_call(decoded);
    } else {
      const data_type type = source.types.empty() ? data_type{} : source.types.back();
      while (tokens_.peek() != ";") {
        if (!source.operands.empty()) tokens_.expect(",");
        source.operands.push_back(read_operand(type, decoded));
      }
      return decode(source, decoded);
    }
    return true;
  }

  void parse_indexed_branch(instruction& decoded) {
    decoded.run = branch_indexed;
    decoded.slots[0] = read_operand({}, decoded).slots[0];
    tokens_.expect(",");
    const symbol list = read_symbol();
    if (list.kind != symbol_kind::branch_targets) tokens_.refuse("expected branch targets");
    decoded.slots[1] = preset_slot(list.size);
    decoded.offset = list.value;
  }

  void parse_call(instruction& decoded) {
    call_site site;
    if (tokens_.peek() == "(") {
      site.results = read_passed_values();
      tokens_.expect(",");
    }
    const symbol callee = read_symbol();
    if (callee.code != nullptr) {
      function_.callees.push_back(callee.code);
    } else {
      function_.calls_indirectly = true;
    }
    if (tokens_.accept(",") && tokens_.peek() == "(") site.arguments = read_passed_values();
    // The prototype is not needed, because a call is checked against the callee itself.
    while (tokens_.peek() != ";") tokens_.next();
    decoded.run = call;
    decoded.slots[0] = slot_of(callee);
    decoded.offset = function_.calls.size();
    function_.calls.push_back(std::move(site));
  }

  module_context& context_;
  token_reader& tokens_;
  function& function_;
  std::vector<scope> scopes_;  ///< The first holds the parameters.
  std::map<std::tuple<word, origin, std::size_t>, slot> presets_;
};

}  // namespace

void parse_body(module_context& context, const std::vector<declaration>& results,
                const std::vector<declaration>& parameters, function& defined) {
  body_parser(context, defined).parse(results, parameters);
}

}  // namespace test::interpreter
