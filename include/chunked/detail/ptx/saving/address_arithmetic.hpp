#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/saving/address_value.hpp>
#include <chunked/detail/ptx/saving/register_values.hpp>
#include <chunked/detail/ptx/saving/root_table.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace chunked::detail::ptx {

/// What an instruction that touches no memory makes of addresses. An address can be moved to
/// another run only if it is a root plus a number, so any operation on one that is not known here
/// is refused.
template <class Lazy = void>
class address_arithmetic {
 public:
  struct outcome {
    address_value value;
    std::size_t carrier{};  ///< The operand whose root the result has, if it is one alone.
  };

  address_arithmetic(const instruction& one, register_values<Lazy>& values, root_table<Lazy>& roots)
      : one_(&one), values_(&values), roots_(&roots) {}

  outcome run() {
    outcome made = compute();
    if (element_bytes(*one_) == 2 && !one_->has(".wide") && one_->base() != "cvt")
      made.value.place = made.value.place.cut_to(2);
    return made;
  }

 private:
  using value = address_value;
  using evidence = typename root_table<Lazy>::evidence;

  outcome compute() {
    const std::string_view base = one_->base();
    bool is_scalar = one_->does == effect::compute && one_->operands.size() > 1;
    for (const operand& terms : one_->operands) is_scalar = is_scalar && terms.size() == 1;
    if (base == "isspacep") return {{value::number}};
    if (base == "setp") return compare();
    if (!is_scalar) return other();
    if (base == "mov") return {at(1), 1};
    if (base == "selp") return choose();
    if (base == "cvta") return change_space();

    const bool is_whole = one_->opcode.find(".f") == std::string::npos &&
                          !has_any(*one_, ".cc .sat .hi") &&
                          is_among(one_->type(), "s16 u16 b16 s32 u32 b32 s64 u64 b64");
    if (!is_whole || has_half_of_grid_barrier()) return other();
    if (base == "cvt") return convert();
    if (base == "add" || base == "sub") return sum();
    if (base == "mad") return product_and_sum();
    if (base == "not" || base == "neg")
      return is_address(1) ? outcome{negative(at(1)), 1} : other();
    if (base == "min" || base == "max") return extreme();
    return is_among(base, "and or xor") ? bitwise() : other();
  }

  value at(std::size_t place) { return values_->of(*one_, place); }
  bool is_address(std::size_t place) { return values_->is_address(one_->single(place)); }
  [[nodiscard]] bool lacks(const value& source) const {
    return source.traits == 0 && values_->waits_for_values;
  }

  integer_set factor(std::size_t place) {
    return one_->has(".wide") && one_->type()[0] == 'u' ? at(place).place.as_unsigned()
                                                        : at(place).place;
  }

  bool has_half_of_grid_barrier() {
    for (std::size_t i = 1; i < one_->operands.size(); ++i) {
      if (at(i).roots == id_list{root_table<Lazy>::half_of_grid_barrier}) return true;
    }
    return false;
  }

  /// grid.sync() puts its address together from two special registers.
  outcome join_halves() {
    const bool is_half = is_among(one_->base(), "cvt shl");
    return {{value::positive,
             {is_half ? root_table<Lazy>::half_of_grid_barrier : root_table<Lazy>::grid_barrier}}};
  }

  outcome other() {
    if (is_among(one_->base(), "cvt shl mov bfi or") && has_half_of_grid_barrier())
      return join_halves();
    const bool is_plain = one_->does == effect::compute && one_->base() != "mov";
    value made = is_plain ? value{value::number} : opaque_number();
    for (std::size_t i = one_->has_result ? 1 : 0; i < one_->operands.size(); ++i) {
      const value source = at(i);
      if (lacks(source)) return {};
      roots_->use_as_number(source, *one_);
      made.traits |= source.traits & value::opaque;
    }
    const integer_set second = at(2).place;
    if (begins_with(one_->opcode, "mul.lo") || begins_with(one_->opcode, "mul.wide")) {
      made.place = factor(1).times(factor(2));
    } else if (one_->base() == "shl" && second.is_exact() && second.offset >= 0 &&
               second.offset < 30) {
      made.place = at(1).place.times(integer_set::of(std::int64_t{1} << second.offset));
    } else if (one_->base() == "and" && second.is_exact()) {
      made.place = integer_set::of(0, second.offset & -second.offset,
                                   second.offset < 0 ? -integer_set::distant : 0,
                                   second.offset < 0 ? integer_set::distant : second.offset);
    }
    return {made};
  }

  outcome choose() {
    value either = at(1);
    either.add(at(2));
    return {either};
  }

  outcome change_space() {
    value moved = at(1);
    roots_->suspect(moved, evidence::conversion);
    if (one_->has(".global") || !moved.is_address()) return {moved, 1};
    moved.traits &= ~(value::in_space | value::generic);
    moved.traits |= one_->has(".to") ? value::in_space : value::generic;
    return {moved, 1};
  }

  /// The low bits of an address move with it. Only one within a state space has no others.
  outcome convert() {
    const std::size_t to = one_->opcode.find('.');
    const auto bytes =
        type_bytes(std::string_view(one_->opcode).substr(to, one_->opcode.rfind('.') - to));
    const auto source_bytes = static_cast<std::uint64_t>(element_bytes(*one_));
    const value source = at(1);
    if (!is_address(1)) {
      roots_->use_words(source, bytes);
      if (lacks(source)) return {};
      integer_set place =
          bytes >= source_bytes ? source.place.cut_to(element_bytes(*one_)) : integer_set{};
      if (bytes > source_bytes && one_->type()[0] == 'u') place = place.as_unsigned();
      return {{value::number | (source.traits & value::opaque), {}, place}};
    }
    bool is_short = !source.has(value::generic) && source_bytes >= 4;
    for (const id root : source.roots)
      is_short = is_short && roots_->space_of(root) != state_space::global;
    if (bytes < 2 || (bytes > source_bytes && !is_short)) roots_->use_as_number(source, *one_);
    return {source, 1};
  }

  static value negative(value turned) {
    const unsigned signs = (turned.has(value::positive) ? value::negated : 0) |
                           (turned.has(value::negated) ? value::positive : 0);
    turned.traits = (turned.traits & ~(value::positive | value::negated)) | signs;
    turned.place = {};
    return turned;
  }

  static value moved_by(value start, const integer_set& distance) {
    if (start.has(value::null)) start.traits = (start.traits & ~value::null) | value::number;
    start.place = start.place.plus(distance);
    return start;
  }

  /// Either may yet turn out to be an address, so the sum keeps their words.
  outcome sum_of_numbers(const value& first, const value& second) {
    value made{value::number | ((first.traits | second.traits) & value::opaque),
               {},
               first.place.plus(second.place)};
    for (const value* const part : {&first, &second}) {
      roots_->use_words(*part);
      for (const id root : part->roots) {
        if (roots_->all[root].bytes == 8) made.add({made.traits, {root}, made.place});
      }
    }
    return {made};
  }

  outcome sum() {
    const bool subtracts = one_->base() == "sub";
    const value first = at(1);
    value second = at(2);
    if (lacks(first) || lacks(second)) return {};
    if (subtracts) {
      const integer_set place = second.place.times(integer_set::of(-1));
      second = negative(second);
      second.place = place;
    }
    if (!is_address(1) && !is_address(2)) return sum_of_numbers(first, second);
    if (is_address(1) && is_address(2)) return difference(first, second);

    const value& start = is_address(1) ? first : second;
    const value& distance = is_address(1) ? second : first;
    roots_->use_words(distance);
    if (subtracts || start.has(value::negated)) roots_->suspect(distance, evidence::only_if_likely);
    return {moved_by(start, distance.place), is_address(1) ? 1U : 2U};
  }

  outcome difference(const value& first, const value& second) {
    if ((first.traits & second.traits & (value::positive | value::negated)) != 0) {
      roots_->use_as_number(first, *one_);
    }
    roots_->suspect(first, evidence::use);
    roots_->suspect(second, evidence::use);
    roots_->relate(first, second, true);
    return {{value::number}};
  }

  outcome product_and_sum() {
    const value first = at(1);
    const value second = at(2);
    const value start = at(3);
    if (lacks(first) || lacks(second) || lacks(start)) return {};
    roots_->use_as_number(first, *one_);
    roots_->use_as_number(second, *one_);
    const value product{value::number | ((first.traits | second.traits) & value::opaque),
                        {},
                        factor(1).times(factor(2))};
    return is_address(3) ? outcome{moved_by(start, product.place), 3}
                         : sum_of_numbers(product, start);
  }

  /// A minimum or maximum. The two addresses must keep their distance after a restart, so either
  /// root serves.
  outcome extreme() {
    if (!is_address(1) && !is_address(2)) return other();
    value first = at(1);
    const value second = at(2);
    for (const value* const part : {static_cast<const value*>(&first), &second}) {
      roots_->suspect(*part, evidence::use);
      if (part->has(value::number | value::null | value::negated))
        roots_->refuse(root_table<Lazy>::unrelated_distance);
    }
    roots_->relate(first, second, true);
    first.place = {};
    return {first, 1};
  }

  outcome compare() {
    for (std::size_t own = 1; own <= 2; ++own) {
      const value first = at(own);
      const value second = at(3 - own);
      const bool is_null_test = second.traits == value::null;
      for (const id root : is_null_test ? first.roots : id_list{}) {
        roots_->all[root].is_tested_for_null = roots_->all[root].bytes == 8;
      }
      // Of a pointer that is only tested, nothing else has to be the same in the next run.
      if (!is_null_test || first.roots.size() != 1 || !roots_->all[first.roots[0]].is_likely)
        roots_->use_words(first);
      if (!first.is_address() || is_null_test) continue;
      roots_->suspect(second, evidence::use);
      // Pointers that may each have several roots are taken to have the same, as C++ demands.
      const bool is_ordered = !has_any(*one_, ".eq .ne");
      roots_->relate(first, second,
                     is_ordered && roots_->addresses_in(first).size() == 1 &&
                         roots_->addresses_in(second).size() == 1);
      const bool is_like =
          second.is_address()
              ? second.has(value::negated) == first.has(value::negated) &&
                    !second.has(value::opaque)
              : second.traits == 0 || (second.place.is_exact() && !first.has(value::in_space));
      if (!is_like) roots_->use_as_number(first, *one_);
    }
    return {{value::number}};
  }

  /// Compilers use and, or and xor to test and round addresses, and to add to those whose low bits
  /// they know.
  outcome bitwise() {
    if (is_address(1) == is_address(2)) {
      outcome made = other();
      // A word that is rounded may yet turn out to be an address.
      if (made.value.traits != 0 && one_->base() != "xor")
        made.value.roots = sum_of_numbers(at(1), at(2)).value.roots;
      return made;
    }
    const std::size_t carrier = is_address(1) ? 1 : 2;
    value start = at(carrier);
    const value mask = at(3 - carrier);
    if (lacks(start) || lacks(mask)) return {};
    roots_->use_words(mask);
    const std::int64_t bits = mask.place.offset;
    const bool is_and = one_->base() == "and";
    if (!mask.place.is_exact())
      return is_and ? other() : change_low_bits(start, mask.place, carrier);
    if (one_->base() == "xor" && bits == -1) return {negative(start), carrier};
    roots_->look_at_low_bits(start, static_cast<std::uint64_t>(is_and && bits < 0 ? ~bits : bits),
                             *one_);
    if (is_and && bits >= 0) return {{value::number}};

    std::int64_t unit = 1;
    while (unit <= (bits < 0 ? ~bits : bits)) unit *= 2;
    const bool is_sum =
        one_->base() == "or" && start.place.stride % unit == 0 && (start.place.offset & bits) == 0;
    return {moved_by(start, is_sum ? mask.place : integer_set{}), carrier};
  }

  /// In a variable of its own, a kernel can count on no more alignment than it has declared.
  outcome change_low_bits(const value& start, const integer_set& mask, std::size_t carrier) {
    bool is_own = true;
    for (const id root : start.roots) is_own = is_own && roots_->is_private(root);
    if (!is_own) {
      std::int64_t bits = 0;
      while (bits < (mask.low < 0 ? integer_set::distant : mask.high)) bits = 2 * bits + 1;
      roots_->look_at_low_bits(start, static_cast<std::uint64_t>(bits), *one_);
    }
    return {moved_by(start, {}), carrier};
  }

  const instruction* one_;
  register_values<Lazy>* values_;
  root_table<Lazy>* roots_;
};

}  // namespace chunked::detail::ptx
