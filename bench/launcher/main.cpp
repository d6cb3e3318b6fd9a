// Measures whole programs with and without chunked-run. The exit status is 1 if one has failed, or
// has printed something else under it.
//
//   launcher_benchmarks [--benchmark_filter=...] [COMMAND...]
//
// Each COMMAND is a line for the shell. CUPTI gives its longest launch, alone and at a budget of
// 16 ms. What it prints is compared, so it has to filter out any times.

#include <benchmark/benchmark.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

struct finished_program {
  std::string out;
  std::string err;
  double whole_ms;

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
  const auto began = std::chrono::steady_clock::now();
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  finished_program result{take_file(out), take_file(err), took.count()};
  if (status != 0) throw std::runtime_error(command + " has failed: " + result.err);
  return result;
}

std::string launcher_with(const std::string& options) {
  return beside_this_program("../../bin/chunked-run") + " " + options + " --";
}

void check_same(const finished_program& alone, const finished_program& under) {
  if (alone.out.empty() || alone.out != under.out)
    throw std::runtime_error("the output was\n" + alone.out + "and is now\n" + under.out);
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The two ways take turns to go first, after a round that fills the caches.
void measure_cost(benchmark::State& state, const std::string& command, const std::string& options,
                  int rounds) {
  const std::array<std::string, 2> launchers{"", launcher_with(options)};
  std::map<std::string, std::array<std::vector<double>, 2>> times;
  const finished_program first = run(launchers[1], command);
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    const auto way = static_cast<std::size_t>((turn + 1) / 2 % 2);
    const finished_program result = run(launchers[way], command);
    check_same(first, result);
    times["whole"][way].push_back(result.whole_ms);
    for (const std::string part : {"work", "warm"})
      times[part][way].push_back(result.figures(part + "_ms")[0]);
  }
  for (const auto& [part, ways] : times) {
    state.counters[part + "_ms"] = median(ways[0]);
    state.counters[part + "_ratio"] = median(ways[1]) / median(ways[0]);
  }
}

void measure_interrupts(benchmark::State& state, const std::string& framework) {
  const std::vector<double> waits =
      run(launcher_with("--interrupt"),
          "python3 " + beside_this_program("frameworks.py") + " " + framework + " endless")
          .figures("interrupt_ms");
  state.counters["median_ms"] = median(waits);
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
  check_same(alone, under);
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
        [=](auto& state) { measure_cost(state, launches + kind, "", kind == "both" ? 1 : 11); });
  }
  for (const std::string option : {"--summary", "--limit=1min", "--every-launch"}) {
    add("option/" + option,
        [=](auto& state) { measure_cost(state, launches + "same", option, 1); });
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
