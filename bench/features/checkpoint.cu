// How long the GPU stands still while a checkpoint is taken.

#include "whole_jobs.hpp"

#include <device_array.hpp>

#include <chunked/chunked.cuh>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <vector>

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t gibibyte = std::size_t{1} << 30;

/// Fills the GPU with suspended loops, so that a checkpoint also has their state to copy.
__global__ void endless_kernel(float* out, chunked::slice slice = {}) {
  slice.enter();
  auto x = static_cast<float>(threadIdx.x);
  slice.repeat(
      [](float& value, chunked::loop_break stop) {
        for (int i = 0; i < 256; ++i) value = value * 0.999F + 1;
        if (value < 0) return stop();
      },
      x);
  *out = x;
}

void checkpoint_stall(benchmark::State& state, bool on_device) {
  const example::device_array<float> out(1);
  const example::device_array<std::byte> device_memory(on_device ? gibibyte : 0);
  std::vector<std::byte> host_memory(on_device ? 0 : gibibyte, std::byte{1});
  const std::filesystem::path path = std::filesystem::temp_directory_path() / "chunked-bench.ckpt";
  const auto remove_files = [&] {
    for (const char* suffix : {"", ".prev"}) std::filesystem::remove(path.string() + suffix);
  };
  for ([[maybe_unused]] auto iteration : state) {
    chunked::options options;
    options.checkpoint = {path};
    options.checkpoint.every = 2s;
    options.checkpoint.keep(on_device ? device_memory.data() : host_memory.data(), gibibyte)
        .keep(out.data(), 1);
    options.on_progress = [&](const chunked::progress& update) {
      if (update.elapsed > 11.5s) options.control.cancel();
    };
    remove_files();
    const launch_times times =
        time_launches([&] { chunked_launch({4096, 256}, options, endless_kernel, out.data()); });
    state.SetIterationTime(times.span.count());
    state.counters["longest_stall_ms"] = times.longest_gap.count() * 1e3;
    state.counters["idle_ms"] = (times.span - times.busy).count() * 1e3;
    state.counters["file_MB"] = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
    remove_files();
  }
}

BENCHMARK_CAPTURE(checkpoint_stall, device, true)->Apply(as_whole_jobs);
BENCHMARK_CAPTURE(checkpoint_stall, host, false)->Apply(as_whole_jobs);

}  // namespace
}  // namespace bench
