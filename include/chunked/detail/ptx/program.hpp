#pragma once

#include <chunked/detail/ptx/code.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

// The variables and functions of one or more files of PTX, which are called units.
namespace chunked::detail::ptx {

using name_table = std::map<std::string_view, id>;

inline id look_up(const name_table& names, std::string_view name) {
  const auto found = names.find(name);
  return found != names.end() ? found->second : none;
}

enum class state_space : std::uint8_t { reg, param, local, shared, constant, global };

/// A function's address in a variable's initialiser.
struct function_slot {
  std::string_view function;
  std::uint64_t offset;
};

struct variable {
  std::string_view name;
  state_space space{};
  std::string_view type{};         ///< With any vector size: ".v2 .f32".
  std::string_view attributes{};   ///< All between the state space and the name.
  std::string_view initialiser{};  ///< All between the name and the semicolon, sizes included.
  std::uint64_t bytes{};           ///< 0 if an array's size is left open.
  std::uint64_t alignment = 1;
  id unit{};
  bool is_extern{};
  bool is_public{};  ///< Other units see it.
  bool holds_addresses{};
  bool is_kernel_parameter{};
  std::vector<function_slot> named_values{};
};

struct function {
  std::string_view name;
  id unit{};
  bool is_kernel{};
  bool is_public{};
  bool is_address_taken{};
  bool has_body{};
  /// Variables. Those in the space `reg` are the body's first registers after the carry flag, the
  /// results before the parameters.
  id_list results{};
  id_list parameters{};
  /// Those between the parameters and the body, each with its operands.
  std::vector<std::string_view> directives{};
  std::string_view alias_of{};
  /// Where its body starts in the unit. It is parsed only if the kernel may call it.
  std::size_t body_offset{};
  body code{};
};

struct unit {
  std::string_view text;
  unsigned version{};         ///< 85 for 8.5.
  std::string_view target{};  ///< Such as "sm_90a".
  unsigned architecture{};    ///< 90 for that.
  bool is_debug{};
  std::vector<std::string_view> pragmas{};
  /// The first thing outside the bodies that the parser does not know.
  std::string_view unknown_directive{};
  name_table variables{};
  name_table functions{};
};

/// A parameter, result or local variable of an inlined call. All lie in one array.
struct framed_variable {
  id variable;
  id frame;
  std::string_view name;  ///< As the callee knows it.
  std::uint64_t offset;
};

struct program {
  std::vector<unit> units;
  std::vector<variable> variables;
  std::vector<function> functions;
  /// The first definition of each public name.
  name_table public_variables;
  name_table public_functions;
  /// For each frame, the call that was inlined. The first is the kernel's own, and has none.
  std::vector<origin> frames{origin{}};
  std::vector<framed_variable> framed;
  id frame_array = none;

  id add(const variable& one) {
    variables.push_back(one);
    return static_cast<id>(variables.size() - 1);
  }

  /// What a name outside any function means in a unit once all units are linked, or `none`.
  [[nodiscard]] id variable_named(id in_unit, std::string_view name) const {
    const id own = look_up(units[in_unit].variables, name);
    if (own == none || !variables[own].is_public) return own;
    const id defined = look_up(public_variables, name);
    return defined != none ? defined : own;
  }

  [[nodiscard]] id function_named(id in_unit, std::string_view name) const {
    const id found = follow_link(look_up(units[in_unit].functions, name));
    if (found == none || functions[found].alias_of.empty()) return found;
    const function& alias = functions[found];
    return follow_link(look_up(units[alias.unit].functions, alias.alias_of));
  }

 private:
  [[nodiscard]] id follow_link(id own) const {
    if (own == none || !functions[own].is_public) return own;
    const id defined = look_up(public_functions, functions[own].name);
    return defined != none ? defined : own;
  }
};

inline bool returns_in_registers(const program& whole, const function& one) {
  return !one.results.empty() && whole.variables[one.results[0]].space == state_space::reg;
}

}  // namespace chunked::detail::ptx
