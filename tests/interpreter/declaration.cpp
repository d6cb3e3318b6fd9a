#include <interpreter/declaration.hpp>

namespace test::interpreter {

bool at_declaration(const token_reader& tokens) {
  return tokens.peek() == ".reg" || (tokens.at_directive() && space_named(tokens.peek().substr(1)));
}

declaration read_declaration(token_reader& tokens) {
  if (!at_declaration(tokens)) tokens.refuse("expected a declaration");
  declaration declared;
  declared.space = space_named(tokens.next().substr(1)).value_or(state_space::generic);
  std::size_t elements = 1;
  bool describes_pointee = false;
  while (tokens.at_directive()) {
    const std::string_view attribute = tokens.next().substr(1);
    if (const auto type = type_named(attribute)) {
      declared.type = *type;
      declared.element_bytes = type->bytes();
    } else if (attribute == "align") {
      const word alignment = tokens.integer();
      if (!describes_pointee) declared.alignment = alignment;
    } else if (attribute == "v2" || attribute == "v4") {
      elements = attribute == "v2" ? 2 : 4;
    } else if (attribute == "attribute") {
      tokens.skip_past(")");
    } else if (attribute == "ptr" || space_named(attribute)) {
      describes_pointee = true;
    } else {
      // Such as .b128 or .texref. No instruction that can use one is known either.
      declared.element_bytes = 16;
    }
  }
  if (declared.element_bytes == 0) tokens.refuse("a declaration has no type");
  declared.element_bytes *= elements;
  if (declared.alignment == 0) declared.alignment = declared.element_bytes;
  read_declarator(tokens, declared);
  return declared;
}

void read_declarator(token_reader& tokens, declaration& declared) {
  declared.name = tokens.name();
  declared.bytes = declared.element_bytes;
  declared.numbered = 0;
  if (tokens.accept("<")) {
    declared.numbered = tokens.integer();
    tokens.expect(">");
  }
  while (tokens.accept("[")) {
    declared.bytes *= tokens.at_number() ? tokens.integer() : 0;
    tokens.expect("]");
  }
}

std::vector<declaration> read_parameters(token_reader& tokens) {
  std::vector<declaration> list;
  if (!tokens.accept("(")) return list;
  while (!tokens.accept(")")) {
    if (!list.empty()) tokens.expect(",");
    list.push_back(read_declaration(tokens));
  }
  return list;
}

}  // namespace test::interpreter
