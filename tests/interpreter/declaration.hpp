#pragma once

#include <interpreter/token_reader.hpp>
#include <interpreter/values.hpp>

#include <cstddef>
#include <string_view>
#include <vector>

namespace test::interpreter {

/// A variable, a parameter or a register as it is declared, up to its initialiser.
struct declaration {
  state_space space{};  ///< Generic for a register.
  data_type type;
  std::size_t element_bytes{};
  std::size_t alignment{};

  std::string_view name;
  std::size_t bytes{};     ///< 0 for an array with no size.
  std::size_t numbered{};  ///< The 8 of `%r<8>`.

  [[nodiscard]] bool is_register() const { return space == state_space::generic; }
};

bool at_declaration(const token_reader& tokens);
/// Reads the space, the type and the first name.
declaration read_declaration(token_reader& tokens);
/// Reads another name of the same declaration.
void read_declarator(token_reader& tokens, declaration& declared);
/// Reads a list in parentheses, if there is one.
std::vector<declaration> read_parameters(token_reader& tokens);

}  // namespace test::interpreter
