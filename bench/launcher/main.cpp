// Measures whole programs with and without chunked-run. The exit status is 1 if one has failed, or
// has printed something else under it.
//
//   launcher_benchmarks [--benchmark_filter=...] [COMMAND...]
//
// Each COMMAND is a line for the shell. CUPTI gives its longest launch, alone and at a budget of
// 16 ms. What it prints is compared, so it has to filter out any times.

#include "paced_program.hpp"

#include <benchmark/benchmark.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;
using launcher_bench::paced_program;

struct finished_program {
  std::string out;
  std::string err;

  /// The number on each line of stderr that begins with this word.
  [[nodiscard]] std::vector<double> figures(const std::string& word) const {
    std::vector<double> found;
    std::istringstream lines(err);
    for (std::string line; std::getline(lines, line);) {
      if (line.rfind(word + ' ', 0) == 0) found.push_back(std::stod(line.substr(word.size())));
    }
    if (found.empty()) throw std::runtime_error("no " + word + " in: " + err);
    return found;
  }
};

std::string beside_this_program(const std::string& name) {
  return "'" + (fs::read_symlink("/proc/self/exe").parent_path() / name).string() + "'";
}

std::string take_file(const fs::path& path) {
  std::ifstream file(path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  fs::remove(path);
  return text;
}

/// @param launcher What stands before the shell that runs the command.
finished_program run(const std::string& launcher, const std::string& command) {
  const fs::path stem = fs::temp_directory_path() / ("launcher-" + std::to_string(getpid()));
  const std::string out = stem.string() + ".out";
  const std::string err = stem.string() + ".err";
  setenv("MEASURED", command.c_str(), 1);
  const std::string line = launcher + " sh -c \"$MEASURED\" >'" + out + "' 2>'" + err + "'";
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  finished_program result{take_file(out), take_file(err)};
  if (status != 0) throw std::runtime_error(command + " has failed: " + result.err);
  return result;
}

std::string launcher_with(const std::string& options) {
  return beside_this_program("../../bin/chunked-run") + " " + options + " --";
}

void check_same(const std::string& alone, const std::string& under) {
  if (alone.empty() || alone != under)
    throw std::runtime_error("the output was\n" + alone + "and is now\n" + under);
}

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

/// In each round the program runs alone and under the launcher, and the two take turns. *Whole* is
/// from start to exit, *work* leaves those two out, and *warm* also the work's first part. Round 0
/// only fills the caches.
void measure_cost(benchmark::State& state, const std::string& command, const std::string& options,
                  std::size_t rounds) {
  std::map<std::string, std::vector<double>> figures;
  for (std::size_t round = 0; round <= rounds; ++round) {
    std::array ways{paced_program(command), paced_program(launcher_with(options) + " " + command)};
    const auto& [alone, under] = ways;
    for (std::size_t turn = round; !alone.has_ended() || !under.has_ended(); ++turn) {
      if (!ways[turn % 2].has_ended()) ways[turn % 2].take_turn();
    }
    check_same(alone.printed(), under.printed());
    if (round == 0) continue;
    const auto add_span = [&](const std::string& name, int first, int left_at_end) {
      const auto sum = [=](const paced_program& way) {
        return std::accumulate(way.turns_ms().begin() + first, way.turns_ms().end() - left_at_end,
                               0.0);
      };
      figures[name + "_ms"].push_back(sum(ways[0]));
      figures[name + "_ratio"].push_back(sum(ways[1]) / sum(ways[0]));
    };
    add_span("whole", 0, 0);
    add_span("work", 1, 1);
    add_span("warm", 2, 1);
  }
  for (const auto& [name, values] : figures) state.counters[name] = quantile(values, 0.5);
  for (const std::string name : {"whole_ratio", "work_ratio"}) {
    state.counters[name + "_q1"] = quantile(figures[name], 0.25);
    state.counters[name + "_q3"] = quantile(figures[name], 0.75);
  }
}

void measure_interrupts(benchmark::State& state, const std::string& framework) {
  const std::vector<double> waits =
      run(launcher_with("--interrupt"),
          "python3 " + beside_this_program("frameworks.py") + " " + framework + " endless")
          .figures("interrupt_ms");
  state.counters["median_ms"] = quantile(waits, 0.5);
  state.counters["longest_ms"] = *std::max_element(waits.begin(), waits.end());
}

void measure_launches(benchmark::State& state, const std::string& command) {
  const std::string observed =
      "CUDA_INJECTION64_PATH=" + beside_this_program("liblaunch_report.so");
  const finished_program alone = run(observed, command);
  const finished_program under = run(observed + " " + launcher_with("--budget 16ms"), command);
  state.counters["alone_longest_ms"] = alone.figures("longest_ms")[0];
  state.counters["longest_ms"] = under.figures("longest_ms")[0];
  state.counters["busy_ratio"] = under.figures("busy_ms")[0] / alone.figures("busy_ms")[0];
  check_same(alone.out, under.out);
  if (const std::size_t at = under.err.find("chunked-run: "); at != std::string::npos)
    state.SetLabel(under.err.substr(at, under.err.find('\n', at) - at));
}

/// A program's time varies by some percent with the cores that it happens to get.
void keep_to_four_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  for (std::size_t core = 0; CPU_COUNT(&cores) > 4; ++core) CPU_CLR(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

bool has_failed = false;

void add(const std::string& name, const std::function<void(benchmark::State&)>& measure) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [measure](benchmark::State& state) {
                                 for ([[maybe_unused]] auto iteration : state) {
                                   try {
                                     measure(state);
                                   } catch (const std::exception& problem) {
                                     has_failed = true;
                                     state.SetLabel(std::string("FAILED: ") + problem.what());
                                   }
                                 }
                               })
      ->Iterations(1)
      ->Unit(benchmark::kSecond);
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  keep_to_four_cores();
  const std::string launches = beside_this_program("short_launches") + " ";
  for (const std::string kind : {"same", "counted", "by_data", "both"}) {
    add("cost/" + kind,
        [=](auto& state) { measure_cost(state, launches + kind, "", kind == "both" ? 3 : 31); });
  }
  for (const std::string option : {"--summary", "--limit=1min", "--every-launch"}) {
    add("option/" + option,
        [=](auto& state) { measure_cost(state, launches + "same", option, 3); });
  }
  add("cost/training", [](auto& state) {
    measure_cost(state, "python3 " + beside_this_program("training.py"), "", 3);
  });
  for (const std::string framework : {"cupy", "numba", "triton"})
    add("interrupt/" + framework, [=](auto& state) { measure_interrupts(state, framework); });
  for (const std::string& command : std::vector<std::string>(argv + 1, argv + argc))
    add("launches/" + command.substr(0, command.find(' ')),
        [=](auto& state) { measure_launches(state, command); });
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return has_failed ? 1 : 0;
} catch (const std::exception& problem) {
  std::cerr << "launcher_benchmarks: " << problem.what() << '\n';
  return 1;
}
