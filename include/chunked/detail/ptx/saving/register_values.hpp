#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/saving/address_value.hpp>
#include <chunked/detail/ptx/saving/root_table.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// The size of the type that an opcode ends in, or 0.
inline std::int64_t element_bytes(const instruction& one) {
  const std::size_t dot = one.opcode.rfind('.');
  return dot == std::string::npos
             ? 0
             : static_cast<std::int64_t>(type_bytes(std::string_view(one.opcode).substr(dot)));
}

/// The terms of an operand, without the braces and commas of a vector.
inline operand elements_of(const operand& terms) {
  operand elements;
  for (const term& part : terms) {
    if (!is_among(part.text, "{ } , |")) elements.push_back(part);
  }
  return elements;
}

/// What each register of a kernel and its callees may hold, anywhere in the code.
template <class Lazy = void>
class register_values {
 public:
  register_values(const program& whole, const id_list& functions, root_table<Lazy>& roots)
      : roots_(&roots),
        first_(whole.functions.size(), 0),
        frame_offset_(whole.variables.size(), 0) {
    for (const id one : functions) {
      first_[one] = values_.size();
      values_.resize(values_.size() + whole.functions[one].code.registers.size());
    }
    was_address_.resize(values_.size());
    for (const framed_variable& one : whole.framed) frame_offset_[one.variable] = one.offset;
  }

  /// Terms are of this function from now on.
  void enter(id function) { current_ = first_[function]; }

  [[nodiscard]] const address_value& of_register(id reg) const { return values_[current_ + reg]; }

  address_value of(const term& part) {
    using value = address_value;
    if (part.framed != none)
      return of_variable(part.framed,
                         part.value - static_cast<std::int64_t>(frame_offset_[part.framed]));
    if (part.kind == term_kind::variable) return of_variable(part.index, part.value);
    if (part.kind == term_kind::number)
      return {part.value == 0 ? value::null : value::number, {}, integer_set::of(part.value)};
    if (part.kind == term_kind::reg) return of_register(part.index);
    if (part.kind == term_kind::function)
      roots_->refuse("has a virtual call or a pointer to a function");
    if (begins_with(part.text, "%reserved_smem"))
      roots_->refuse("uses the shared memory that the device reserves for cooperative groups");
    if (begins_with(part.text, "%envreg"))
      return {value::positive, {root_table<Lazy>::half_of_grid_barrier}};
    return {value::number};
  }

  address_value of(const instruction& one, std::size_t place) {
    if (place >= one.operands.size()) return {address_value::number};
    if (one.operands[place].size() == 1) return of(one.operands[place][0]);
    address_value all{};
    for (const term& part : one.operands[place]) {
      if (part.kind != term_kind::text) all.add(of(part));
    }
    if (all.traits == 0) all.traits = address_value::number;
    all.place = {};
    return all;
  }

  /// Whether a term is an address. What a sum or a load gives depends on that, and is never taken
  /// back, so this also answers from the last round.
  bool is_address(const term& part) {
    return (part.kind == term_kind::reg && was_address_[current_ + part.index] != 0) ||
           of(part).is_address();
  }

  void add(const term& result, const address_value& value) {
    if (result.kind == term_kind::reg)
      has_changed = values_[current_ + result.index].add(value) || has_changed;
  }

  void add_to_results(const instruction& one, const address_value& value) {
    if (!one.has_result) return;
    for (const term& part : one.operands[0]) add(part, value);
  }

  /// Whether this round has found the same addresses as the last.
  [[nodiscard]] bool is_settled() const {
    bool is_same = true;
    for (std::size_t i = 0; i < values_.size(); ++i)
      is_same = is_same && values_[i].is_address() == (was_address_[i] != 0);
    return is_same;
  }

  void start_round() {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      was_address_[i] = values_[i].is_address() ? 1 : 0;
      values_[i] = {};
    }
  }

  bool has_changed{};
  /// At first, an instruction waits for its operands. Then, what nothing writes is a number.
  bool waits_for_values{};

 private:
  address_value of_variable(id named, std::int64_t offset) {
    const id root = roots_->of_variable(named);
    const unsigned form =
        roots_->space_of(root) == state_space::global ? 0 : address_value::in_space;
    return {address_value::positive | form, {root}, integer_set::of(offset)};
  }

  root_table<Lazy>* roots_;
  std::vector<std::size_t> first_;  ///< For each function, the place of its registers.
  std::vector<std::uint64_t> frame_offset_;
  std::size_t current_{};
  std::vector<address_value> values_;
  id_list was_address_;
};

}  // namespace chunked::detail::ptx
