#pragma once

#include <ptx/assembler.hpp>
#include <ptx/interpreted_job.hpp>
#include <ptx/job_comparison.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/detail/checkpoint/format.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <sstream>
#include <string>

// Jobs that are cancelled, and go on from their files on other interpreted devices.
namespace test {

inline chunked::detail::snapshot snapshot_at(const std::string& path) {
  const std::string bytes = read_file(path);
  std::istringstream file(bytes);
  return chunked::detail::read_snapshot(file, bytes.size());
}

/// Under stress, with a checkpoint, and cancelled after so many slices.
inline chunked::options saving_to(const std::string& path, std::uint64_t slices = UINT64_MAX,
                                  chunked::suspend_in loops = chunked::suspend_in::every_loop) {
  chunked::options options = stressed(loops);
  options.checkpoint.path = path;
  // No slice is then queued, which the interpreter would run before the cancel.
  options.duty_cycle = 0.5;
  cancel_after(options, slices);
  return options;
}

struct restart_counts {
  int restores{};
  int in_mid_loop{};
};

/// Checks that a job has one launch's output after up to three restarts. Each has a device of its
/// own, beside the earlier ones and so at other addresses.
// NOLINTNEXTLINE(misc-no-recursion): four deep
inline void restart_from(int life, const std::string& path, const std::string& ptx,
                         const kernel_case& kernel, interpreted_gpu gpu, assembler& outputs,
                         bool may_shrink, const words& expected, restart_counts& counts) {
  CAPTURE(life);
  ++gpu.seed;
  interpreted_gpu own = gpu;
  if (life == 2 && may_shrink) own.multiprocessors = own.blocks_per_multiprocessor = 1;
  interpreted_cuda cuda(own);
  interpreted_module module(cuda, ptx);
  cuda.on_load = [&](const std::string& text) {
    outputs.add(text);
    return text;
  };
  // The control then lies in global memory, which moves the shared variables.
  const std::size_t shared = module.static_shared_bytes(kernel.name) + kernel.config.shared_bytes;
  if (life == 1)
    cuda.gpu().shared_per_multiprocessor = std::min(gpu.shared_per_multiprocessor, 2 * shared + 16);

  chunked::options options =
      saving_to(path, life == 3 ? UINT64_MAX : 1U + static_cast<unsigned>(life),
                life == 1 ? chunked::suspend_in::outer_loops : chunked::suspend_in::every_loop);
  if (life == 3) {
    options.stress = false;
    options.budget = std::chrono::microseconds(100);
  }
  const words found = module.run_job(kernel, options);
  counts.restores += module.report().restored ? 1 : 0;
  CHECK(module.report().restored == (life != 0));
  if (module.report().outcome == chunked::outcome::finished) {
    CHECK((found == expected));
    return;
  }
  counts.in_mid_loop += snapshot_at(path).work.suspended.empty() ? 0 : 1;
  restart_from(life + 1, path, ptx, kernel, gpu, outputs, may_shrink, expected, counts);
}

/// @param may_shrink One of the devices holds a single block.
inline restart_counts check_restarts(const std::string& ptx, const kernel_case& kernel,
                                     const interpreted_gpu& gpu, assembler& outputs,
                                     bool may_shrink) {
  const scratch_folder folder;
  const job_comparison plain(ptx, kernel, gpu);
  restart_counts counts;
  restart_from(0, folder.path("c"), ptx, kernel, gpu, outputs, may_shrink, plain.expected(),
               counts);
  return counts;
}

}  // namespace test
