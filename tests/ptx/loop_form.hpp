#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace test {

/// The loop `do body; while ((i += step) <relation> bound)`, in one of PTX's integer types.
struct loop_form {
  std::string type;
  std::string relation;
  std::int64_t step;

  [[nodiscard]] bool is_wide() const { return type[1] == '6'; }
  [[nodiscard]] std::uint64_t mask() const { return is_wide() ? UINT64_MAX : UINT32_MAX; }
  [[nodiscard]] std::uint64_t sign_bit() const { return mask() / 2 + 1; }

  /// The values around which signed and unsigned numbers wrap, and a plain one.
  [[nodiscard]] std::vector<std::uint64_t> edges() const {
    return {0,          1,     1000, sign_bit() - 2, sign_bit() - 1, sign_bit(), sign_bit() + 1,
            mask() - 1, mask()};
  }

  /// The value from which this many steps lead to `bound`.
  [[nodiscard]] std::uint64_t before(std::uint64_t bound, std::int64_t steps) const {
    return (bound - static_cast<std::uint64_t>(steps * step)) & mask();
  }

  /// The last value of the type, in the step's direction.
  [[nodiscard]] std::uint64_t end() const {
    return (step > 0 ? mask() : 0) ^ (type[0] == 's' ? sign_bit() : 0);
  }

  /// Starts and bounds with which the index soon wraps, and the loop then goes on for very long.
  [[nodiscard]] std::vector<std::pair<std::uint64_t, std::uint64_t>> wrapping_cases() const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> cases;
    for (const std::uint64_t start : {end(), before(end(), 5), before(end(), 5) ^ 1U}) {
      for (const std::uint64_t bound : {end(), end() ^ 1U, end() ^ sign_bit()}) {
        if (!trips(start, bound)) cases.emplace_back(start, bound);
      }
    }
    return cases;
  }

  /// An instruction that sets a register of the loop's type.
  [[nodiscard]] std::string setting(const std::string& reg, std::uint64_t value) const {
    return "mov." + type + " " + reg + ", " + std::to_string(static_cast<std::int64_t>(value)) +
           ";";
  }

  /// Counted on the host. Empty if there are over 100.
  [[nodiscard]] std::optional<unsigned> trips(std::uint64_t start, std::uint64_t bound) const {
    std::uint64_t index = start;
    for (unsigned count = 1; count <= 100; ++count) {
      index = (index + static_cast<std::uint64_t>(step)) & mask();
      if (!holds(index, bound)) return count;
    }
    return std::nullopt;
  }

  /// @param first The instruction that sets %i.
  [[nodiscard]] std::string text(const std::string& first, const std::string& bound,
                                 const std::string& body) const {
    return ".reg ." + type + " %i, %bound;\n" + first + "\n$again:\n" + body + "\nadd." + type +
           " %i, %i, " + std::to_string(step) + "; setp." + relation + "." + type + " %p0, %i, " +
           bound + "; @%p0 bra $again;\n";
  }

 private:
  [[nodiscard]] bool holds(std::uint64_t index, std::uint64_t bound) const {
    if (index == bound) return relation == "le" || relation == "ge";
    const std::uint64_t flip = type[0] == 's' ? sign_bit() : 0;
    return relation == "ne" || ((index ^ flip) < (bound ^ flip)) == (relation[0] == 'l');
  }
};

/// Each type with each relation, and steps of 1 and 3 towards the bound.
inline std::vector<loop_form> all_loop_forms() {
  std::vector<loop_form> forms;
  for (const char* const type : {"s32", "u32", "s64", "u64"}) {
    for (const std::int64_t step : {1, 3}) {
      for (const char* const relation : {"lt", "le", "ne"}) forms.push_back({type, relation, step});
      for (const char* const relation : {"gt", "ge", "ne"})
        forms.push_back({type, relation, -step});
    }
  }
  return forms;
}

}  // namespace test
