// The kernels of tests/unedited/shapes.cu as jobs on the interpreter. Their PTX comes from the
// binaries that are built for the tests on a GPU.

#include <ptx/assembler.hpp>
#include <ptx/built_ptx.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/ptx_text.hpp>
#include <ptx/restarts.hpp>
#include <support/matchers.hpp>
#include <unedited/shape_list.hpp>

#include <chunked/detail/ptx/rewriter.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace test::shapes_tests {
namespace {

using namespace std::chrono_literals;
using unedited::shape;

std::string shapes_in(const std::string& binary) { return ptx_in(binary, "tiny_body"); }

kernel_case case_of(const shape& one) {
  words input(unedited::input_words);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = unedited::input_word(i);
  const unedited::shape_size& size = one.sizes.tiny;
  return {
      std::string(one.name),
      {size.grid, size.block, one.shared_bytes, cudaStreamLegacy, one.is(unedited::cooperative)},
      size.n,
      input,
      one.output_words(size)};
}

interpreted_gpu gpu_for(const shape& one, unsigned seed) {
  interpreted_gpu gpu = test_gpu(seed);
  gpu.lockstep = one.is(unedited::lockstep);
  gpu.shared_per_multiprocessor = unedited::all_shared_bytes;
  return gpu;
}

/// Calls `test(shape, its PTX)` for all that have none of these traits.
template <class Test>
void for_each_shape(const std::string& ptx, unsigned left_out, const Test& test) {
  for (const shape& one : unedited::shapes) {
    if ((one.traits & left_out) != 0) continue;
    CAPTURE(one.name);
    test(one, only_kernel(ptx, std::string(one.name)));
  }
}

void check_under_stress(const shape& one, job_comparison& jobs) {
  const auto slices = jobs.check_job(stressed());
  if (one.is(unedited::not_suspended)) return;
  CHECK(slices > 1);
  if (!one.is(unedited::short_blocks)) CHECK(jobs.suspends());
}

void check_all_modes(const std::string& ptx, unsigned left_out, unsigned seed, assembler outputs) {
  for_each_shape(ptx, left_out, [&](const shape& one, const std::string& own) {
    job_comparison jobs(own, case_of(one), gpu_for(one, seed), &outputs);
    check_under_stress(one, jobs);
    jobs.check_job(quiet(30us));
    jobs.check_queued_job(quiet(30us));
    jobs.check_job(stressed(chunked::suspend_in::outer_loops));
  });
  outputs.check();
}

TEST_CASE("each shape has one launch's output under stress, at a tiny budget and in outer loops") {
  check_all_modes(shapes_in("shapes.o"), unedited::gpu_only, 1, assembler(4));
}

TEST_CASE("each shape that is built with -G has one launch's output") {
  check_all_modes(shapes_in("debug_shapes.o"), unedited::gpu_only | unedited::uses_library, 2,
                  assembler(24));
}

TEST_CASE("each shape is restored at other addresses, with other settings and on another device") {
  assembler outputs(6);
  int in_mid_loop = 0;
  for_each_shape(shapes_in("shapes.o"), unedited::gpu_only,
                 [&](const shape& one, const std::string& ptx) {
                   const restart_counts counts = check_restarts(
                       ptx, case_of(one), gpu_for(one, 5), outputs, !one.is(unedited::co_resident));
                   CHECK(counts.restores > 0);
                   in_mid_loop += counts.in_mid_loop > 0 ? 1 : 0;
                 });
  // The others have no long loop, an obstacle, or strips that stress does not shorten.
  CHECK(in_mid_loop >= 80);
  outputs.check();
}

TEST_CASE("each shape that is built with -G is restored, or is refused at the start") {
  assembler outputs(24);
  int restored = 0;
  for_each_shape(
      shapes_in("debug_shapes.o"), unedited::gpu_only | unedited::uses_library,
      [&](const shape& one, const std::string& ptx) {
        try {
          restored +=
              check_restarts(ptx, case_of(one), gpu_for(one, 6), outputs, false).restores > 0 ? 1
                                                                                              : 0;
        } catch (const chunked::error& problem) {
          CHECK_THAT(problem.what(), ContainsSubstring("could not restore it rightly"));
        }
      });
  CHECK(restored >= 75);
  outputs.check();
}

TEST_CASE("with -G a wait for a lock still yields once atomicCAS is inlined") {
  const std::string ptx = shapes_in("debug_shapes.o");
  for (const char* const name : {"spin_lock", "atomic_lock"}) {
    const std::string own = only_kernel(ptx, name);
    const std::string text = chunked::detail::ptx::rewriter({own}, name).rewrite({}).text;
    CHECK(text.find("call chunked_yield") < text.find("atom.cas.b32"));
  }
}

TEST_CASE("each shape has one launch's output with its control in global memory") {
  assembler outputs(12);
  for_each_shape(shapes_in("shapes.o"), unedited::gpu_only,
                 [&](const shape& one, const std::string& ptx) {
                   job_comparison jobs(ptx, case_of(one), gpu_for(one, 3), &outputs);
                   // Two blocks fill a multiprocessor, if it has room for that many.
                   const std::size_t own = jobs.module.static_shared_bytes(std::string(one.name));
                   std::size_t& room = jobs.cuda.gpu().shared_per_multiprocessor;
                   room = std::min(room, 2 * (own + one.shared_bytes) + 16);
                   check_under_stress(one, jobs);
                   CHECK(occurrences(jobs.last_loaded, ".reg .b64 %c_control;") == 1);
                 });
  outputs.check();
}

TEST_CASE("before Volta each shape has one launch's output, and no thread is suspended") {
  assembler outputs(12);
  for_each_shape(retargeted(shapes_in("shapes.o"), 60),
                 unedited::gpu_only | unedited::independent_lanes,
                 [&](const shape& one, const std::string& ptx) {
                   interpreted_gpu gpu = gpu_for(one, 4);
                   gpu.architecture = 60;
                   job_comparison jobs(ptx, case_of(one), gpu, &outputs);
                   const auto slices = jobs.check_job(stressed());
                   CHECK(!jobs.suspends());
                   if (one.is(unedited::short_blocks)) CHECK(slices > 1);
                 });
  outputs.check();
}

TEST_CASE("the shapes that only a GPU can run are rewritten to PTX that assembles") {
  const std::string ptx = shapes_in("shapes.o");
  assembler outputs(1);
  for (const shape& one : unedited::shapes) {
    if (!one.is(unedited::gpu_only)) continue;
    CAPTURE(one.name);
    const std::string own = only_kernel(ptx, std::string(one.name));
    const auto rewritten = chunked::detail::ptx::rewriter({own}, one.name).rewrite({});
    CHECK(!rewritten.text.empty());
    if (!one.is(unedited::not_suspended)) CHECK(rewritten.warp_record_bytes != 0);
    outputs.add(rewritten.text);
  }
  outputs.check();
}

}  // namespace
}  // namespace test::shapes_tests
