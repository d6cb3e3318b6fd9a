#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <string_view>

#include <cstddef>
#include <cstdint>

// Recognises the loads of a job's arguments, and those that replace_block_indices.hpp has added.

namespace chunked::detail::ptx {

/// Where a load of a kernel's parameter finds one of its results.
struct argument_place {
  id argument = none;  ///< `none` if it reads no parameter, or at a computed offset.
  std::int64_t offset{};
  std::uint32_t bytes{};
};

inline argument_place argument_read_by(const instruction& load, id result,
                                       const id_list& parameters) {
  const operand& source = load.operands[1];
  argument_place place{none, source[1].value,
                       static_cast<std::uint32_t>(type_bytes(joined({".", load.type()})))};
  for (id i = 0; source[1].kind == term_kind::variable && i < parameters.size(); ++i) {
    if (parameters[i] == source[1].index) place.argument = i;
  }
  for (const term& part : load.operands[0]) {
    if (part.kind == term_kind::reg && part.index == result) break;
    place.offset += part.text == "," ? place.bytes : 0;
  }
  return place;
}

/// 0 to 2 if the load is of one of three words from an offset on, and otherwise `none`.
inline id axis_from(const instruction& load, std::size_t offset) {
  const std::size_t axis = (static_cast<std::size_t>(load.operands[1][3].value) - offset) / 4;
  return axis < 3 ? static_cast<id>(axis) : none;
}

inline id block_axis_read_by(const instruction& one) {
  if (one.does != effect::constant_read) return none;
  const std::string_view base = one.operands[1][1].text;
  return base == shared_control_name || base == global_control_name
             ? axis_from(one, offsetof(block_control, index))
             : none;
}

inline id grid_axis_read_by(const instruction& one) {
  const bool reads_slice =
      one.does == effect::constant_read && one.operands[1][1].text == slice_parameter_name;
  return reads_slice ? axis_from(one, offsetof(slice_parameters, grid_x)) : none;
}

}  // namespace chunked::detail::ptx
