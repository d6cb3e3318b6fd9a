// Compares one launch of each generated kernel with jobs of it, bit for bit.

#include "compile_to_ptx.hpp"
#include "kernel_generator.hpp"
#include "plain_module.hpp"
#include "results.hpp"

#include <chunked/ptx_kernel.hpp>

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <ios>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using test::milliseconds;
using test::results;

constexpr const char* usage =
    "usage: generated_gpu FIRST COUNT [--dump DIR] [--threads N] [--modes N]\n"
    "--modes runs only the first N jobs of each kernel. The first three are under stress.\n"
    "--dump writes the source and the PTX of each seed that fails or hangs.";

/// A wide grid has more blocks than a GPU holds at once.
constexpr unsigned wide_blocks = 6000;
constexpr std::size_t most_words = std::size_t{1} << 21U;
/// These follow the output, and show a write past its end.
constexpr std::size_t spare_words = 256;

struct settings {
  std::uint32_t first{};
  std::uint32_t count{};
  std::filesystem::path dump;
  std::size_t modes = SIZE_MAX;
  unsigned threads = std::max(std::thread::hardware_concurrency(), 1U);
};

struct mode {
  const char* name;
  int n;
  bool stress;
  bool outer_loops;
  bool wide;
  bool restarts{};
};

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorName(status));
}

std::vector<std::string> flags_for(const test::generated_kernel& kernel, std::uint32_t seed) {
  std::vector<std::string> flags = kernel.flags;
  flags.emplace_back(seed % 2 == 0 ? "--gpu-architecture=compute_75"
                                   : "--gpu-architecture=compute_90");
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  if (major < 9) flags.pop_back();
  return flags;
}

std::vector<mode> modes_for(const test::generated_kernel& kernel, std::uint32_t seed) {
  const int medium_n = kernel.small_n + std::min(kernel.long_n / 4, 200);
  std::vector<mode> modes{{"stress, small n", kernel.small_n, true, false, false},
                          {"stress, medium n", medium_n, true, false, false},
                          {"restarts, stress", medium_n, true, false, false, true},
                          {"0.2 ms, long n", kernel.long_n, false, false, false}};
  if (seed / 2 % 4 == 1) modes.push_back({"outer loops, stress", medium_n, true, true, false});
  if (seed / 2 % 4 == 1)
    modes.push_back({"outer loops, 0.2 ms", kernel.long_n, false, true, false});
  if (seed / 2 % 4 == 2) modes.push_back({"wide grid, 0.2 ms", medium_n, false, false, true});
  return modes;
}

void dump(const std::filesystem::path& folder, std::uint32_t seed) try {
  if (folder.empty()) return;
  const test::generated_kernel kernel = test::generate_kernel(seed);
  std::filesystem::create_directories(folder);
  std::ofstream(folder / (kernel.name + ".cu")) << kernel.source;
  const std::string ptx = test::compile_to_ptx({kernel.source}, flags_for(kernel, seed));
  std::ofstream(folder / (kernel.name + ".ptx")) << ptx;
} catch (const std::exception& error) {
  std::cout << "Seed " << seed << " was not dumped: " << error.what() << '\n';
}

std::string describe_difference(const test::generated_kernel& kernel,
                                const std::vector<unsigned>& expected,
                                const std::vector<unsigned>& actual) {
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] != actual[i]) differing.push_back(i);
  }
  const std::size_t first = differing.front();
  const std::size_t block = kernel.block.volume();
  std::ostringstream text;
  text << differing.size() << " of " << kernel.out_words() << " words differ, first word " << first;
  if (first < block * kernel.grid.volume()) {
    text << " (block " << first / block << ", thread " << first % block << ')';
  }
  text << std::hex << ": 0x" << actual[first] << " for 0x" << expected[first] << std::dec << "; "
       << kernel.grid.volume() << " blocks of " << block << " threads";
  for (const std::string& flag : kernel.flags) text << ", " << flag;
  return text.str();
}

/// Cancels a job twice, and has it go on from its checkpoint, the first time in outer loops.
/// Returns its output, or none for a kernel that runs as one launch. `run_job` sets `report`.
template <class RunJob>
std::vector<unsigned> run_with_restarts(chunked::options options, const chunked::report& report,
                                        const RunJob& run_job) try {
  static std::atomic<unsigned> jobs;
  options.checkpoint.path =
      std::filesystem::temp_directory_path() /
      ("generated-" + std::to_string(getpid()) + '-' + std::to_string(++jobs));
  for (int life = 0;; ++life) {
    options.control = {};
    options.suspend_in =
        life == 1 ? chunked::suspend_in::outer_loops : chunked::suspend_in::every_loop;
    options.on_progress = [&](const chunked::progress& now) {
      if (life < 2 && now.slices == 2) options.control.cancel();
    };
    std::vector<unsigned> output = run_job(options);
    if (life != 0 && !report.restored) throw std::runtime_error("the job was not restored");
    if (report.outcome != chunked::outcome::cancelled) return output;
  }
} catch (const chunked::error& refusal) {
  if (std::string(refusal.what()).find("runs as one launch") == std::string::npos) throw;
  return {};
}

/// One thread's stream and buffers. They last until the process ends, since freeing them would wait
/// for the other threads' kernels.
class worker {
 public:
  explicit worker(results& found) : results_(found) {
    check(cudaSetDevice(0));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&end_));
    check(cudaMalloc(reinterpret_cast<void**>(&out_), most_words * sizeof(unsigned)));
    check(cudaMalloc(reinterpret_cast<void**>(&in_), most_words * sizeof(unsigned)));
  }

  void test_seed(std::uint32_t seed, std::size_t most_modes) {
    try {
      results_.begin_step(seed, "compiling");
      const test::generated_kernel kernel = test::generate_kernel(seed);
      const std::string ptx = test::compile_to_ptx({kernel.source}, flags_for(kernel, seed));
      results_.begin_step(seed, "loading");
      const test::plain_module plain(ptx, kernel.name);
      const chunked::ptx_kernel sliced = seed % 7 != 0 ? chunked::ptx_kernel(ptx, plain.function())
                                                       : chunked::ptx_kernel(ptx, kernel.name);
      check(cudaMemcpyAsync(in_, kernel.input.data(), kernel.input.size() * sizeof(unsigned),
                            cudaMemcpyHostToDevice, stream_));
      std::vector<mode> modes = modes_for(kernel, seed);
      modes.resize(std::min(modes.size(), most_modes));
      for (const mode& how : modes) compare(seed, kernel, how, plain, sliced);
      results_.begin_step(seed, "unloading");
    } catch (const std::exception& error) {
      results_.add_failure(seed, error.what());
      if (cudaStreamSynchronize(stream_) != cudaSuccess) results_.give_up("The device has failed");
    }
    results_.end_kernel(seed);
  }

 private:
  template <class Launch>
  std::vector<unsigned> output_of(const test::generated_kernel& kernel, const Launch& launch) {
    std::vector<unsigned> words(kernel.out_words() + spare_words);
    if (words.size() > most_words) throw std::length_error("the output does not fit");
    const std::size_t bytes = words.size() * sizeof(unsigned);
    check(cudaMemsetAsync(out_, 0, bytes, stream_));
    launch();
    check(cudaStreamSynchronize(stream_));
    check(cudaMemcpyAsync(words.data(), out_, bytes, cudaMemcpyDeviceToHost, stream_));
    check(cudaStreamSynchronize(stream_));
    return words;
  }

  void compare(std::uint32_t seed, test::generated_kernel kernel, const mode& how,
               const test::plain_module& plain, const chunked::ptx_kernel& sliced) {
    if (how.wide) kernel.grid.x *= wide_blocks / kernel.grid.volume();
    const std::string title = std::string(how.name) + " (n = " + std::to_string(how.n) + ')';

    results_.begin_step(seed, "the plain launch for " + title);
    const auto launch_plainly = [&] {
      check(cudaEventRecord(start_, stream_));
      plain.launch(kernel, stream_, out_, in_, how.n);
      check(cudaEventRecord(end_, stream_));
    };
    const std::vector<unsigned> expected = output_of(kernel, launch_plainly);
    float time = 0;
    check(cudaEventElapsedTime(&time, start_, end_));
    if (how.n == kernel.long_n) results_.add_long_launch(milliseconds(time));

    results_.begin_step(seed, title);
    chunked::options options;
    options.stress = how.stress;
    if (!how.stress) options.budget = milliseconds(0.2);
    if (how.outer_loops) options.suspend_in = chunked::suspend_in::outer_loops;
    options.on_warning = [&](const chunked::warning& warning) {
      results_.add_warning(seed, warning.message);
    };
    chunked::report report;
    const auto run_job = [&](const chunked::options& own) {
      const dim3 grid(kernel.grid.x, kernel.grid.y, kernel.grid.z);
      const dim3 block(kernel.block.x, kernel.block.y, kernel.block.z);
      return output_of(kernel, [&] {
        report = chunked_launch({grid, block, kernel.shared_bytes, stream_}, own, sliced, out_, in_,
                                how.n);
      });
    };
    if (how.restarts)
      options.checkpoint.keep(out_, kernel.out_words()).input(in_, kernel.input.size());
    const std::vector<unsigned> actual =
        how.restarts ? run_with_restarts(options, report, run_job) : run_job(options);
    if (actual.empty()) return;
    results_.add_job(how.name, report, actual == expected);
    if (actual == expected) return;
    const bool repeats = output_of(kernel, launch_plainly) == expected;
    results_.add_failure(seed, describe_difference(kernel, expected, actual) + ", " +
                                   std::to_string(report.slices) + " slices" +
                                   (repeats ? "" : "; TWO PLAIN LAUNCHES DIFFER TOO"));
  }

  results& results_;
  cudaStream_t stream_{};
  cudaEvent_t start_{};
  cudaEvent_t end_{};
  unsigned* out_{};
  unsigned* in_{};
};

std::uint32_t parse_number(const std::string& text) {
  if (text.empty() || text.size() > 9 ||
      text.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument(usage);
  }
  return static_cast<std::uint32_t>(std::stoul(text));
}

settings parse(const std::vector<std::string>& words) {
  if (words.size() < 2 || words.size() % 2 != 0) throw std::invalid_argument(usage);
  settings chosen;
  chosen.first = parse_number(words[0]);
  chosen.count = parse_number(words[1]);
  for (std::size_t i = 2; i < words.size(); i += 2) {
    if (words[i] == "--dump") {
      chosen.dump = words[i + 1];
    } else if (words[i] == "--modes") {
      chosen.modes = parse_number(words[i + 1]);
    } else if (words[i] == "--threads") {
      chosen.threads = parse_number(words[i + 1]);
    } else {
      throw std::invalid_argument(usage);
    }
  }
  return chosen;
}

bool test_seeds(const settings& chosen) {
  results found([&](std::uint32_t seed) { dump(chosen.dump, seed); });
  std::vector<worker> workers;
  while (workers.size() < std::min(chosen.threads, chosen.count)) workers.emplace_back(found);

  std::atomic<std::uint32_t> taken{0};
  std::atomic<std::size_t> working{workers.size()};
  std::vector<std::thread> threads;
  threads.reserve(workers.size());
  for (worker& each : workers) {
    threads.emplace_back([&, own = &each] {
      check(cudaSetDevice(0));
      for (std::uint32_t i = taken++; i < chosen.count; i = taken++) {
        own->test_seed(chosen.first + i, chosen.modes);
      }
      --working;
    });
  }
  // This thread is the watchdog.
  while (working > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (found.has_hung()) found.give_up("A step hangs");
  }
  for (std::thread& thread : threads) thread.join();
  found.print_counts();
  return found.passed();
}

}  // namespace

int main(int argc, char** argv) try {
  const settings chosen = parse({argv + 1, argv + argc});
  // The driver's cache would fill with kernels that run once, and streams would share queues.
  setenv("CUDA_CACHE_DISABLE", "1", 0);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  std::cout << std::unitbuf;
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::cout << "generated_gpu needs a GPU\n";
    return EXIT_FAILURE;
  }
  return test_seeds(chosen) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
