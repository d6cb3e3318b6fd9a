#pragma once

#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>

#include <regex.h>

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

// The command's options, and how they reach the library that it preloads into each process.
namespace chunked_run {

using chunked::duration;

inline constexpr const char* settings_variable = "CHUNKED_RUN_INTERNAL";

// The exit statuses are those of timeout(1).
inline constexpr int status_over_limit = 124;
inline constexpr int status_own_failure = 125;
inline constexpr int status_cannot_execute = 126;
inline constexpr int status_not_found = 127;

inline constexpr int pattern_flags = REG_EXTENDED | REG_NOSUB;

struct settings {
  duration budget{};
  double duty = 1;
  duration limit{};  ///< 0 for none.
  bool progress{};
  bool stress{};
  bool outer_loops{};
  bool interrupt{};
  bool every_launch{};
  bool summary{};
  std::string only{};  ///< Empty for all kernels.

  [[nodiscard]] bool has_limit() const { return limit > duration::zero(); }
  /// Stress and rests would otherwise miss the short launches.
  [[nodiscard]] bool slices_short_launches() const { return every_launch || stress || duty < 1; }
  [[nodiscard]] bool times_every_launch() const { return summary || has_limit(); }
};

inline constexpr std::array switches{&settings::progress,     &settings::stress,
                                     &settings::outer_loops,  &settings::interrupt,
                                     &settings::every_launch, &settings::summary};

/// Numbers, each with a space behind it, and then the pattern.
inline std::string to_text(const settings& given) {
  std::string text;
  for (const double number : {given.budget.count(), given.duty, given.limit.count()})
    text += chunked::detail::exact_text(number) + ' ';
  for (const auto member : switches) text += given.*member ? "1 " : "0 ";
  return text + given.only;
}

/// Nothing for a text that to_text() has not made.
inline std::optional<settings> settings_from(std::string_view text) {
  bool is_whole = true;
  const auto take_number = [&] {
    double number = 0;
    const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    const auto length = static_cast<std::size_t>(end - text.data());
    is_whole = is_whole && length != 0 && text.substr(length, 1) == " ";
    if (is_whole) text.remove_prefix(length + 1);
    return number;
  };
  settings read{duration{take_number()}, take_number(), duration{take_number()}};
  for (const auto member : switches) read.*member = take_number() != 0;
  read.only = text;
  return is_whole ? std::optional(read) : std::nullopt;
}

}  // namespace chunked_run
