#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/saving/address_flow.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

// A register that may point into one of several buffers, or be a number, gets a tag: another
// register, which follows it and names its root. Its value could not tell the root, since a pointer
// may lie past the end of its buffer, where another buffer may begin.
//
//   before:  t = p; p = q; q = t;      after:  t = p; tag_t = tag_p; p = q; tag_p = tag_q; ...
namespace chunked::detail::ptx {

template <class Lazy = void>
class tagger {
 public:
  tagger(body& code, address_flow<Lazy>& flow)
      : code_(&code), flow_(&flow), tags_(code.registers.size(), none) {}

  /// Returns each register's tag, or `none`.
  id_list run() {
    for (id reg = 0; reg < tags_.size(); ++reg) {
      const address_value& value = flow_->values.of_register(reg);
      if (!flow_->roots.is_mixed(value) || value.has(address_value::untold)) continue;
      tags_[reg] = code_->add_register(".b32", {register_source::kind::tag, 0, reg});
    }
    const flow_graph graph(*code_);
    for (const id at : graph.order()) {
      list_ = &code_->blocks[at].code;
      for (const instruction& one : std::exchange(*list_, {})) {
        list_->push_back(one);
        if (one.has_result) tag_results(one);
      }
    }
    return tags_;
  }

 private:
  /// For a value that is not mixed.
  [[nodiscard]] term constant_tag(const address_value& value) const {
    const id_list roots = flow_->roots.addresses_in(value);
    return number_term(roots.empty() ? 0 : std::int64_t{roots[0]} + 1);
  }

  term tag_of(const term& value) {
    const bool has_own = value.kind == term_kind::reg && tags_[value.index] != none;
    return has_own ? reg_term(tags_[value.index]) : constant_tag(flow_->values.of(value));
  }

  void add(const instruction& original, instruction added) {
    added.guard = original.guard;
    added.guard_is_negated = original.guard_is_negated;
    list_->push_back(std::move(added));
  }

  term add_temporary(std::string_view type, std::string opcode,
                     std::initializer_list<term> sources) {
    const term result = reg_term(code_->add_register(type));
    list_->push_back(computation(std::move(opcode), {result}));
    for (const term& source : sources) list_->back().operands.push_back({source});
    return result;
  }

  void tag_results(const instruction& one) {
    const operand results = elements_of(one.operands[0]);
    for (std::size_t element = 0; element < results.size(); ++element) {
      const term& result = results[element];
      if (result.kind != term_kind::reg || tags_[result.index] == none) continue;
      const term tag = reg_term(tags_[result.index]);
      if (one.base() == "ld") {
        add(one, computation("mov.b32",
                             {tag, tag_of_load(one, result, static_cast<std::int64_t>(element))}));
      } else if (one.base() == "selp") {
        add(one, computation("selp.b32",
                             {tag, tag_of(one.single(1)), tag_of(one.single(2)), one.single(3)}));
      } else {
        add(one, computation("mov.b32", {tag, tag_of_result(one)}));
      }
    }
  }

  term tag_of_result(const instruction& one) {
    if (one.does != effect::compute) return number_term(0);
    const auto made = address_arithmetic<Lazy>(one, flow_->values, flow_->roots).run();
    return flow_->roots.is_mixed(made.value) ? tag_of(one.single(made.carrier))
                                             : constant_tag(made.value);
  }

  term tag_of_load(const instruction& one, const term& result, std::int64_t element) {
    const auto found = flow_->memory.read(one, element);
    if (!flow_->roots.is_mixed(found.value)) return constant_tag(found.value);
    if (flow_->memory.is_told_by_null(one, found.value)) {
      const term is_set =
          add_temporary(".pred", joined({"setp.ne", bits_of(result)}), {result, number_term(0)});
      return add_temporary(".b32", "selp.b32", {constant_tag(found.value), number_term(0), is_set});
    }

    // Each cell has its own root, so the place that was read tells.
    const term& base = one.operands[1][1];
    const std::string_view bits = bits_of(base);
    const term offset = add_temporary(bits, joined({"sub.s", bits.substr(2)}),
                                      {base, start_of(found.variable, base)});
    const std::int64_t beyond =
        flow_->memory.offset_in(one.operands[1]).offset + element * element_bytes(one);
    term tag = number_term(0);
    for (const memory_cell& cell : found.cells) {
      if (!cell.value.is_address()) continue;
      const term is_it = add_temporary(".pred", joined({"setp.eq", bits}),
                                       {offset, number_term(cell.place.offset - beyond)});
      tag = add_temporary(".b32", "selp.b32", {constant_tag(cell.value), tag, is_it});
    }
    return tag;
  }

  [[nodiscard]] std::string_view bits_of(const term& reg) const {
    return type_bytes(code_->registers[reg.index]) == 8 ? ".b64" : ".b32";
  }

  /// The address of a root's variable, in the form that `like` has.
  term start_of(id root, const term& like) {
    const std::string_view bits = bits_of(like);
    const term start = add_temporary(bits, joined({"mov", bits}), {flow_->start_of(root)});
    if (!flow_->values.of(like).has(address_value::generic)) return start;
    const bool is_shared = flow_->roots.space_of(root) == state_space::shared;
    return add_temporary(bits, is_shared ? "cvta.shared.u64" : "cvta.local.u64", {start});
  }

  body* code_;
  address_flow<Lazy>* flow_;
  id_list tags_;
  std::vector<instruction>* list_{};
};

}  // namespace chunked::detail::ptx
