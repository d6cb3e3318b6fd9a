// Unedited kernels with a checkpoint, for tests that stop this process and start another.
//
//   unedited_victim shapes LIFE      Runs each shape and pointer kernel for a few slices, from its
//                                    file in the current folder if there is one. LIFE is 0, 1 or 2,
//                                    and the last runs them to their ends. Prints a line for each.
//   unedited_victim search [PATH]    Prints a digest of a protein search, which saves all the time.

#include <device_array.hpp>
#include <protein_search/generated_data.hpp>
#include <protein_search/search.hpp>
#include <support/observer.hpp>
#include <unedited/hang_guard.hpp>
#include <unedited/pointer_kernels.hpp>
#include <unedited/shape_run.hpp>

#include <chunked/chunked.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

using namespace std::chrono_literals;
using namespace unedited;

constexpr int last_life = 2;

/// Each life has another budget, and the second suspends elsewhere.
chunked::options options_for(std::string_view name, int life, bool is_stressed) {
  chunked::options options =
      is_stressed ? test::stressed() : test::quiet(life == last_life ? 16ms : 2ms + 1ms * life);
  // No slice is then queued behind the last that is wanted.
  if (is_stressed) options.duty_cycle = 0.5;
  if (life == 1) options.suspend_in = chunked::suspend_in::outer_loops;
  if (life != last_life) test::cancel_after(options, is_stressed ? 1 : 3);
  options.checkpoint.path = std::string(name) + ".ckpt";
  return options;
}

/// `is_right` is asked once the job has finished.
template <class Job, class IsRight>
void report_on(std::string_view name, int life, const void* output, const Job& job,
               const IsRight& is_right) {
  if (life != 0 && !std::filesystem::exists(std::string(name) + ".ckpt")) return;
  const hang_guard guard{std::string(name)};
  std::cout << name << ' ' << output << ' ';
  try {
    const chunked::report report = job();
    if (report.outcome == chunked::outcome::cancelled) {
      std::cout << "cancelled";
    } else {
      std::cout << (report.restored ? "restored and " : "") << (is_right() ? "same" : "different");
    }
  } catch (const chunked::error& problem) {
    std::cout << problem.what();
  }
  std::cout << '\n' << std::flush;
}

void run_shape(const shape& listed, int life) {
  // Its blocks are one wave, between which only stress cuts.
  const bool is_stressed = listed.is(not_suspended);
  const shape_run run(listed, is_stressed ? listed.sizes.quick : listed.sizes.lengthy);
  chunked::options options = options_for(listed.name, life, is_stressed);
  run.declare(options.checkpoint);
  report_on(
      listed.name, life, run.output(), [&] { return run.job(options); },
      [&] {
        const words found = run.result();
        return found == run.plain_result();
      });
}

/// The first life's is an address in its buffers, and the others have the same number.
std::uint64_t seed_for(int life, const unsigned* arena) {
  auto seed = static_cast<std::uint64_t>(reinterpret_cast<std::uintptr_t>(arena));
  if (life == 0) std::ofstream("seed") << seed;
  std::ifstream("seed") >> seed;
  return seed;
}

void run_pointer_kernels(int life) {
  constexpr unsigned blocks = 2000;
  constexpr unsigned size = pointer_words(blocks);
  const example::device_array<unsigned> arena(std::size_t{3} * size);
  pointer_task task = task_in(arena.data(), size, life == 1, seed_for(life, arena.data()), 400'000);
  words start(arena.size());
  for (std::size_t i = 0; i < size; ++i)
    start[static_cast<std::size_t>(task.in - arena.data()) + i] = input_word(i);
  const auto reset = [&] {
    example::check(cudaMemcpy(arena.data(), start.data(), start.size() * sizeof(unsigned),
                              cudaMemcpyHostToDevice),
                   "cannot reset");
  };
  for (const pointer_case& listed : pointer_cases) {
    const pointer_kernel kernel = find_pointer_kernel(listed.name);
    chunked::options options = options_for(listed.name, life, false);
    options.checkpoint.keep(task.first, size).keep(task.second, size).input(task.in, size);
    reset();
    report_on(
        listed.name, life, task.first,
        [&] { return chunked_launch({blocks, pointer_threads}, options, kernel, task); },
        [&] {
          const words found = arena.to_vector();
          reset();
          void* argument = &task;
          example::check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks,
                                          pointer_threads, &argument, 0, nullptr),
                         "cannot launch");
          return found == arena.to_vector();
        });
  }
}

void run_shapes(int life) {
  // Everything else then lies elsewhere, also where the system does not shuffle addresses.
  const example::device_array<char> ballast(
      std::size_t{300'000'000} * static_cast<std::size_t>(life) + 1);
  const example::device_array<char> small_ballast(
      std::size_t{4096} * static_cast<std::size_t>(life) + 1);
  for (const shape& listed : shapes) run_shape(listed, life);
  run_pointer_kernels(life);
}

void run_search(const std::string& path) {
  protein::search_input input = protein::generate_input();
  const protein::sequences queries = input.queries;
  for (int copy = 0; copy < 300; ++copy)
    input.queries.insert(input.queries.end(), queries.begin(), queries.end());
  chunked::options options = test::quiet(16ms);
  options.checkpoint.path = path;
  options.checkpoint.every = 20ms;
  const protein::search_result result = protein::search_on_gpu(
      input.queries, input.subjects, options,
      path.empty() ? protein::launch_mode::single : protein::launch_mode::sliced);
  std::uint64_t digest = 0;
  for (const int score : result.scores)
    digest = digest * 0x100000001B3U + static_cast<unsigned>(score);
  if (result.report.restored) std::cerr << "restored\n";
  std::cout << digest << '\n';
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the test then fails
int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "shapes") {
    run_shapes(std::stoi(arguments.at(1)));
  } else {
    run_search(arguments.size() > 1 ? arguments[1] : "");
  }
  return 0;
}
