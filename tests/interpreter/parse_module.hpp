#pragma once

#include <interpreter/declaration.hpp>
#include <interpreter/program.hpp>
#include <interpreter/symbol_table.hpp>
#include <interpreter/token_reader.hpp>

#include <string_view>
#include <vector>

namespace test::interpreter {

/// What the parsers of a module's parts have in common.
struct module_context {
  token_reader tokens;
  program& result;
  symbol_table names;
};

void parse_module(std::string_view text, unsigned number, program& result);

/// Makes room for a global, constant or shared variable, and reads its initialiser.
symbol define_variable(module_context& context, const declaration& declared, bool is_extern);

/// Reads a function's body, with its braces.
void parse_body(module_context& context, const std::vector<declaration>& results,
                const std::vector<declaration>& parameters, function& defined);

}  // namespace test::interpreter
