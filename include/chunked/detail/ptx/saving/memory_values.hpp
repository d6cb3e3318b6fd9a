#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/saving/address_value.hpp>
#include <chunked/detail/ptx/saving/register_values.hpp>
#include <chunked/detail/ptx/saving/root_table.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// What stores of one size may put at some places of a variable.
struct memory_cell {
  integer_set place;
  std::int64_t bytes;
  address_value value;
};

/// Follows addresses through local and shared memory, and notes which other memory is read and
/// written.
template <class Lazy = void>
class memory_values {
 public:
  /// What one element of a load may give.
  struct reading {
    address_value value;
    std::vector<memory_cell> cells;
    id variable = none;  ///< The root of the cells, if their places tell them apart.
  };

  memory_values(register_values<Lazy>& values, root_table<Lazy>& roots)
      : values_(&values), roots_(&roots) {}

  static bool is_address_operand(const operand& terms) {
    return terms.size() > 2 && terms[0].text == "[";
  }

  /// The offset that follows the base of an address.
  static integer_set offset_in(const operand& terms) {
    if (terms.size() == 3) return integer_set::of(0);
    return terms.size() == 5 && terms[2].text == "+" && terms[3].kind == term_kind::number
               ? integer_set::of(terms[3].value)
               : integer_set{};
  }

  void start_round() { cells_.clear(); }

  [[nodiscard]] std::vector<memory_cell> cells_of(id root) const {
    return root < cells_.size() ? cells_[root] : std::vector<memory_cell>{};
  }

  void follow(const instruction& one) {
    if (is_among(one.base(), "prefetch prefetchu applypriority createpolicy")) {
      return values_->add_to_results(one, opaque_number());
    }
    if (one.has(".tensor")) roots_->refuse(joined({"has the instruction ", one.opcode}));
    const bool is_plain = one.operands.size() >= 2 && element_bytes(one) != 0;
    if (is_plain && one.base() == "ld" && is_address_operand(one.operands[1])) return load(one);
    if (is_plain && one.base() == "st" && is_address_operand(one.operands[0])) return store(one);
    other(one);
  }

  reading read(const instruction& one, std::int64_t element) {
    const std::int64_t bytes = element_bytes(one);
    // The library's own parameter has no variable.
    if (one.operands[1][1].kind == term_kind::text) return {opaque_number(), {}};
    const address_value source = target_of(one, one.operands[1]);
    const integer_set place = source.place.plus(integer_set::of(element * bytes));
    reading found;
    std::size_t addresses = 0;
    for (const id root : source.roots) gather(root, place, bytes, found.cells);
    bool are_apart =
        source.roots.size() == 1 && source.has(value::in_space) != source.has(value::generic);
    for (const memory_cell& cell : found.cells) {
      if (cell.bytes != bytes && cell.value.is_address())
        roots_->refuse("reads an address in pieces, or together with other values");
      if (cell.bytes != bytes) {
        const bool is_start = place.is_exact() && place.is(cell.place);
        roots_->use_words(cell.value, is_start ? static_cast<std::uint64_t>(bytes) : 8);
      }
      addresses += cell.value.is_address() ? 1U : 0U;
      found.value.add(cell.bytes == bytes || cell.value.traits == value::null ? cell.value
                                                                              : opaque_number());
      are_apart = are_apart && cell.bytes == bytes && cell.place.is_exact() &&
                  !roots_->is_mixed(cell.value);
    }
    if (found.cells.empty() && (!values_->waits_for_values ||
                                (source.traits != 0 && !values_->is_address(one.operands[1][1])))) {
      found.value = opaque_number();
    }
    found.value.place = found.value.place.cut_to(bytes);
    if (are_apart && addresses <= most_words) found.variable = source.roots[0];
    return found;
  }

  /// Whether a test for null tells what a load has given.
  [[nodiscard]] bool is_told_by_null(const instruction& load, const address_value& loaded) const {
    return element_bytes(load) == 8 && !loaded.has(value::number | value::in_space) &&
           roots_->addresses_in(loaded).size() == 1;
  }

 private:
  using value = address_value;
  using evidence = typename root_table<Lazy>::evidence;

  /// These bound the work for large arrays.
  static constexpr std::size_t most_words = 64;
  static constexpr std::size_t most_cells = 256;

  static std::int64_t count_elements(const instruction& one) {
    if (one.has(".v8")) return 8;
    if (one.has(".v4")) return 4;
    return one.has(".v2") ? 2 : 1;
  }

  [[nodiscard]] bool may_reach(const instruction& one, id root) const {
    const state_space space = roots_->space_of(root);
    // It names a space for each of two addresses.
    if (one.base() == "cp") return true;
    if (one.has(".global")) return space >= state_space::constant;
    if (one.has(".shared")) return space == state_space::shared;
    if (one.has(".const")) return space == state_space::constant;
    return !has_any(one, ".local .param") || space <= state_space::local;
  }

  /// An address operand, with only the roots that the instruction can reach.
  address_value target_of(const instruction& one, const operand& terms) {
    term base = terms[1];
    integer_set offset = offset_in(terms);
    if (base.kind == term_kind::reg && base.framed != none) {
      base.value = std::exchange(offset, integer_set::of(0)).offset;
    }
    for (std::size_t i = 2; i < terms.size(); ++i)
      roots_->use_as_number(values_->of(terms[i]), one);
    address_value target = values_->of(base);
    roots_->suspect(target, evidence::use);
    if (target.has(value::opaque | value::negated) ||
        (target.has(value::number) && !target.is_address())) {
      roots_->refuse(
          "follows a pointer that it reads from global memory, copies in pieces or makes from "
          "numbers");
    }
    target.place = target.place.plus(offset);
    for (const id root : std::exchange(target.roots, {})) {
      if (!roots_->all[root].is_address || !may_reach(one, root)) continue;
      target.roots.push_back(root);
      roots_->all[root].is_accessed = true;
    }
    return target;
  }

  address_value word_at(id holder, std::uint64_t offset, std::int64_t bytes) {
    const id word = roots_->of_word(holder, offset, static_cast<std::uint64_t>(bytes));
    return {roots_->all[word].is_address ? value::positive : opaque_number().traits, {word}};
  }

  void gather(id root, const integer_set& place, std::int64_t bytes,
              std::vector<memory_cell>& found) {
    const variable* const own = roots_->variable_at(root);
    if (own != nullptr && roots_->is_private(root)) {
      for (std::size_t i = 0; root < cells_.size() && i < cells_[root].size(); ++i) {
        const memory_cell& cell = cells_[root][i];
        if (place.overlaps(bytes, cell.place, cell.bytes)) found.push_back(cell);
      }
    } else if (own == nullptr || is_literal(*own)) {
      found.push_back({{}, bytes, opaque_number()});
    } else if (place.is_exact() && place.offset >= 0) {
      const auto offset = static_cast<std::uint64_t>(place.offset);
      const bool is_word = own->is_kernel_parameter || bytes == 8;
      roots_->all[root].reads.push_back({offset, offset + static_cast<std::uint64_t>(bytes)});
      found.push_back(
          {place, bytes,
           is_word ? word_at(roots_->all[root].variable, offset, bytes) : opaque_number()});
    } else {
      const bool has_end = place.high >= 0 && place.high < integer_set::distant;
      roots_->all[root].indexed.push_back(
          {static_cast<std::uint64_t>((std::max<std::int64_t>)(place.low, 0)),
           has_end ? static_cast<std::uint64_t>(place.high + bytes) : UINT64_MAX});
      own->is_kernel_parameter&& bytes == 8
          ? gather_array(roots_->all[root].variable, own->bytes, place, found)
          : found.push_back({{}, bytes, opaque_number()});
    }
  }

  /// An array in an argument holds numbers, unless what is read from it is used as an address.
  void gather_array(id holder, std::uint64_t size, const integer_set& place,
                    std::vector<memory_cell>& found) {
    const address_value any = word_at(holder, root_table<Lazy>::any_word, 8);
    if (!any.is_address()) return found.push_back({{}, 8, any});
    for (std::uint64_t offset = 0; offset + 8 <= size; offset += 8) {
      const integer_set own = integer_set::of(static_cast<std::int64_t>(offset));
      if (!place.overlaps(8, own, 8)) continue;
      const address_value word = word_at(holder, offset, 8);
      const bool is_pointer = word.is_address() || roots_->all[word.roots[0]].is_likely;
      found.push_back({own, 8, is_pointer ? word : address_value{value::number}});
    }
  }

  void load(const instruction& one) {
    const operand results = elements_of(one.operands[0]);
    const std::int64_t count = count_elements(one);
    for (std::int64_t element = 0; element < count; ++element) {
      reading found = read(one, element);
      const bool is_apart = static_cast<std::int64_t>(results.size()) == count;
      const term& result = results.at(is_apart ? static_cast<std::size_t>(element) : 0);
      // A tag is made after the load, from its address.
      bool keeps_base = one.operands[1][1].kind == term_kind::reg;
      for (const term& part : results)
        keeps_base = keeps_base && part.index != one.operands[1][1].index;
      if (roots_->is_mixed(found.value) &&
          !(is_apart &&
            (is_told_by_null(one, found.value) || (found.variable != none && keeps_base)))) {
        found.value.traits |= value::untold;
      }
      values_->add(result, found.value);
    }
  }

  void store(const instruction& one) {
    const address_value target = target_of(one, one.operands[0]);
    const operand sources = elements_of(one.operands[1]);
    const std::int64_t count = count_elements(one);
    const std::int64_t bytes = element_bytes(one);
    for (std::int64_t element = 0; element < count; ++element) {
      const address_value stored = static_cast<std::int64_t>(sources.size()) == count
                                       ? values_->of(sources[static_cast<std::size_t>(element)])
                                       : values_->of(one, 1);
      for (const id root : target.roots)
        write(root, {target.place.plus(integer_set::of(element * bytes)), bytes, stored});
    }
  }

  void write(id root, memory_cell added) {
    roots_->all[root].is_written = roots_->space_of(root) != state_space::constant;
    // A struct is copied with its padding and its unused pointers, so a store to local or shared
    // memory is no use of a value. Only a use of the copy counts.
    if (!roots_->is_private(root)) {
      roots_->use_words(added.value);
      if (added.value.is_address()) roots_->refuse("stores an address in global memory");
      return;
    }
    if (added.value.traits == 0) return;
    if (cells_.size() <= root) cells_.resize(root + 1);
    if (cells_[root].size() > most_cells && !added.value.is_address()) added.place = {};
    for (memory_cell& known : cells_[root]) {
      if (!known.place.is(added.place) || known.bytes != added.bytes) continue;
      values_->has_changed = known.value.add(added.value) || values_->has_changed;
      return;
    }
    cells_[root].push_back(added);
    values_->has_changed = true;
  }

  /// An atomic operation, a copy, a texture or the like. It may write through its first address.
  void other(const instruction& one) {
    bool writes = !is_among(one.base(), "tex tld4 txq suld suq ldmatrix") && !one.has(".load");
    const bool is_atomic = is_among(one.base(), "atom red") && element_bytes(one) != 0;
    const std::int64_t bytes = is_atomic ? element_bytes(one) * count_elements(one) : 1;
    for (std::size_t i = one.has_result ? 1 : 0; i < one.operands.size(); ++i) {
      if (!is_address_operand(one.operands[i])) {
        roots_->use_as_number(values_->of(one, i), one);
        continue;
      }
      const address_value target = target_of(one, one.operands[i]);
      const integer_set place = is_atomic ? target.place : integer_set{};
      std::vector<memory_cell> found;
      for (const id root : target.roots) {
        gather(root, place, bytes, found);
        if (writes) write(root, {place, bytes, opaque_number()});
      }
      for (const memory_cell& cell : found) roots_->use_as_number(cell.value, one);
      writes = false;
    }
    values_->add_to_results(one, opaque_number());
  }

  register_values<Lazy>* values_;
  root_table<Lazy>* roots_;
  std::vector<std::vector<memory_cell>> cells_;  ///< For each root.
};

}  // namespace chunked::detail::ptx
