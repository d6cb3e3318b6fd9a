// Where the last blocks of a job resume.

#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test::homes_tests {
namespace {

using namespace std::chrono_literals;

constexpr unsigned multiprocessors = 4;
constexpr unsigned wave = 3 * multiprocessors;

/// Later blocks run longer, so that they end one by one.
const std::string uneven = kernel_text("mad.lo.u32 %r0, %r10, %n, %n;" +
                                       repeated("red.global.add.u32 [%mine], %x;" + churn, "%r0"));

interpreted_gpu four_by_three(unsigned seed) {
  interpreted_gpu gpu = test_gpu(seed);
  gpu.multiprocessors = multiprocessors;
  gpu.blocks_per_multiprocessor = wave / multiprocessors;
  return gpu;
}

/// For each block, a bit for each multiprocessor that it has run on.
words places_of_blocks(job_comparison& jobs, unsigned blocks) {
  auto* const seen = static_cast<unsigned*>(jobs.cuda.allocate(blocks * sizeof(unsigned)));
  std::fill_n(seen, blocks, 0);
  const std::string note =
      "$located: { .reg .b64 at; .reg .b32 own; mov.u32 own, %smid; shl.b32 own, 1, own; "
      "mad.wide.u32 at, %c_i, 4, " +
      std::to_string(reinterpret_cast<std::uintptr_t>(seen)) + "; red.global.or.b32 [at], own; }";
  jobs.cuda.on_load = [&](const std::string& text) { return replaced(text, "$located:", note); };
  CHECK(jobs.check_job(quiet(100us)) > 10);
  return {seen, seen + blocks};
}

TEST_CASE("the blocks of one wave start as the device deals them, and stay where they are") {
  for (const unsigned blocks : {wave, wave - 3, 2U}) {
    CAPTURE(blocks);
    job_comparison jobs(uneven, main_kernel(blocks, 1, 30'000 / static_cast<int>(blocks)),
                        four_by_three(blocks));
    const words places = places_of_blocks(jobs, blocks);
    for (unsigned block = 0; block < blocks; ++block)
      CHECK(places[block] == 1U << block % multiprocessors);
  }
}

TEST_CASE("every block resumes once, wherever the device puts those of a launch") {
  // All on one, each anywhere, and on multiprocessors beyond the lists.
  for (const char* const place : {"mov.u32 $, 7;", "mov.u32 $, %clock; rem.u32 $, $, 7;",
                                  "mov.u32 $, %smid; mul.lo.u32 $, $, 200;"}) {
    for (const unsigned blocks : {5U, 48U, 70U}) {
      CAPTURE(place, blocks);
      interpreted_gpu gpu = four_by_three(blocks);
      gpu.blocks_per_multiprocessor = 12;
      gpu.shuffles_blocks = true;
      job_comparison jobs(uneven, main_kernel(blocks, 1, 4000 / static_cast<int>(blocks)), gpu);
      jobs.cuda.on_load = [&](std::string text) {
        for (const std::string reg : {"%c_d", "%c_k"})
          text = replaced(text, replaced("mov.u32 $, %smid;", "$", reg), replaced(place, "$", reg));
        return text;
      };
      CHECK(jobs.check_job(quiet(100us)) > 2);
    }
  }
}

}  // namespace
}  // namespace test::homes_tests
