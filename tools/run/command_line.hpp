#pragma once

#include "settings.hpp"

#include <chunked/version.hpp>

#include <argp.h>
#include <regex.h>

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

namespace chunked_run {

struct command {
  settings given;
  char** program{};  ///< Its name and arguments, and then a null.
};

/// Reads the arguments with glibc's argp, which ends the process for --help and for a mistake.
class command_line {
 public:
  static command parse(int count, char** arguments) {
    static const std::string version = "chunked-run " + std::to_string(CHUNKED_VERSION_MAJOR) +
                                       '.' + std::to_string(CHUNKED_VERSION_MINOR) + '.' +
                                       std::to_string(CHUNKED_VERSION_PATCH);
    argp_program_version = version.c_str();
    argp_err_exit_status = status_own_failure;
    const argp parser{known_options.data(), take, "-- PROGRAM [ARGUMENT...]", help, {}, {}, {}};
    command result;
    argp_parse(&parser, count, arguments, ARGP_IN_ORDER, nullptr, &result);
    // While a thread waits in a copy to the host, a cancel gets through only between two slices.
    if (result.given.budget == duration::zero())
      result.given.budget = duration{result.given.interrupt ? 0.03 : 0.1};
    return result;
  }

 private:
  /// Past the letters, so that no option has a short form.
  enum key : int {
    budget = 256,
    duty,
    limit,
    only,
    progress,
    stress,
    outer_loops,
    interrupt,
    every_launch,
    summary,
  };

  static constexpr const char* help =
      "Runs a CUDA program, unchanged, with each long kernel cut into short launches."
      "\vA TIME is a number and a unit: us, ms, s, min or h. The exit status is the program's, or "
      "124 after --limit, 125 for a failure of chunked-run, 126 if the program cannot be run, and "
      "127 if it is not found.\n\nExample: chunked-run --interrupt --progress -- python3 "
      "simulate.py";

  static constexpr std::array<argp_option, 11> known_options{{
      {"budget", budget, "TIME", 0,
       "No launch should take longer (default: 100ms, or 30ms with --interrupt)", 0},
      {"duty", duty, "SHARE", 0,
       "Keep the GPU busy for only this share of the time, such as 0.5. Launches then block", 0},
      {"limit", limit, "TIME", 0, "End the program with status 124 if a kernel runs longer", 0},
      {"only", only, "REGEX", 0, "Slice only the kernels whose names have a match", 0},
      {"progress", progress, nullptr, 0, "Show the progress of long kernels on stderr", 0},
      {"stress", stress, nullptr, 0, "Cut even short launches into many slices, as a test", 0},
      {"outer-loops", outer_loops, nullptr, 0,
       "Suspend threads only in outermost loops, which is faster but may overrun", 0},
      {"interrupt", interrupt, nullptr, 0,
       "Let Ctrl-C cancel the running kernels, and then reach the program", 0},
      {"every-launch", every_launch, nullptr, 0, "Also slice launches that have been short so far",
       0},
      {"summary", summary, nullptr, 0, "At exit, print a line for each kernel on stderr", 0},
      {},
  }};

  static error_t take(int which, char* value, argp_state* state) {
    command& result = *static_cast<command*>(state->input);
    settings& given = result.given;
    switch (which) {
      case budget:
        given.budget = read_time("--budget", value, state);
        return 0;
      case limit:
        given.limit = read_time("--limit", value, state);
        return 0;
      case duty:
        given.duty = read_share(value, state);
        return 0;
      case only:
        check_pattern(value, state);
        given.only = value;
        return 0;
      case progress:
        return turn_on(given.progress);
      case stress:
        return turn_on(given.stress);
      case outer_loops:
        return turn_on(given.outer_loops);
      case interrupt:
        return turn_on(given.interrupt);
      case every_launch:
        return turn_on(given.every_launch);
      case summary:
        return turn_on(given.summary);
      case ARGP_KEY_ARG:
        // All that follows is the program's.
        result.program = state->argv + std::exchange(state->next, state->argc) - 1;
        return 0;
      case ARGP_KEY_NO_ARGS:
        argp_error(state, "no program is named. Give it after --, as in: chunked-run -- ./render");
        return 0;
      default:
        return ARGP_ERR_UNKNOWN;
    }
  }

  static error_t turn_on(bool& setting) {
    setting = true;
    return 0;
  }

  /// The number that the text begins with, or 0, and the rest of the text.
  static std::pair<double, std::string_view> split(std::string_view text) {
    double number = 0;
    const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    return {number, text.substr(static_cast<std::size_t>(end - text.data()))};
  }

  static duration read_time(const char* option, const char* value, const argp_state* state) {
    constexpr std::array<std::pair<std::string_view, double>, 5> units{
        {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}}};
    const auto [number, unit] = split(value);
    for (const auto& [name, seconds] : units) {
      const double time = number * seconds;
      if (unit == name && std::isfinite(time) && time > 0) return duration{time};
    }
    argp_error(state,
               "%s is \"%s\", but a time is a positive number with a unit (us, ms, s, min or h), "
               "such as 16ms or 30s.",
               option, value);
    return {};
  }

  static double read_share(const char* value, const argp_state* state) {
    const auto [share, rest] = split(value);
    if (rest.empty() && share > 0 && share <= 1) return share;
    argp_error(state, "--duty is \"%s\", but it is a share above 0 and at most 1, such as 0.5.",
               value);
    return 1;
  }

  static void check_pattern(const char* value, const argp_state* state) {
    regex_t pattern{};
    const int problem = regcomp(&pattern, value, pattern_flags);
    if (problem == 0) return regfree(&pattern);
    std::array<char, 200> text{};
    regerror(problem, &pattern, text.data(), text.size());
    argp_error(state, "--only is \"%s\", which is no extended regular expression: %s.", value,
               text.data());
  }
};

}  // namespace chunked_run
