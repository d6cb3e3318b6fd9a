// A Smith-Waterman protein search. The kernel is in search_kernel.cuh, its launch in gpu_search.cu.

#include <device_array.hpp>
#include <protein_search/command_line.hpp>
#include <protein_search/fasta.hpp>
#include <protein_search/generated_data.hpp>
#include <protein_search/hits.hpp>
#include <protein_search/input_file.hpp>
#include <protein_search/nucleotides.hpp>
#include <protein_search/search.hpp>

#include <cuda_runtime_api.h>

#include <exception>
#include <iomanip>
#include <iostream>
#include <new>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace protein {
namespace {

/// The numbers of the chosen GPUs, or none if the CPU is to be used.
std::vector<int> choose_gpus(const settings& chosen) {
  if (chosen.cpu) return {};
  if (chosen.gpu) return {*chosen.gpu};
  int count = 1;
  const cudaError_t status = chosen.all_gpus ? cudaGetDeviceCount(&count) : cudaSetDevice(0);
  if (status != cudaSuccess) {
    std::cerr << "No usable GPU (" << cudaGetErrorString(status) << "), so using the CPU.\n";
    return {};
  }
  std::vector<int> all(static_cast<std::size_t>(count));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Checks that each GPU is usable, and leaves the last one current. Returns their names.
std::string open_gpus(const std::vector<int>& gpus) {
  std::string names;
  for (const int gpu : gpus) {
    const std::string label = "GPU " + std::to_string(gpu);
    example::check(cudaSetDevice(gpu), "cannot use " + label);
    cudaDeviceProp properties{};
    example::check(cudaGetDeviceProperties(&properties, gpu), "cannot examine " + label);
    names += (names.empty() ? "" : ", ") + label + " (" + properties.name + ")";
  }
  return names;
}

sequences read_proteins(const std::string& path, bool is_database) {
  sequences read = read_fasta_file(path);
  const std::string warning = nucleotide_warning(read, input_name(path), is_database);
  if (!warning.empty()) std::cerr << "smith_waterman: warning: " << warning << '\n';
  return read;
}

search_input load_input(const settings& chosen) {
  if (!chosen.files.empty()) {
    return {read_proteins(chosen.files[0], false), read_proteins(chosen.files[1], true)};
  }
  search_input input = generate_input();
  std::cerr << "No files given, so searching a generated database of " << input.subjects.size()
            << " random proteins, with planted relatives of each query.\n";
  return input;
}

void print_summary(const std::string& device, const search_input& input,
                   const chunked::report& report) {
  const double cells = count_residues(input.queries) * count_residues(input.subjects);
  std::cerr << std::fixed << std::setprecision(2) << "device: " << device << '\n'
            << "slices: " << report.slices << '\n'
            << "longest slice: " << report.longest_slice.count() * 1e3 << " ms\n"
            << "search time: " << report.elapsed.count() * 1e3 << " ms\n";
  if (report.restored) {
    std::cerr << "restored from the checkpoint, so these figures are for this run alone\n";
  } else {
    std::cerr << "speed: " << cells / report.elapsed.count() / 1e9 << " G cell updates/s\n";
  }
}

/// What a shell reports for a program that Ctrl-C has ended.
constexpr int interrupted_status = 130;

/// Returns the exit status.
int search(const settings& chosen) {
  const std::vector<int> gpus = choose_gpus(chosen);
  const std::string device = gpus.empty() ? "CPU" : open_gpus(gpus);
  const search_input input = load_input(chosen);

  chunked::options options;
  // The CPU has no launches, so there a single launch is a slice that never has to end.
  options.budget = chosen.mode == launch_mode::single ? chunked::duration::max() : chosen.budget;
  options.on_progress = chunked::progress_bar("searching");
  options.checkpoint.path = chosen.checkpoint;
  std::optional<chunked::cancel_on_signals> guard;
  if (chosen.mode == launch_mode::sliced) guard.emplace(options.control);
  search_result result;
  if (gpus.empty()) {
    result = search_on_cpu(input.queries, input.subjects, options);
  } else if (chosen.all_gpus) {
    result = search_on_gpus(input.queries, input.subjects, options, gpus);
  } else {
    result = search_on_gpu(
        input.queries, input.subjects, options,
        chosen.mode == launch_mode::single ? chosen.mode : mode_for(chosen.checkpoint));
  }
  guard.reset();
  if (result.report.outcome == chunked::outcome::cancelled) {
    std::cerr << "Stopped at " << static_cast<int>(options.control.progress().fraction * 100)
              << "%. "
              << (chosen.checkpoint.empty() ? "With --checkpoint, a search can go on later.\n"
                                            : "Run the same command to go on.\n");
    return interrupted_status;
  }

  print_hits(std::cout, input.queries, input.subjects, result.scores, chosen.top);
  if (!std::cout.flush()) throw std::runtime_error("cannot write the hits to standard output");
  print_summary(device, input, result.report);
  return 0;
}

}  // namespace
}  // namespace protein

int main(int argc, char** argv) {
  try {
    std::ios::sync_with_stdio(false);
    const protein::settings chosen = protein::parse_command_line({argv + 1, argv + argc});
    if (!chosen.help) return protein::search(chosen);
    std::cout << protein::usage;
    return 0;
  } catch (const protein::usage_error& problem) {
    std::cerr << "smith_waterman: " << problem.what() << '\n' << protein::usage;
    return 2;
  } catch (const std::bad_alloc&) {
    std::cerr << "smith_waterman: out of memory; try fewer queries at a time\n";
  } catch (const std::exception& problem) {
    std::cerr << "smith_waterman: " << problem.what() << '\n';
  }
  return 1;
}
