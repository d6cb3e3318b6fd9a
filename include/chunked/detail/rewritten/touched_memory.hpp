#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/detail/ptx/saving/kernel_describer.hpp>
#include <chunked/detail/rewritten/declared_targets.hpp>
#include <chunked/detail/rewritten/variable_claim.hpp>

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
/// pointers lead, and which variables have to be saved.
template <class Lazy = void>
class touched_memory {
 public:
  struct outer {
    device_variable place;  ///< An argument's is on the host.
    std::string label;      ///< For messages.
    bool is_ignored{};
  };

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
                               ", which the kernel writes. Declare it with ignore(), as it was "
                               "in the job that wrote the file");
    }
  }

  static bool is_pointer(const ptx::address_root& root) {
    return root.is == ptx::address_root::kind::word && root.is_address;
  }

  /// A word of an argument that may be a pointer, although the kernel does not follow it.
  [[nodiscard]] bool is_flag(const ptx::address_root& root) const {
    return root.is_tested_for_null && root.offset != ptx::root_table<Lazy>::any_word &&
           map_->outer[root.outer].argument != ptx::none;
  }

  [[nodiscard]] const ptx::state_map& map() const { return *map_; }
  [[nodiscard]] const outer& outer_at(std::size_t index) const { return outer_[index]; }
  [[nodiscard]] std::uint64_t value_at(std::size_t root) const { return values_[root]; }

 private:
  [[nodiscard]] bool is_saved(std::size_t index) const {
    return map_->outer[index].is_written && map_->outer[index].argument == ptx::none &&
           !outer_[index].is_ignored && outer_[index].place.bytes != 0;
  }

  [[nodiscard]] std::uint64_t value_of(const ptx::address_root& root, memory_copier& memory) const {
    if (root.outer == ptx::none) return 0;
    const device_variable& holder = outer_[root.outer].place;
    if (root.is == ptx::address_root::kind::variable)
      return reinterpret_cast<std::uintptr_t>(holder.address);
    std::uint64_t value = 0;
    if ((root.is_address || is_flag(root)) && root.offset + sizeof value <= holder.bytes) {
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

  const ptx::state_map* map_;
  std::vector<outer> outer_;
  std::vector<std::uint64_t> values_;  ///< Of each root, if the host knows it.
  variable_claim<Lazy> claim_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
