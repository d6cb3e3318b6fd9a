#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/job_reads.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/value_ranges.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

// NOLINTBEGIN(misc-no-recursion): at most 24 registers deep
/// Turns the code that computes an integer into steps. Equal values get the same step.
template <class Lazy = void>
class formula_builder {
 public:
  using kind = value_step::kind;

  formula_builder(const body& code, const flow_graph& graph, const definitions& written,
                  const id_list& parameters)
      : code_(&code),
        graph_(&graph),
        written_(&written),
        parameters_(&parameters),
        step_of_(code.registers.size(), none) {}

  [[nodiscard]] const std::vector<value_step>& steps() const { return steps_; }

  id number(std::int64_t value) { return add({kind::number, 0, 0, value}); }

  id add(const value_step& step) {
    // Two that are computed alike from a register that changes may still differ.
    const bool varies = step.takes_steps() && (varies_[step.first] | varies_[step.second]) != 0;
    for (std::size_t i = steps_.size(), end = i > recent ? i - recent : 0; !varies && i-- > end;) {
      const value_step& old = steps_[i];
      if (old.is == step.is && old.first == step.first && old.second == step.second &&
          old.number == step.number && old.bits == step.bits && old.is_signed == step.is_signed) {
        return static_cast<id>(i);
      }
    }
    steps_.push_back(step);
    varies_.push_back(varies || step.is == kind::changing ? 1 : 0);
    return static_cast<id>(steps_.size() - 1);
  }

  id of(const term& value, int depth = 0) {
    if (value.kind == term_kind::number && value.value > -largest_value &&
        value.value < largest_value)
      return number(value.value);
    if (is_among(value.text, "%tid.x %tid.y %tid.z"))
      return add({kind::thread_index, 0, 0, value.text.back() - 'x'});
    if (is_among(value.text, "%ntid.x %ntid.y %ntid.z"))
      return add({kind::block_size, 0, 0, value.text.back() - 'x'});
    if (value.text == "%laneid") return add({kind::either, number(0), number(31)});

    if (value.kind != term_kind::reg) return add({kind::changing, carry_flag});
    const std::vector<location>& writes = written_->of(value.index);
    if (writes.size() != 1) return add({kind::changing, value.index});
    if (step_of_[value.index] == none)
      step_of_[value.index] = of(writes[0], value.index, depth + 1);
    return step_of_[value.index];
  }

  /// What an instruction gives the register `result`.
  id of(location place, id result, int depth = 0) {
    const id found = of_known(place, result, depth);
    return found != none ? found : add({kind::unknown, result});
  }

  /// Replaces what two sums have in common by one unknown, so that its range does not widen their
  /// distance.
  void cancel(id& one, id& other) {
    id_list own = summands(one);
    id_list others = summands(other);
    id root = none;
    for (id& part : own) {
      const auto same = std::find(others.begin(), others.end(), part);
      if (same == others.end() || steps_[part].is == kind::number ||
          steps_[part].is == kind::changing)
        continue;
      root = add({kind::unknown, carry_flag});
      part = *same = number(0);
    }
    if (root == none) return;
    one = other = root;
    for (const id part : own) one = add({kind::sum, one, part});
    for (const id part : others) other = add({kind::sum, other, part});
  }

 private:
  static constexpr int deepest = 24;
  /// The depth that a value takes whose step is worked out anew for each use.
  static constexpr int unremembered = 4;
  /// How far back an equal step is looked for.
  static constexpr std::size_t recent = 256;

  [[nodiscard]] id_list summands(id whole) const {
    id_list parts{whole};
    for (std::size_t i = 0; i < parts.size() && parts.size() < deepest;) {
      const value_step& step = steps_[parts[i]];
      if (step.is == kind::sum) parts.push_back(step.second);
      if (step.is == kind::sum || (step.is == kind::converted && step.bits >= 32)) {
        parts[i] = step.first;
      } else {
        ++i;
      }
    }
    return parts;
  }

  static value_step typed(kind is, id first, id second, std::string_view type) {
    return {is,
            first,
            second,
            0,
            static_cast<unsigned>(8 * type_bytes(joined({".", type}))),
            type[0] == 's'};
  }

  /// An unrolled loop's count comes from its remainder, which the loop after it counts down.
  id of_operand(location use, std::size_t position, int depth) {
    const term value = written_->at(use).single(position);
    if (value.kind == term_kind::reg && written_->of(value.index).size() > 1) {
      const location write = written_->last_write(value.index, use, *graph_);
      const bool is_computed = write.block != none && written_->at(write).does == effect::compute;
      const id found = is_computed ? of_known(write, value.index, depth + unremembered) : none;
      if (found != none) return found;
    }
    return of(value, depth);
  }

  id of_known(location place, id result, int depth) {
    const instruction& one = written_->at(place);
    if (one.guard != none || depth >= deepest) return none;
    if (one.base() == "cvt" && is_real(one.type()) && has_any(one, ".s32 .u32 .s64 .u64")) {
      const id whole = of_real_result(one, result, depth + 1);
      return whole != none ? add({kind::integer_of_real, whole, whole}) : none;
    }
    if (!is_among(one.type(), "s8 u8 s16 u16 b16 s32 u32 b32 s64 u64 b64") ||
        one.operands.size() < 2)
      return none;
    if (one.base() == "ld") return of_load(one, result);
    const std::string_view base = one.base();
    if (one.reg(0) != result || has_any(one, ".hi .sat .cc .relu .f16 .bf16 .f32 .f64") ||
        !is_among(base, "mov cvt cvta neg not add sub mul mad shl shr and div rem min max selp")) {
      return none;
    }
    const id first = of_operand(place, 1, depth);
    // A value that is not known is a root of its own.
    if (one.operands[1].size() != 1 || (one.reg(1) == none && steps_[first].is == kind::changing))
      return none;
    if (base == "mov") return first;
    if (base == "cvta") return one.has(".global") ? first : none;
    if (base == "cvt") return converted(converted(first, one.type()), result_type(one));
    if (base == "neg" || base == "not")
      return add({kind::difference, number(base == "neg" ? 0 : -1), first});
    return of_pair(one, first, of_operand(place, 2, depth), depth);
  }

  /// Of a conversion. Only a narrow one changes the values that a range stands for.
  static std::string_view result_type(const instruction& one) {
    const std::string_view type = std::string_view(one.opcode).substr(4, one.opcode.rfind('.') - 4);
    return is_among(type, "s8 u8 s16 u16") ? type : "s64";
  }

  id converted(id value, std::string_view type) {
    return type.substr(1) == "64" ? value : add(typed(kind::converted, value, value, type));
  }

  id of_pair(const instruction& one, id first, id second, int depth) {
    const std::string_view base = one.base();
    if (base == "add") return add({kind::sum, first, second});
    if (base == "sub") return difference(first, second);
    if (base == "selp") return add({kind::either, first, second});
    if (base == "and") return add({kind::masked, first, second});
    if (base == "shl") {
      const value_step by = steps_[second];
      if (by.is != kind::number || by.number < 0 || by.number > 60) return none;
      return add({kind::product, first, number(std::int64_t{1} << by.number)});
    }
    if (base == "mul" || base == "mad") {
      const std::string_view read_as = one.has(".wide") ? one.type() : "s64";
      const id product =
          add({kind::product, converted(first, read_as), converted(second, read_as)});
      return base == "mul" ? product : add({kind::sum, product, of(one.single(3), depth)});
    }
    kind is = base == "min" ? kind::least : kind::most;
    if (base == "div") is = kind::quotient;
    if (base == "rem") is = kind::remainder;
    if (base == "shr") is = kind::shifted_right;
    return add(typed(is, first, second, one.type()));
  }

  /// An unrolled loop counts from n - (n & 3) to 0, or from its negative.
  id difference(id first, id second) {
    for (const bool is_negated : {false, true}) {
      const value_step rest = steps_[is_negated ? first : second];
      if (rest.is != kind::masked || rest.first != (is_negated ? second : first) ||
          steps_[rest.second].is != kind::number)
        continue;
      const id rounded = add({kind::masked, rest.first, number(~steps_[rest.second].number)});
      return is_negated ? add({kind::difference, number(0), rounded}) : rounded;
    }
    return add({kind::difference, first, second});
  }

  static bool is_real(std::string_view type) { return is_among(type, "f32 f64"); }

  /// `none` unless a few instructions compute it from numbers, arguments and integers.
  id of_real(const term& value, int depth) {
    if (value.kind == term_kind::text && is_among(value.text.substr(0, 2), "0f 0F 0d 0D")) {
      const std::uint64_t bits =
          std::strtoull(std::string(value.text.substr(2)).c_str(), nullptr, 16);
      return add({kind::real_number, 0, 0, static_cast<std::int64_t>(bits),
                  value.text.size() == 10 ? 32U : 64U});
    }
    if (value.kind != term_kind::reg || written_->of(value.index).size() != 1 || depth >= deepest)
      return none;
    const instruction& source = written_->at(written_->of(value.index)[0]);
    return source.guard == none ? of_real_result(source, value.index, depth + unremembered) : none;
  }

  id of_real_result(const instruction& one, id result, int depth) {
    if (one.does == effect::constant_read) {
      const argument_place place = argument_read_by(one, result, *parameters_);
      if (place.argument == none || place.offset < 0 || place.bytes < 4) return none;
      return add({kind::real_argument, place.argument, 0, place.offset, 8 * place.bytes});
    }
    if (one.reg(0) != result || has_any(one, ".sat .f16 .bf16")) return none;
    if (one.base() == "mov") return of_real(one.single(1), depth);
    const unsigned bits = one.opcode.find(".f32") < one.opcode.find(".f64") ? 32 : 64;
    const auto step = [&](kind is, id first, id second, std::int64_t mode = 0) {
      return first != none && second != none ? add({is, first, second, mode, bits}) : none;
    };
    if (one.base() == "cvt" && is_among(one.type(), "s32 u32")) {
      const id whole = converted(of(one.single(1), depth), one.type());
      return step(kind::real_of_integer, whole, whole);
    }
    if (!is_real(one.type()) || !is_among(one.base(), "cvt add sub mul div fma")) return none;
    const id first = of_real(one.single(1), depth);
    if (one.base() == "cvt")
      return step(kind::real_rounded, first, first,
                  has_any(one, ".rzi .rmi .rpi .rni") ? one.opcode[one.opcode.find(".r") + 2] : 0);
    kind is = one.base() == "add" ? kind::real_sum : kind::real_product;
    if (one.base() == "sub") is = kind::real_difference;
    if (one.base() == "div") is = kind::real_quotient;
    const id made = step(is, first, of_real(one.single(2), depth));
    return one.base() == "fma" ? step(kind::real_sum, made, of_real(one.single(3), depth)) : made;
  }

  id of_load(const instruction& load, id result) {
    id value = none;
    if (load.does == effect::constant_read) value = of_constant(load, result);
    const std::string_view type = load.type();
    // A load fills a wider register with zeros, unless its type has a sign.
    const bool is_widened = type_bytes(code_->registers[result]) == 8 && is_among(type, "u32 b32");
    if (!is_widened && !is_among(type, "s8 u8 s16 u16 b16")) return value;
    return converted(value != none ? value : add({kind::unknown, result}), type);
  }

  id of_constant(const instruction& load, id result) {
    const argument_place place = argument_read_by(load, result, *parameters_);
    if (place.argument != none && place.offset >= 0)
      return add({kind::argument, place.argument, 0, place.offset, 8 * place.bytes});
    if (const id axis = grid_axis_read_by(load); axis != none)
      return add({kind::grid_size, 0, 0, axis});
    const id axis = block_axis_read_by(load);
    return axis != none ? add({kind::block_index, 0, 0, axis}) : none;
  }

  const body* code_;
  const flow_graph* graph_;
  const definitions* written_;
  const id_list* parameters_;
  id_list step_of_;  ///< For each register.
  std::vector<value_step> steps_;
  id_list varies_;  ///< For each step.
};

// NOLINTEND(misc-no-recursion)

}  // namespace chunked::detail::ptx
