#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/passes/share_variables.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/saving/address_value.hpp>
#include <chunked/detail/ptx/saving/state_map.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// Eight bytes of an argument that may well be an address.
struct argument_word {
  id argument;
  std::uint64_t offset;
  bool is_pointer;  ///< By its type. Otherwise it only looks like an address.
};

/// The roots of one kernel, which address_flow.hpp defines, and what it is found to do with them.
///
/// A word counts as a number until the code uses it as an address. So a number that only looks like
/// an address stays a number in every run.
template <class Lazy = void>
class root_table {
 public:
  struct root : address_root {
    id variable = none;
    std::uint64_t bytes{};       ///< Of a word, which is shorter than 8 only in an argument.
    std::uint64_t used_bytes{};  ///< Those of them that are used as a number.
    bool is_likely{};

    std::vector<index_range> reads{};    ///< Of a variable, at fixed places.
    std::vector<index_range> indexed{};  ///< And what it may read at computed ones.
  };

  /// The offset of a word that stands for all that are read at a computed place in an argument.
  static constexpr std::uint64_t any_word = ~std::uint64_t{0};
  static constexpr id grid_barrier = 0;
  static constexpr id half_of_grid_barrier = 1;

  root_table(const program& whole, id kernel, const std::vector<argument_word>& words)
      : program_(&whole), of_variable_(whole.variables.size(), none) {
    add(address_root::kind::grid_barrier).is_address = true;
    add(address_root::kind::half_of_grid_barrier).is_address = true;
    const id_list& parameters = whole.functions[kernel].parameters;
    for (const argument_word& one : words) {
      if (one.argument >= parameters.size()) continue;
      const id word = of_word(parameters[one.argument], one.offset, 8);
      all[word].is_likely = true;
      all[word].is_address = one.is_pointer;
    }
  }

  /// All arrays of dynamic shared memory are one.
  id of_variable(id named) {
    const variable& own = program_->variables[named];
    id& known =
        own.space == state_space::shared && own.bytes == 0 ? dynamic_shared_ : of_variable_[named];
    if (known == none) {
      known = static_cast<id>(all.size());
      add(address_root::kind::variable, named).is_address = true;
    }
    return known;
  }

  /// From now on the first stands for the second. Returns false if it stands for a third.
  bool alias(id actual, id formal) {
    const id own = of_variable(formal);
    const id earlier = std::exchange(of_variable_[actual], own);
    return earlier == none || earlier == own;
  }

  id of_word(id holder, std::uint64_t offset, std::uint64_t bytes) {
    const auto [entry, is_new] = words_.emplace(
        joined({std::to_string(holder), " ", std::to_string(offset), " ", std::to_string(bytes)}),
        static_cast<id>(all.size()));
    if (is_new) {
      root& added = add(address_root::kind::word, holder);
      added.offset = offset;
      added.bytes = bytes;
    }
    return entry->second;
  }

  /// Null unless the root is where a variable lies.
  [[nodiscard]] const variable* variable_at(id one) const {
    return all[one].is == address_root::kind::variable ? &program_->variables[all[one].variable]
                                                       : nullptr;
  }

  [[nodiscard]] state_space space_of(id one) const {
    const variable* const own = variable_at(one);
    return own != nullptr ? own->space : state_space::global;
  }

  /// Whether it is a variable that starts undefined for each block or thread.
  [[nodiscard]] bool is_private(id one) const {
    return space_of(one) <= state_space::shared && !variable_at(one)->is_kernel_parameter;
  }

  [[nodiscard]] id_list addresses_in(const address_value& value) const {
    id_list found;
    for (const id one : value.roots) {
      if (all[one].is_address) found.push_back(one);
    }
    return found;
  }

  /// Whether it is an address, but not always one from the same root.
  [[nodiscard]] bool is_mixed(const address_value& value) const {
    return value.is_address() && (value.has(address_value::number | address_value::null) ||
                                  addresses_in(value).size() > 1);
  }

  // The others collect what one pass over the code shows.

  void forget_uses() {
    problem.clear();
    pairs.clear();
    suspects_[0] = suspects_[1] = {};
    for (root& one : all) {
      one.is_accessed = one.is_tested_for_null = one.is_written = false;
      one.used_bytes = one.low_bits = 0;
      one.reads.clear();
      one.indexed.clear();
    }
  }

  /// @param what Completes the sentence "the kernel ...".
  void refuse(const std::string& what) {
    if (problem.empty()) problem = what;
  }

  void use_words(const address_value& value, std::uint64_t bytes = 8) {
    for (const id one : value.roots) {
      all[one].used_bytes = (std::max)(all[one].used_bytes, (std::min)(bytes, all[one].bytes));
    }
  }

  void use_as_number(const address_value& value, const instruction& user) {
    use_words(value);
    if (value.is_address())
      refuse(joined({"computes with the bits of an address (", user.opcode, ")"}));
  }

  enum class evidence : std::uint8_t {
    conversion,  ///< Between state spaces. No offset has been added to it yet.
    use,
    only_if_likely,
  };

  /// Notes that the value is an address, which in a sum of words is that of the likely one.
  void suspect(const address_value& value, evidence why) {
    bool wants_likely = why == evidence::only_if_likely;
    for (const id one : value.roots)
      wants_likely = wants_likely || (all[one].is_likely && !all[one].is_address);
    for (const id one : value.roots) {
      if (all[one].is_address || all[one].bytes != 8 || (wants_likely && !all[one].is_likely))
        continue;
      suspects_[why == evidence::conversion ? 0 : 1].push_back(one);
    }
  }

  /// Makes addresses of the words with the best evidence. Returns whether there were any.
  bool promote() {
    const id_list& best = suspects_[suspects_[0].empty() ? 1 : 0];
    for (const id one : best) all[one].is_address = true;
    return !best.empty();
  }

  void relate(const address_value& some, const address_value& others, bool takes_distance) {
    for (const id first : addresses_in(some)) {
      for (const id second : addresses_in(others)) {
        if (first == second) continue;
        if (all[first].is == address_root::kind::word &&
            all[second].is == address_root::kind::word) {
          add_pair({(std::min)(first, second), (std::max)(first, second), takes_distance});
        } else if (takes_distance) {
          refuse(unrelated_distance);
        }
      }
    }
  }

  /// These bits of the value have to be the same in the next run.
  void look_at_low_bits(const address_value& value, std::uint64_t bits, const instruction& user) {
    // The alignment of cudaMalloc.
    constexpr std::uint64_t usual_alignment = 256;
    for (const id one : addresses_in(value)) {
      all[one].low_bits |= bits;
      const variable* const own = variable_at(one);
      if (bits >= (own != nullptr ? own->alignment : usual_alignment)) use_as_number(value, user);
    }
  }

  static constexpr const char* unrelated_distance =
      "takes the distance or the order of addresses that may lie in different buffers";

  std::vector<root> all;
  std::vector<root_pair> pairs;
  std::string problem;  ///< The first reason to refuse the kernel, or empty.

 private:
  root& add(address_root::kind is, id named = none) {
    root& added = all.emplace_back();
    added.is = is;
    added.variable = named;
    return added;
  }

  void add_pair(const root_pair& added) {
    for (root_pair& known : pairs) {
      if (known.first != added.first || known.second != added.second) continue;
      known.takes_distance = known.takes_distance || added.takes_distance;
      return;
    }
    pairs.push_back(added);
  }

  const program* program_;
  id_list of_variable_;
  id dynamic_shared_ = none;
  std::map<std::string, id> words_;
  id_list suspects_[2];
};

}  // namespace chunked::detail::ptx
