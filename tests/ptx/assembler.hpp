#pragma once

#include <ptx/ptx_text.hpp>
#include <support/shell.hpp>

#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

namespace test {

/// Collects rewritten modules, and passes them to ptxas as one, which saves most of its time.
///
/// ptxas checks each module for sm_75, sm_90 and its newest architecture. Machine code costs ten
/// times as much, so it makes that only for a sample, for one architecture each. With the
/// environment variable CHUNKED_TEST_ASSEMBLE_ALL, it makes it for all modules and all three.
class assembler {
 public:
  /// @param sample_period One module in this many gets machine code.
  explicit assembler(std::size_t sample_period) : sample_period_(sample_period) {}

  /// Ignores a module that the rewriter did not write.
  void add(const std::string& text) {
    if (text.find(closing_kernel) != std::string::npos) modules_.push_back(text);
  }

  /// For a module that is not a rewritten one.
  static void check_alone(const std::string& text) {
    const shell folder;
    for (const std::string& architecture : {std::string("75"), newest(folder)})
      run_ptxas(folder, text, "sm_" + architecture);
  }

  void check() const {
    REQUIRE(!modules_.empty());
    const shell folder;
    const std::array<std::string, 3> architectures{"75", "90", newest(folder)};
    const bool wants_all = std::getenv("CHUNKED_TEST_ASSEMBLE_ALL") != nullptr;
    for (std::size_t turn = 0; turn < architectures.size(); ++turn) {
      std::string sample;
      std::string others;
      for (std::size_t i = 0; i < modules_.size(); ++i) {
        if (turn == 0 && needs_sm_80(modules_[i])) continue;
        const bool is_sampled = wants_all || i % (3 * sample_period_) == turn * sample_period_;
        std::string& joined = is_sampled ? sample : others;
        joined += with_own_names(modules_[i], i, joined.empty());
      }
      assemble(folder, sample, architectures[turn], "sm_");
      assemble(folder, others, architectures[turn], "compute_");
    }
  }

 private:
  static inline const std::string closing_kernel =
      std::string(".visible .entry ") + chunked::detail::ptx::closing_kernel_name;

  static std::string newest(const shell& folder) {
    static const std::string found =
        folder
            .run(
                "\"$PROGRAMS/ptx/ptxas\" --help | grep -o \"'sm_[0-9]*'\" | tr -dc '0-9\\n' | "
                "sort -n | tail -1 | tr -d '\\n'")
            .out;
    return found;
  }

  static bool needs_sm_80(const std::string& text) {
    return occurrences(text, "cp.async") + occurrences(text, "redux.sync") +
               occurrences(text, "%reserved_smem") !=
           0;
  }

  /// The closing kernel is the same in all modules, so only the first keeps it.
  static std::string with_own_names(const std::string& text, std::size_t number, bool is_first) {
    const std::size_t start = text.find('\n', text.find(".address_size"));
    const std::string prefix = "m" + std::to_string(number) + "_";
    const std::string kept =
        text.substr(start, is_first ? text.size() : text.find(closing_kernel) - start);
    return replaced(replaced(kept, "chunked_", prefix), ".entry ", ".entry " + prefix);
  }

  void assemble(const shell& folder, const std::string& code, const std::string& architecture,
                const std::string& kind) const {
    if (code.empty()) return;
    std::string version;
    for (const std::string& text : modules_) {
      version = std::max(version, text.substr(0, text.find('\n')));
    }
    const std::string target = architecture == "75" ? "75" : "90";
    run_ptxas(folder, version + "\n.target sm_" + target + "\n.address_size 64\n" + code,
              kind + architecture);
  }

  static void run_ptxas(const shell& folder, const std::string& text, const std::string& target) {
    folder.write("all.ptx", text);
    const command_result result =
        folder.run("\"$PROGRAMS/ptx/ptxas\" -O0 -arch=" + target + " all.ptx");
    INFO(target << ": " << result.err.substr(0, 2000));
    CHECK(result.status == 0);
  }

  std::size_t sample_period_;
  std::vector<std::string> modules_;
};

}  // namespace test
