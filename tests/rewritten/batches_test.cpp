// Blocks of a launch that each run several of the job's.

#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <ptx/restarts.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test::batches_tests {
namespace {

using namespace std::chrono_literals;

/// Each block has a word of its own. Some lanes leave early.
const std::string by_block =
    R"(mov.u32 %r0, %ctaid.z; mov.u32 %r1, %nctaid.y; mov.u32 %r2, %ctaid.y;
  mad.lo.u32 %r3, %r0, %r1, %r2; mov.u32 %r4, %nctaid.x; mad.lo.u32 %r5, %r3, %r4, %r10;
  mad.wide.u32 %mine, %r5, 4, %out; add.u32 %x, %x, %r5; setp.eq.u32 %p0, %t, 1; @%p0 ret;)";

kernel_case with_grid(dim3 grid) {
  kernel_case kernel = main_kernel(1, 3, 5);
  kernel.config.grid = grid;
  kernel.output_words = std::size_t{grid.x} * grid.y * grid.z;
  return kernel;
}

/// Whether a job launches fewer blocks than it has.
bool runs_batches(const std::string& body, dim3 grid = 1001, const std::string& declarations = {}) {
  assembler outputs(1);
  job_comparison jobs(kernel_text(by_block + body, declarations), with_grid(grid), test_gpu(),
                      &outputs);
  jobs.check_job(quiet(1s));
  std::size_t launched = 0;
  for (const interpreted_launch& one : jobs.cuda.launches()) launched += one.config.grid.x;
  jobs.cuda.gpu().shuffles_blocks = true;
  jobs.check_job(quiet(30us));
  jobs.check_job(stressed());
  outputs.check();
  return launched < jobs.expected().size();
}

TEST_CASE("many short blocks run in batches, also across rows and planes") {
  CHECK(runs_batches(churn));
  CHECK(runs_batches(repeated()));
  CHECK(runs_batches(repeated(), {7, 5, 31}));
  CHECK(!runs_batches(repeated(), 100));
}

TEST_CASE("blocks whose threads have to do with each other run one at a time") {
  CHECK(!runs_batches("barrier.sync 0;"));
  CHECK(!runs_batches("setp.eq.u32 %p1, %t, 0; vote.sync.ballot.b32 %x, %p1, -1;"));
  CHECK(!runs_batches("mov.u32 %r6, own; mad.lo.u32 %r6, %t, 4, %r6; st.shared.u32 [%r6], %x;",
                      1001, ".shared .align 4 .b8 own[12];"));
  CHECK(!runs_batches("activemask.b32 %r6; and.b32 %r6, %r6, 0; add.u32 %x, %x, %r6;"));
}

TEST_CASE("a product that is the same in all blocks is not put in a loop with its sum") {
  const auto with_factor = [](const std::string& factor) {
    return "cvt.rn.f32.u32 %f0, " + factor +
           "; mul.f32 %f1, %f0, %f0; cvt.rn.f32.u32 %f2, %r5; add.f32 %f3, %f1, %f2; mov.b32 %x, "
           "%f3;";
  };
  CHECK(runs_batches(with_factor("%id")));
  CHECK(!runs_batches(with_factor("%t")));
  CHECK(runs_batches("cvt.rn.f32.u32 %f0, %t; mul.f32 %f1, %f0, %f0; cvt.rzi.u32.f32 %x, %f1;"));
}

TEST_CASE("a job in batches is restored") {
  assembler outputs(2);
  CHECK(check_restarts(kernel_text(by_block + churn), with_grid({7, 5, 31}), test_gpu(), outputs,
                       true)
            .restores > 0);
  outputs.check();
}

}  // namespace
}  // namespace test::batches_tests
