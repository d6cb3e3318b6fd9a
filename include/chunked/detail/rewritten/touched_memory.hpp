#pragma once

#include <chunked/detail/checkpoint/field_streams.hpp>
#include <chunked/detail/checkpoint/identity.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/ptx/saving/kernel_describer.hpp>
#include <chunked/detail/rewritten/declared_targets.hpp>
#include <chunked/detail/rewritten/variable_claim.hpp>
#include <chunked/detail/xxh64.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The words of a call's arguments that may be addresses.
template <class Lazy>
std::vector<ptx::argument_word> find_likely_words(const rewritten_call& call,
                                                  const declared_targets<Lazy>& targets) {
  std::vector<ptx::argument_word> words;
  for (ptx::id i = 0; i < call.count; ++i) {
    const bool is_pointer = call.descriptions != nullptr && call.descriptions[i].is_pointer;
    for (std::uint64_t offset = 0; offset + 8 <= call.sizes[i]; offset += 8) {
      std::uint64_t value = 0;
      std::memcpy(&value, static_cast<const std::byte*>(call.arguments[i]) + offset, sizeof value);
      if (is_pointer || targets.looks_like_address(value)) words.push_back({i, offset, is_pointer});
    }
  }
  return words;
}

/// The arguments and variables that a rewritten kernel touches, as one job has them: where its
/// pointers lead, what has to be the same after a restart, and what has to be saved.
template <class Lazy = void>
class touched_memory {
 public:
  /// Refuses a kernel that may write memory which a restart would lose.
  /// @param home The module of the original kernel.
  touched_memory(const ptx::state_map& map, const rewritten_call& call, module_api& modules,
                 module_handle home, const declared_targets<Lazy>& targets, job_memory& memory)
      : map_(&map) {
    memory.await_earlier_work();
    for (const ptx::outer_memory& one : map.outer) {
      if (one.argument != ptx::none) {
        outer_.push_back({{call.arguments[one.argument], call.sizes[one.argument]}, one.name});
        continue;
      }
      const device_variable found =
          modules.find_variable(home, one.symbol).value_or(device_variable{});
      const auto address = reinterpret_cast<std::uintptr_t>(found.address);
      outer_.push_back({found, without_controls(source_name({one.symbol.c_str()})),
                        targets.is(buffer_role::ignored, address)});
      if (is_saved(outer_.size() - 1)) claim_.add(found.address, outer_.back().label);
    }
    for (const ptx::address_root& root : map.roots) {
      values_.push_back(value_of(root, memory));
      if (is_pointer(root) && root.is_written) check_declared(root, values_.back(), targets);
    }
  }

  [[nodiscard]] bool saves_variables() const {
    bool saves = false;
    for (std::size_t i = 0; i < outer_.size(); ++i) saves = saves || is_saved(i);
    return saves;
  }

  /// Fills in the regions that the device has not.
  void add_starts(std::vector<std::uint64_t>& starts) const {
    for (ptx::id region = 0; region < starts.size() && region / 2 < values_.size(); ++region) {
      if (starts[region] == unknown_start) starts[region] = values_[region / 2];
    }
  }

  static constexpr std::uint64_t unknown_start = ~std::uint64_t{0};

  /// Each piece is a fact of its own, so that a release which tells more or fewer of them apart
  /// still opens the file.
  void identify(facts& identity, const rewritten_call& call, const declared_targets<Lazy>& targets,
                job_memory& memory) const {
    identity.push_back({"hash of the kernel's PTX", to_hex(map_->code_hash)});
    for (ptx::id i = 0; call.descriptions != nullptr && i < call.count; ++i) {
      if (!holds_pointer(i)) identify_argument(identity, i, call.descriptions[i]);
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (is_pointer(map_->roots[i])) identify_pointer(identity, i, targets);
    }
    for (const ptx::root_pair& pair : map_->pairs) identify_distance(identity, pair, targets);
    for (ptx::id i = 0; i < outer_.size(); ++i) {
      if (map_->outer[i].is_written || outer_[i].is_ignored) continue;
      for (const index_range& range : numbers_in(i)) identify_numbers(identity, i, range, memory);
    }
  }

  void save(std::vector<saved_variable>& variables, memory_copier& memory) const {
    for (std::size_t i = 0; i < outer_.size(); ++i) {
      if (!is_saved(i)) continue;
      const device_variable& own = outer_[i].place;
      variables.push_back({map_->outer[i].name, std::vector<std::byte>(own.bytes)});
      memory.copy(variables.back().content.data(), own.address, own.bytes);
    }
  }

  /// Null unless this job has such a variable to restore.
  [[nodiscard]] void* place_for(const saved_variable& saved) const {
    for (std::size_t i = 0; i < outer_.size(); ++i) {
      if (map_->outer[i].name != saved.name || map_->outer[i].argument != ptx::none ||
          outer_[i].is_ignored)
        continue;
      require_fit(saved.content.size() == outer_[i].place.bytes);
      return outer_[i].place.address;
    }
    return nullptr;
  }

  /// Refuses a file that was written while such a variable was declared with ignore().
  void check_all_are_in(const std::vector<saved_variable>& variables) const {
    for (std::size_t i = 0; i < outer_.size(); ++i) {
      bool is_there = !is_saved(i);
      for (const saved_variable& one : variables)
        is_there = is_there || one.name == map_->outer[i].name;
      if (!is_there)
        throw snapshot_refused("lacks the variable " + outer_[i].label +
                               ", which the kernel writes");
    }
  }

 private:
  struct outer {
    device_variable place;  ///< An argument's is on the host.
    std::string label;      ///< For messages.
    bool is_ignored{};
  };

  static bool is_pointer(const ptx::address_root& root) {
    return root.is == ptx::address_root::kind::word && root.is_address;
  }

  [[nodiscard]] bool is_saved(std::size_t index) const {
    return map_->outer[index].is_written && map_->outer[index].argument == ptx::none &&
           !outer_[index].is_ignored && outer_[index].place.bytes != 0;
  }

  [[nodiscard]] bool holds_pointer(ptx::id argument) const {
    bool holds = false;
    for (const ptx::address_root& root : map_->roots)
      holds = holds || (is_pointer(root) && map_->outer[root.outer].argument == argument);
    return holds;
  }

  [[nodiscard]] std::string name_of(const ptx::address_root& root) const {
    return "byte " + std::to_string(root.offset) + " of " + map_->outer[root.outer].name;
  }

  [[nodiscard]] std::uint64_t value_of(const ptx::address_root& root, memory_copier& memory) const {
    if (root.outer == ptx::none) return 0;
    const device_variable& holder = outer_[root.outer].place;
    if (root.is == ptx::address_root::kind::variable)
      return reinterpret_cast<std::uintptr_t>(holder.address);
    std::uint64_t value = 0;
    if (root.is_address && root.offset + sizeof value <= holder.bytes) {
      memory.copy(&value, static_cast<const std::byte*>(holder.address) + root.offset,
                  sizeof value);
    }
    return value;
  }

  void check_declared(const ptx::address_root& root, std::uint64_t address,
                      const declared_targets<Lazy>& targets) const {
    if (address == 0 || targets.is(buffer_role::kept, address) ||
        targets.is(buffer_role::ignored, address))
      return;
    const outer& holder = outer_[root.outer];
    const std::string within =
        holder.place.bytes > 8 ? "the pointer at byte " + std::to_string(root.offset) + " of " : "";
    throw error(
        failure::misuse,
        "the kernel has a store through " + within +
            (map_->outer[root.outer].argument != ptx::none ? "its " : "the variable ") +
            holder.label +
            ", which lies in no buffer that options.checkpoint keeps, so a restart would lose "
            "what it wrote. Declare that memory with keep(), or with ignore() if it is scratch.");
  }

  void identify_pointer(facts& identity, std::size_t index,
                        const declared_targets<Lazy>& targets) const {
    const ptx::address_root& root = map_->roots[index];
    const std::uint64_t address = values_[index];
    identity.push_back({"pointer at " + name_of(root), address != 0 ? "not null" : "null"});
    const std::string target = root.is_accessed && address != 0 ? targets.describe(address) : "";
    if (!target.empty()) identity.push_back({"target of the pointer at " + name_of(root), target});
    if (root.low_bits == 0) return;
    identity.push_back({"value under the mask " + std::to_string(root.low_bits) +
                            " of the pointer at " + name_of(root),
                        std::to_string(address & root.low_bits)});
  }

  /// Pointers that are only compared may lie anywhere, unless one is the other's end.
  void identify_distance(facts& identity, const ptx::root_pair& pair,
                         const declared_targets<Lazy>& targets) const {
    const ptx::address_root& first = map_->roots[pair.first];
    const ptx::address_root& second = map_->roots[pair.second];
    const auto [low, high] = std::minmax(values_[pair.first], values_[pair.second]);
    if (low == 0 || (!pair.takes_distance && first.is_accessed && second.is_accessed)) return;
    if (targets.are_in_one_allocation(low, high)) {
      identity.push_back(
          {"distance from the pointer at " + name_of(first) + " to that at " + name_of(second),
           std::to_string(static_cast<std::int64_t>(values_[pair.second] - values_[pair.first]))});
    } else if (pair.takes_distance) {
      ptx::refuse_checkpoint(ptx::root_table<Lazy>::unrelated_distance);
    }
  }

  /// The bytes that the kernel may read, but for its pointers.
  [[nodiscard]] std::vector<index_range> numbers_in(ptx::id index) const {
    const ptx::outer_memory& own = map_->outer[index];
    const std::uint64_t size = outer_[index].place.bytes;
    std::vector<index_range> read =
        own.is_read_anywhere ? std::vector<index_range>{{0, size}} : own.numbers;
    std::vector<index_range> pointers;
    for (const ptx::address_root& root : map_->roots) {
      if (is_pointer(root) && root.outer == index)
        pointers.push_back({root.offset, root.offset + 8});
    }
    for (std::vector<index_range>* const list : {&read, &pointers}) {
      std::sort(list->begin(), list->end(),
                [](index_range a, index_range b) { return a.begin < b.begin; });
    }
    std::vector<index_range> numbers;
    std::uint64_t next = 0;
    for (const index_range& range : read) {
      const std::uint64_t end = (std::min)(range.end, size);
      next = (std::max)(next, range.begin);
      for (const index_range& pointer : pointers) {
        if (pointer.end <= next || pointer.begin >= end) continue;
        if (next < pointer.begin) append_range(numbers, {next, pointer.begin});
        next = pointer.end;
      }
      if (next < end) append_range(numbers, {std::exchange(next, end), end});
    }
    return numbers;
  }

  void identify_numbers(facts& identity, ptx::id index, index_range range,
                        memory_copier& memory) const {
    const byte_buffer piece((std::min<std::uint64_t>)(piece_bytes, range.size()));
    xxh64 hash;
    for_each_piece(range.size(), [&](std::size_t at, std::size_t size) {
      memory.copy(piece.data(),
                  static_cast<const std::byte*>(outer_[index].place.address) + range.begin + at,
                  size);
      hash.add(piece.data(), size);
    });
    const ptx::outer_memory& own = map_->outer[index];
    identity.push_back({"content of bytes " + std::to_string(range.begin) + " to " +
                            std::to_string(range.end) + " of " + own.name,
                        "XXH64 " + to_hex(hash.digest()),
                        own.argument == ptx::none ? outer_[index].label : ""});
  }

  const ptx::state_map* map_;
  std::vector<outer> outer_;
  std::vector<std::uint64_t> values_;  ///< Of each root, if the host knows it.
  variable_claim<Lazy> claim_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
