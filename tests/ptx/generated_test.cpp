// Random kernels as jobs on the interpreter.

#include <generator/compile_to_ptx.hpp>
#include <generator/kernel_generator.hpp>
#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/ptx_text.hpp>
#include <ptx/restarts.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace test::generated_tests {
namespace {

using namespace std::chrono_literals;

/// Makes each thread that is suspended set the returned word.
const unsigned* note_suspensions(interpreted_cuda& cuda) {
  auto* const seen = static_cast<unsigned*>(cuda.allocate(sizeof(unsigned)));
  *seen = 0;
  const std::string note = "$suspend: { .reg .b64 seen; mov.u64 seen, " +
                           std::to_string(reinterpret_cast<std::uintptr_t>(seen)) +
                           "; st.global.u32 [seen], 1; }";
  cuda.on_load = [note, load = cuda.on_load](const std::string& text) {
    return replaced(load(text), "$suspend:", note);
  };
  return seen;
}

/// Returns whether stress suspended a thread.
/// @param restored Counts the kernels that have gone on from a file in mid-loop.
bool check_kernel(const generated_kernel& kernel, const std::string& ptx, unsigned seed,
                  assembler& outputs, unsigned& restored) {
  CAPTURE(kernel.name, seed);
  const auto extent = [](generated_extent size) { return dim3(size.x, size.y, size.z); };
  interpreted_gpu gpu = test_gpu(seed);
  gpu.shuffles_blocks = seed % 2 == 0;
  const std::string own = only_kernel(ptx, kernel.name);
  const kernel_case launch{
      kernel.name,
      {extent(kernel.grid), extent(kernel.block), kernel.shared_bytes, cudaStreamLegacy},
      kernel.small_n,
      kernel.input,
      kernel.out_words()};
  try {
    restored += check_restarts(own, launch, gpu, outputs, true).in_mid_loop > 0 ? 1U : 0U;
  } catch (const chunked::error& problem) {
    CHECK_THAT(problem.what(), ContainsSubstring("runs as one launch"));
  }

  job_comparison jobs(own, launch, gpu, &outputs);
  const unsigned* const seen = note_suspensions(jobs.cuda);
  jobs.check_job(stressed());
  const bool was_suspended = *seen != 0;
  jobs.check_job(quiet(30us));
  jobs.check_job(stressed(chunked::suspend_in::outer_loops));
  return was_suspended;
}

void check_hundred_from(std::uint32_t first) {
  std::map<std::vector<std::string>, std::vector<generated_kernel>> by_flags;
  for (std::uint32_t seed = first; seed < first + 100; ++seed) {
    const generated_kernel kernel = generate_kernel(seed);
    by_flags[kernel.flags].push_back(kernel);
  }
  assembler outputs(20);
  unsigned seed = first;
  unsigned suspended = 0;
  unsigned restored = 0;
  for (const auto& [flags, kernels] : by_flags) {
    std::vector<std::string> sources;
    for (const generated_kernel& kernel : kernels) sources.push_back(kernel.source);
    const std::string ptx = compile_to_ptx(sources, flags);
    for (const generated_kernel& kernel : kernels) {
      suspended += check_kernel(kernel, ptx, ++seed, outputs, restored) ? 1U : 0U;
    }
  }
  // A few have an obstacle, and a few are over before a thread is suspended.
  CHECK(suspended >= 70);
  CHECK(restored >= 60);
  outputs.check();
}

TEST_CASE("generated kernels 0 to 99 have one launch's output") { check_hundred_from(0); }
TEST_CASE("generated kernels 100 to 199 have one launch's output") { check_hundred_from(100); }
TEST_CASE("generated kernels 200 to 299 have one launch's output") { check_hundred_from(200); }

}  // namespace
}  // namespace test::generated_tests
