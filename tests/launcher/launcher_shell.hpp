#pragma once

#include <support/require_gpu.hpp>
#include <support/shell.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>

namespace test {

/// A kernel's line in what --summary prints.
struct summary_line {
  std::uint64_t launches{};
  std::uint64_t sliced{};
  std::uint64_t slices{};
  std::string rest;
};

inline summary_line summary_of(const std::string& kernel, const std::string& printed) {
  std::istringstream lines(printed.substr(std::min(printed.find("launches  "), printed.size())));
  for (std::string line; std::getline(lines, line);) {
    summary_line found;
    std::istringstream fields(line);
    if (line.find("  " + kernel) == std::string::npos) continue;
    std::getline(fields >> found.launches >> found.sliced >> found.slices, found.rest);
    return found;
  }
  FAIL("the summary has no line for " << kernel << ":\n" << printed);
  return {};
}

/// Runs programs with and without chunked-run. If STAND_IN_LAUNCHER names that, they run on the
/// stand-in driver. Otherwise they run on the GPU, under the command in the build folder.
class launcher_shell : public shell {
 public:
  launcher_shell() {
    if (!is_stand_in) require_gpu();
  }

  /// A scenario of runtime_scenarios.cu.
  [[nodiscard]] std::string runtime(const std::string& scenario) const {
    return program(is_stand_in ? "with_stand_in_runtime" : "with_static_runtime", scenario);
  }

  [[nodiscard]] std::string program(const std::string& name, const std::string& scenario) const {
    return "'" + folder + "/" + name + "' " + scenario + (is_stand_in ? " 160000" : " 10000000");
  }

  /// The command line, for a budget of 16 ms unless the options have another.
  [[nodiscard]] std::string under(const std::string& options, const std::string& command) const {
    return environment() + " " + launcher + " --budget 16ms " + options + " -- " + command;
  }

  [[nodiscard]] command_result plain(const std::string& command) const {
    return run(time_limit + environment() + " " + command);
  }

  [[nodiscard]] command_result launched(const std::string& options,
                                        const std::string& command) const {
    return run(time_limit + under(options, command));
  }

  /// Checks that the launcher changes neither the output nor the status, and returns its stderr.
  [[nodiscard]] std::string compare(const std::string& options, const std::string& command,
                                    int status = 0) const {
    const command_result expected = plain(command);
    INFO(expected.out << expected.err);
    REQUIRE(expected.status == status);
    REQUIRE(!expected.out.empty());
    std::filesystem::remove(path("launches"));
    const command_result got = launched(options, command);
    INFO(got.err);
    CHECK(got.status == status);
    CHECK(got.out == expected.out);
    return without_slow_slices(got.err);
  }

  /// On a GPU, any other process can make a slice too long.
  [[nodiscard]] std::string without_slow_slices(const std::string& printed) const {
    std::istringstream lines(printed);
    std::string kept;
    for (std::string line; std::getline(lines, line);) {
      if (is_stand_in || line.find(": a slice took ") == std::string::npos) kept += line + '\n';
    }
    return kept;
  }

  /// In the stand-in's simulated milliseconds, since the last compare() began to use the launcher.
  [[nodiscard]] double longest_launch() const {
    std::istringstream lines(read("launches"));
    double longest = 0;
    double length = 0;
    for (std::string stream, name; lines >> stream >> length >> name;)
      longest = std::max(longest, length);
    return longest;
  }

  /// The tests' own folder, which has the programs.
  const std::string folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const bool is_stand_in = std::getenv("STAND_IN_LAUNCHER") != nullptr;
  const std::string launcher =
      is_stand_in ? "\"$STAND_IN_LAUNCHER\"" : "'" + folder + "/../../bin/chunked-run'";

 private:
  /// CTest's own would leave the program running.
  static constexpr const char* time_limit = "timeout -s KILL 100 ";

  [[nodiscard]] std::string environment() const {
    return is_stand_in ? "env LD_LIBRARY_PATH='" + folder + "/stand_in':\"$LD_LIBRARY_PATH\""
                       : "env";
  }
};

}  // namespace test
