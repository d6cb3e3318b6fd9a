#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Makes the code use the original module's global variables, and its values for pointers to
// functions. They come from a table that the host fills in, so the text is the same in every run.
//
//   before:  ld.global.u32 x, [counter];
//   after:   ld.const.u64 t, [addresses+8]; ld.global.u32 x, [t];
namespace chunked::detail::ptx {

/// Whether it is data that the compiler made, such as a string, and that nothing can change. The
/// new module has a copy of its own.
inline bool is_literal(const variable& one) {
  const std::string_view name = one.name;
  const bool is_made_up = begins_with(name, "$str") || begins_with(name, "_$_") ||
                          begins_with(name, "__const_$_") || begins_with(name, "__unnamed_") ||
                          begins_with(name, "__cudart_") ||
                          begins_with(name, "__PRETTY_FUNCTION__");
  return is_made_up && !one.is_extern && !one.holds_addresses;
}

/// If two files have a variable of one name, the linked module has that name for both, and the host
/// cannot look up either.
template <class Lazy = void>
void check_name_is_unique(const program& whole, const variable& one) {
  for (id other = 0; other < whole.units.size(); ++other) {
    const id found = look_up(whole.units[other].variables, one.name);
    if (found == none || other == one.unit) continue;
    if (one.is_public && whole.variables[found].is_public) continue;
    allow_only(slicing::not_at_all,
               joined({"the variable ", one.name, ", a name that two files have"}));
  }
}

template <class Lazy = void>
class variable_sharer {
 public:
  /// @param table_is_constant False if the kernel's own constants leave no room for it.
  variable_sharer(const program& whole, bool table_is_constant)
      : program_(&whole),
        load_(table_is_constant ? "ld.const.u64" : "ld.global.nc.u64"),
        variable_entry_(whole.variables.size(), none),
        function_entry_(whole.functions.size(), none) {}

  void run(body& code) {
    if (code.blocks.empty()) return;
    point_to_original_constants(code);
    for (block& own : code.blocks) {
      std::vector<instruction> old = std::exchange(own.code, {});
      for (instruction& one : old) {
        for (std::size_t i = 0; i < one.operands.size(); ++i) {
          if (one.does == effect::call && i == 1) continue;
          for (term& part : one.operands[i]) replace(part, code, own);
        }
        own.code.push_back(std::move(one));
      }
    }
  }

  [[nodiscard]] const std::vector<imported_address>& table() const { return table_; }

 private:
  /// A pointer to a constant may be stored or compared, so it must point into the original module
  /// and not to the new module's copy. This marks each such variable by setting its term's `text`
  /// to `in_original`.
  void point_to_original_constants(body& code) const {
    const flow_graph graph(code);
    const definitions written(code, graph);
    for (block& own : code.blocks) {
      for (instruction& one : own.code) {
        if (one.base() != "cvta" || !one.has(".const")) continue;
        const instruction* const source = written.only(one.single(1));
        term target =
            source != nullptr && source->base() == "mov" ? source->single(1) : one.single(1);
        if (target.kind != term_kind::variable) {
          allow_only(slicing::not_at_all, "a computed pointer into constant memory");
        }
        if (is_literal(program_->variables[target.index])) continue;
        target.text = in_original;
        one.opcode = "mov.u64";
        one.operands[1] = {target};
      }
    }
  }

  void replace(term& part, body& code, block& own) {
    const id entry = entry_for(part);
    if (entry == none) return;
    id value = code.add_register(".b64");
    own.code.push_back(
        constant_load(load_, value, text_term(address_table_name), std::size_t{8} * entry));
    if (part.value != 0) {
      const id start = std::exchange(value, code.add_register(".b64"));
      own.code.push_back(
          computation("add.s64", {reg_term(value), reg_term(start), number_term(part.value)}));
    }
    part = reg_term(value);
  }

  id entry_for(const term& part) {
    if (part.kind == term_kind::function) {
      id& entry = function_entry_[part.index];
      if (entry == none) entry = add(find_in_vtables(part.index));
      return entry;
    }
    if (part.kind != term_kind::variable) return none;
    const variable& named = program_->variables[part.index];
    if ((named.space != state_space::global && part.text != in_original) || is_literal(named))
      return none;
    id& entry = variable_entry_[part.index];
    if (entry == none) {
      check_name_is_unique(*program_, named);
      entry = add({std::string(named.name)});
    }
    return entry;
  }

  id add(const imported_address& entry) {
    table_.push_back(entry);
    return static_cast<id>(table_.size() - 1);
  }

  /// Only a vtable is sure to still hold what its initialiser says.
  [[nodiscard]] imported_address find_in_vtables(id wanted) const {
    for (const variable& table : program_->variables) {
      if (table.name.find("_ZTV") == std::string_view::npos || type_bytes(table.type) != 8)
        continue;
      for (const function_slot& slot : table.named_values) {
        if (program_->function_named(table.unit, slot.function) != wanted) continue;
        check_name_is_unique(*program_, table);
        return {std::string(table.name), true, slot.offset};
      }
    }
    allow_only(slicing::not_at_all, joined({"a pointer to ", program_->functions[wanted].name,
                                            ", which is no virtual function"}));
  }

  static constexpr std::string_view in_original = "original";

  const program* program_;
  const char* load_;
  id_list variable_entry_;
  id_list function_entry_;
  std::vector<imported_address> table_;
};

}  // namespace chunked::detail::ptx
