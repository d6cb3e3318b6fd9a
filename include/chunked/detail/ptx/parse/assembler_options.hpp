#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace chunked::detail::ptx {

/// Those of ptxas's options that bear on a kernel's result.
struct assembler_options {
  unsigned optimisation = 3;
  bool fuses = true;
};

/// Reads ptxas's command line, in which the last value of a repeated option holds. An option that
/// it does not know is an obstacle.
class assembler_options_parser {
 public:
  explicit assembler_options_parser(std::string_view line) : rest_(line) {}

  assembler_options parse(bool is_debug) {
    assembler_options found;
    bool has_debug_option = false;
    bool compiles_fast = false;
    if (is_debug) found.optimisation = 0;
    for (std::string_view name = next_word(); !name.empty(); name = next_word()) {
      name.remove_prefix((std::min)(name.find_first_not_of('-'), name.size()));
      if (is_among(name, "O0 O1 O2 O3 O4")) {
        found.optimisation = static_cast<unsigned>(name[1] - '0');
      } else if (is_among(name, "O opt-level")) {
        const std::string_view level = next_word();
        if (!is_among(level, "0 1 2 3 4")) unknown(name);
        found.optimisation = static_cast<unsigned>(level[0] - '0');
      } else if (name == "fmad") {
        found.fuses = next_word() != "false";
      } else if (is_among(name, "g device-debug")) {
        has_debug_option = true;
      } else if (is_among(name, "Ofc Ofast-compile")) {
        const std::string_view level = next_word();
        if (!is_among(level, "0 max")) unknown(name);
        compiles_fast = level == "max";
      } else if (is_among(name, "maxrregcount m machine arch gpu-name split-compile")) {
        next_word();
      } else if (!is_among(name,
                           "dont-merge-basicblocks no-bb-merge return-at-end ret-end "
                           "lineinfo generate-line-info c compile-only v verbose m64 w "
                           "disable-warnings Werror warning-as-error suppress-stack-size-warning "
                           "suppress-debug-info preserve-relocs") &&
                 !begins_with(name, "warn-")) {
        unknown(name);
      }
    }
    found.fuses = found.fuses && !has_debug_option && !compiles_fast;
    return found;
  }

 private:
  [[noreturn]] static void unknown(std::string_view name) {
    allow_only(slicing::not_at_all, joined({"been built with the ptxas option ", name}));
  }

  std::string_view next_word() {
    rest_.remove_prefix((std::min)(rest_.find_first_not_of(" ="), rest_.size()));
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" ="));
    rest_.remove_prefix(word.size());
    return word;
  }

  std::string_view rest_;
};

}  // namespace chunked::detail::ptx
