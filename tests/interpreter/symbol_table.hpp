#pragma once

#include <interpreter/program.hpp>

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_map>

namespace test::interpreter {

enum class symbol_kind { a_register, variable, function, branch_targets };

/// What a name stands for.
struct symbol {
  symbol_kind kind{};
  /// A register's slot, an address counted from `from`, or the index of a first branch target.
  word value{};
  std::size_t size{};  ///< In bytes, or in branch targets.
  state_space space{};
  origin from{};
  std::size_t shared_index{};
  function* code{};
  bool is_predicate{};
};

/// The names of a module, or of one pair of braces.
class symbol_table {
 public:
  /// False if the name is taken. A `count` declares that many registers, as `%r<8>` does.
  bool declare(std::string_view name, const symbol& meaning, std::size_t count = 0) {
    return (count == 0 ? plain_ : numbered_).emplace(name, entry{meaning, count}).second;
  }

  [[nodiscard]] std::optional<symbol> find(std::string_view name) const {
    if (const auto found = plain_.find(name); found != plain_.end()) return found->second.meaning;
    word number = 0;
    for (word scale = 1; !name.empty() && name.back() >= '0' && name.back() <= '9'; scale *= 10) {
      number += scale * static_cast<word>(name.back() - '0');
      name.remove_suffix(1);
      const auto found = numbered_.find(name);
      if (found == numbered_.end() || number >= found->second.count) continue;
      symbol one = found->second.meaning;
      one.value += number;
      return one;
    }
    return std::nullopt;
  }

 private:
  struct entry {
    symbol meaning;
    std::size_t count;
  };

  std::unordered_map<std::string_view, entry> plain_;
  std::unordered_map<std::string_view, entry> numbered_;
};

}  // namespace test::interpreter
