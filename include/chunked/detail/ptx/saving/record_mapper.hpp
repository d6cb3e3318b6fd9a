#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/passes/route_resumes.hpp>
#include <chunked/detail/ptx/printer.hpp>
#include <chunked/detail/ptx/runtime/state_copies.hpp>
#include <chunked/detail/ptx/saving/address_flow.hpp>
#include <chunked/detail/ptx/saving/file_names.hpp>
#include <chunked/detail/ptx/saving/state_map.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace chunked::detail::ptx {

/// Says what the bytes of a kernel's records are in terms of the original PTX, and which of them
/// are addresses. What it cannot say is left in the flow's `roots.problem`.
template <class Lazy = void>
class record_mapper {
 public:
  record_mapper(const program& whole, const body& code, address_flow<Lazy>& flow,
                const file_names<Lazy>& names, const id_list& tags, state_map& map)
      : program_(&whole), code_(&code), flow_(&flow), names_(&names), tags_(&tags), map_(&map) {}

  void run(const resume_routes& routes, const kernel_state& state) {
    for (const saved_array& one : state.shared) add_shared(one);
    if (!state.dynamic_shared.name.empty()) add_shared(state.dynamic_shared);
    check_names(map_->shared);

    const flow_graph graph(*code_);
    for (const id at : graph.order()) {
      if (!code_->blocks[at].point.exists()) continue;
      const route_step& step = routes.steps[routes.last_step_at[resume_block(*code_, at)]];
      if (map_->places.size() < step.first_number) map_->places.resize(step.first_number);
      map_->places[step.first_number - 1] = describe(code_->blocks[at].point.from, step, state);
    }
  }

  /// PTX that writes the address of each region in a variable to its place in the array at %c_s.
  [[nodiscard]] std::string report_addresses(const printer& text) const {
    std::string statements;
    for (id region = 0; region < map_->regions.size(); ++region) {
      const variable* const own = flow_->roots.variable_at(region / 2);
      if (own == nullptr || map_->regions[region].empty()) continue;
      const bool is_generic = region % 2 != 0;
      const bool is_original =
          !is_literal(*own) && (own->space == state_space::global ||
                                (own->space == state_space::constant && is_generic));
      const term start = flow_->start_of(region / 2);
      if (is_original || !is_in_kernel(start.index, text)) continue;
      statements += "  mov.u64 %c_x, ";
      text.add_term(start, statements);
      statements += ";\n";
      if (is_generic)
        statements += joined({"  cvta", generic_space(own->space), ".u64 %c_x, %c_x;\n"});
      statements += joined({"  st.global.u64 [%c_s+", std::to_string(8 * region), "], %c_x;\n"});
    }
    return statements;
  }

 private:
  using value = address_value;

  static constexpr const char* unclear_register =
      "holds a pointer through a loop that it has read from local or shared memory, where it may "
      "point into several buffers or be a number";
  static constexpr const char* unclear_memory =
      "has a place in local or shared memory that may hold pointers into several buffers, or a "
      "pointer and a number";

  static const char* generic_space(state_space space) {
    if (space == state_space::shared) return ".shared";
    return space == state_space::constant ? ".const" : ".local";
  }

  /// A callee that is not inlined has returned before any point, so nothing uses a pointer into it.
  [[nodiscard]] bool is_in_kernel(id named, const printer& text) const {
    const variable& own = program_->variables[named];
    const id_list& all = text.variables();
    if (own.space >= state_space::shared)
      return std::find(all.begin(), all.end(), named) != all.end();
    return own.is_kernel_parameter ||
           std::find(locals_.begin(), locals_.end(), named) != locals_.end();
  }

  id name_region(id root, bool is_generic) {
    const auto& own = flow_->roots.all[root];
    is_generic = is_generic && flow_->roots.space_of(root) != state_space::global;
    const id region = region_of(root, is_generic);
    if (map_->regions.size() <= region) map_->regions.resize(region + 1);
    std::string& name = map_->regions[region];
    if (!name.empty()) return region;
    if (own.is == address_root::kind::half_of_grid_barrier)
      flow_->roots.refuse("holds a part of an address through a loop");
    name = own.variable != none ? names_->of_variable(own.variable) : "grid barrier";
    if (own.is == address_root::kind::word)
      name = joined({"byte ", std::to_string(own.offset), " of ", name});
    if (is_generic) name.insert(0, "generic ");
    if (std::count(map_->regions.begin(), map_->regions.end(), name) > 1)
      flow_->roots.refuse(same_names);
    return region;
  }

  static constexpr const char* same_names = "has two variables of one name";

  void check_names(const std::vector<saved_value>& values) {
    name_table seen;
    for (const saved_value& one : values) {
      if (!seen.emplace(one.name, 0).second) flow_->roots.refuse(same_names);
    }
  }

  void check_form(const address_value& held) {
    if (held.has(value::negated)) flow_->roots.refuse("holds a part of an address through a loop");
    if (held.has(value::in_space) && held.has(value::generic)) {
      flow_->roots.refuse("holds generic addresses and those of a state space in one place");
    }
  }

  std::vector<address_cells> addresses_in(id variable) {
    const std::vector<memory_cell> cells =
        flow_->memory.cells_of(flow_->roots.of_variable(variable));
    std::vector<address_cells> found;
    for (const memory_cell& cell : cells) {
      if (!cell.value.is_address()) continue;
      // An access is aligned.
      const integer_set place =
          cell.place.stride % cell.bytes == 0
              ? cell.place
              : integer_set::of(0, cell.bytes, cell.place.low, cell.place.high);
      address_value held;
      for (const memory_cell& other : cells) {
        if (!place.overlaps(cell.bytes, other.place, other.bytes)) continue;
        held.add(other.bytes == cell.bytes || other.value.traits == value::null ? other.value
                                                                                : opaque_number());
      }
      const id_list roots = flow_->roots.addresses_in(held);
      check_form(held);
      // An address within a state space may be 0, and so may the low half of any.
      const bool may_seem_null = held.has(value::in_space) || cell.bytes < 8;
      if (roots.size() != 1 || held.has(value::number) ||
          (held.has(value::null) && may_seem_null)) {
        flow_->roots.refuse(unclear_memory);
      } else if (place.high >= 0) {
        const auto stride =
            static_cast<std::uint64_t>(place.is_exact() ? cell.bytes : place.stride);
        const auto skipped =
            static_cast<std::uint64_t>((std::max)(place.low, place.offset) - place.offset);
        found.push_back({static_cast<std::uint64_t>(place.offset) + round_up(skipped, stride),
                         stride, static_cast<std::uint64_t>(place.high),
                         static_cast<std::uint32_t>(cell.bytes),
                         name_region(roots[0], held.has(value::generic)), held.has(value::null)});
      }
    }
    return found;
  }

  void add_shared(const saved_array& one) {
    map_->shared.push_back(
        {names_->of_variable(one.variable), one.offset, one.bytes, addresses_in(one.variable)});
    map_->shared.back().region = name_region(flow_->roots.of_variable(one.variable), false);
  }

  saved_place describe(const origin& from, const route_step& step, const kernel_state& state) {
    if (!from.exists()) flow_->roots.refuse("has a loop with no instruction");
    saved_place place{names_->of(from), step.first_number};
    for (const saved_register& one : step.saved) {
      const register_source::kind is = code_->sources[one.reg].is;
      if (is == register_source::kind::counter) {
        place.counters.push_back(one.offset);
      } else if (is == register_source::kind::added) {
        flow_->roots.refuse("has a loop within a call's passing of its arguments");
      } else if (is != register_source::kind::tag) {
        place.values.push_back(describe(one, step));
      }
    }
    for (const saved_array& one : state.local) add_local(one, from, place);
    check_names(place.values);
    return place;
  }

  saved_value describe(const saved_register& one, const route_step& step) {
    saved_value made{names_->of(code_->sources[one.reg]), one.offset,
                     type_bytes(code_->registers[one.reg])};
    if (one.reg >= tags_->size()) return made;
    const address_value& held = flow_->values.of_register(one.reg);
    if (!held.is_address()) return made;
    check_form(held);
    for (const id root : flow_->roots.addresses_in(held)) {
      made.addresses.push_back({0, made.bytes, 0, static_cast<std::uint32_t>(made.bytes),
                                name_region(root, held.has(value::generic)), false});
    }
    for (const saved_register& other : step.saved) {
      if (other.reg == (*tags_)[one.reg]) made.tag = other.offset;
    }
    if (flow_->roots.is_mixed(held) && made.tag == none) flow_->roots.refuse(unclear_register);
    return made;
  }

  /// Of the inlined calls' variables, only those of the calls that the thread is in have a value.
  void add_local(const saved_array& array, const origin& from, saved_place& place) {
    if (array.variable == none) return;
    locals_.push_back(array.variable);
    if (array.variable != program_->frame_array) {
      place.values.push_back({names_->of_variable(array.variable), array.offset, array.bytes,
                              addresses_in(array.variable)});
      return;
    }
    for (id frame = from.frame; frame != 0; frame = program_->frames[frame].frame) {
      for (const framed_variable& one : program_->framed) {
        if (one.frame != frame) continue;
        place.values.push_back({names_->of(one), array.offset + one.offset,
                                program_->variables[one.variable].bytes,
                                addresses_in(one.variable)});
      }
    }
  }

  const program* program_;
  const body* code_;
  address_flow<Lazy>* flow_;
  const file_names<Lazy>* names_;
  const id_list* tags_;
  state_map* map_;
  id_list locals_;  ///< The kernel's own arrays.
};

}  // namespace chunked::detail::ptx
