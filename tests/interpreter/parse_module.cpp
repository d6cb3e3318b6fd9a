#include <interpreter/parse_module.hpp>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace test::interpreter {
namespace {

/// Reads `x`, `generic(x)` or a function's name, with any offset.
word read_address(module_context& context) {
  token_reader& tokens = context.tokens;
  const bool is_generic = tokens.accept("generic");
  if (is_generic) tokens.expect("(");
  const std::optional<symbol> named = context.names.find(tokens.name());
  if (!named) tokens.refuse("an initialiser names what is not declared");
  if (is_generic) tokens.expect(")");
  if (named->code != nullptr) named->code->address_is_taken = true;
  word address = named->value + tokens.offset();
  if (is_generic && named->space == state_space::constant) {
    address += address_of(context.result.constants) - constant_start;
  }
  return address;
}

word read_element(module_context& context, data_type type) {
  token_reader& tokens = context.tokens;
  if (tokens.at_name()) return read_address(context);
  const word number = tokens.literal(type);
  if (!tokens.accept("(")) return number;
  // `0xFF00(x)` is the second byte of an address.
  if (number == 0) tokens.refuse("a mask is empty");
  const word whole = tokens.at_name() ? read_address(context) : tokens.integer();
  tokens.expect(")");
  return (whole & number) >> __builtin_ctzll(number);
}

std::string read_initialiser(module_context& context, data_type type) {
  token_reader& tokens = context.tokens;
  std::string bytes;
  int depth = 0;
  do {
    while (tokens.accept("{")) ++depth;
    if (tokens.peek() != "}") {
      const word value = read_element(context, type);
      bytes.append(reinterpret_cast<const char*>(&value), type.bytes());
    }
    while (depth > 0 && tokens.accept("}")) --depth;
  } while (depth > 0 && tokens.accept(","));
  return bytes;
}

void declare(module_context& context, std::string_view name, const symbol& meaning) {
  if (!context.names.declare(name, meaning)) {
    context.tokens.refuse(std::string(name) + " is declared twice");
  }
}

void parse_variables(module_context& context, bool is_extern) {
  declaration declared = read_declaration(context.tokens);
  for (;;) {
    declare(context, declared.name, define_variable(context, declared, is_extern));
    if (!context.tokens.accept(",")) break;
    read_declarator(context.tokens, declared);
  }
  context.tokens.expect(";");
}

function& function_named(module_context& context, std::string_view name, unsigned module_number) {
  const std::optional<symbol> known = context.names.find(name);
  if (known && known->code != nullptr) return *known->code;
  // An odd factor permutes the numbers, and each module has its own.
  const word index = context.result.functions.size();
  function& added = *context.result.functions.emplace_back(std::make_unique<function>());
  added.owner = &context.result;
  added.name = name;
  added.address = 8 * (1 + (index * (2 * module_number + 1) + module_number) % 65536);
  symbol meaning{symbol_kind::function, added.address};
  meaning.code = &added;
  declare(context, name, meaning);
  return added;
}

/// Reads a directive between a function's parameters and its body.
void parse_tuning(token_reader& tokens, function& tuned) {
  const std::string_view directive = tokens.next();
  if (directive == ".pragma") return tokens.skip_past(";");
  std::array<unsigned, 3> numbers{1, 1, 1};
  for (unsigned& number : numbers) {
    if (!tokens.at_number()) break;
    number = static_cast<unsigned>(tokens.integer());
    tokens.accept(",");
  }
  const unsigned product = numbers[0] * numbers[1] * numbers[2];
  if (directive == ".maxntid" || directive == ".reqntid") tuned.max_threads = product;
  if (directive == ".reqntid") tuned.required_threads = product;
  if (directive == ".reqnctapercluster") tuned.cluster = numbers;
}

void parse_function(module_context& context, unsigned module_number) {
  token_reader& tokens = context.tokens;
  const bool is_kernel = tokens.next() == ".entry";
  const std::vector<declaration> results = read_parameters(tokens);
  function& declared = function_named(context, tokens.name(), module_number);
  declared.is_kernel = is_kernel;
  const std::vector<declaration> parameters = read_parameters(tokens);
  while (tokens.at_directive()) parse_tuning(tokens, declared);
  if (tokens.accept(";")) return;
  if (!declared.code.empty()) tokens.refuse(declared.name + " is defined twice");
  parse_body(context, results, parameters, declared);
}

void parse_module_directive(module_context& context) {
  token_reader& tokens = context.tokens;
  if (tokens.accept(".target")) {
    do {
      const std::string target(tokens.name());
      if (target.rfind("sm_", 0) != 0) continue;
      context.result.architecture = static_cast<int>(std::strtol(&target[3], nullptr, 10));
    } while (tokens.accept(","));
  } else if (tokens.accept(".version") || tokens.accept(".address_size")) {
    tokens.next();
  } else if (tokens.peek() == ".file" || tokens.peek() == ".loc") {
    tokens.skip_line();
  } else if (tokens.accept(".section")) {
    tokens.skip_past("}");
  } else if (tokens.accept(".pragma")) {
    tokens.skip_past(";");
  } else {
    tokens.refuse("expected a declaration");
  }
}

}  // namespace

symbol define_variable(module_context& context, const declaration& declared, bool is_extern) {
  program& result = context.result;
  symbol meaning{symbol_kind::variable, 0, declared.bytes, declared.space};
  if (declared.space == state_space::shared) {
    meaning.from = origin::shared_variable;
    meaning.shared_index = result.shared_variables.size();
    result.shared_variables.push_back(
        {declared.bytes, declared.alignment, is_extern && declared.bytes == 0});
    return meaning;
  }
  const std::string initial =
      context.tokens.accept("=") ? read_initialiser(context, declared.type) : std::string();
  if (meaning.size == 0) meaning.size = initial.size();
  if (initial.size() > meaning.size) context.tokens.refuse("an initialiser is too long");
  std::byte* data = nullptr;
  if (declared.space == state_space::global) {
    data = result.memory.allocate(meaning.size, memory_use::variable);
    meaning.value = address_of(data);
  } else if (declared.space == state_space::constant) {
    const word offset = round_up(result.constant_bytes, declared.alignment);
    result.constant_bytes = offset + meaning.size;
    if (result.constant_bytes > program::constant_capacity) {
      context.tokens.refuse("the module has too much constant memory");
    }
    if (result.constants == nullptr) {
      result.constants = result.memory.allocate(program::constant_capacity, memory_use::constants);
    }
    data = result.constants + offset;
    meaning.value = constant_start + offset;
  } else {
    context.tokens.refuse("only a function may declare " + std::string(declared.name));
  }
  std::memset(data, 0, meaning.size);
  initial.copy(reinterpret_cast<char*>(data), initial.size());
  result.variables.push_back({std::string(declared.name), data, meaning.size});
  return meaning;
}

void parse_module(std::string_view text, unsigned number, program& result) {
  module_context context{token_reader(text), result, {}};
  token_reader& tokens = context.tokens;
  while (!tokens.peek().empty()) {
    const bool is_extern = tokens.accept(".extern");
    for (const std::string_view linkage : {".visible", ".weak", ".common"}) tokens.accept(linkage);
    if (tokens.peek() == ".entry" || tokens.peek() == ".func") {
      parse_function(context, number);
    } else if (at_declaration(tokens)) {
      parse_variables(context, is_extern);
    } else {
      parse_module_directive(context);
    }
  }
}

}  // namespace test::interpreter
