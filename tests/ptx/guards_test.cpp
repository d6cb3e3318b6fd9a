// Shows that each safeguard in a rewritten kernel is needed, and that the interpreter would notice
// its absence: with one line taken out, some seed gives a wrong result or an error.

#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/ptx_text.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <string>

namespace test::guards_tests {
namespace {

struct guarded_kernel {
  std::string ptx;
  unsigned threads;
  bool lockstep = false;
};

interpreted_gpu gpu_for(const guarded_kernel& kernel, unsigned seed) {
  interpreted_gpu gpu = test_gpu(seed);
  gpu.lockstep = kernel.lockstep;
  gpu.instruction_limit = 2'000'000;
  return gpu;
}

std::string without_line(std::string text, const std::string& mark, std::size_t occurrence) {
  std::size_t at = text.find(mark);
  for (std::size_t i = 0; i < occurrence; ++i) at = text.find(mark, at + 1);
  const std::size_t start = text.rfind('\n', at);
  return text.erase(start, text.find('\n', at) - start);
}

bool is_caught(const guarded_kernel& kernel, const std::string& damaged) {
  for (unsigned seed = 1; seed <= 1000; ++seed) {
    job_comparison jobs(kernel.ptx, main_kernel(1, kernel.threads, 12), gpu_for(kernel, seed));
    jobs.cuda.on_load = [&](const std::string& /*text*/) { return damaged; };
    // Text that does not even load must not count as caught.
    if (seed == 1) jobs.cuda.load(damaged, 3);
    try {
      if (!jobs.job_matches(stressed())) return true;
    } catch (const interpreter_error&) {
      return true;
    }
  }
  return false;
}

/// The rewritten kernel has `count` lines with `mark`, and is right only with all of them.
void check_each_is_needed(const guarded_kernel& kernel, const std::string& mark,
                          std::size_t count) {
  assembler outputs(4);
  std::string whole;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    job_comparison jobs(kernel.ptx, main_kernel(1, kernel.threads, 12), gpu_for(kernel, seed));
    CHECK(jobs.check_job(stressed()) > 1);
    whole = jobs.last_loaded;
  }
  outputs.add(whole);
  outputs.check();
  REQUIRE(occurrences(whole, mark) == count);
  for (std::size_t line = 0; line < count; ++line) {
    CAPTURE(mark, line);
    CHECK(is_caught(kernel, without_line(whole, mark, line)));
  }
}

const std::string barrier_guard = "bra $barrier_guard";
const std::string warp_guard = "bra $warp_guard";

const std::string tile = ".shared .align 4 .b8 tile[256];";
/// %r1 is the address of the thread's word of the tile, and %r2 that of another thread's.
std::string find_words(unsigned distance) {
  return "mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 4, %r0; xor.b32 %r3, %t, " +
         std::to_string(distance) + "; mad.lo.u32 %r2, %r3, 4, %r0;\n";
}
const std::string write_own = "st.shared.u32 [%r1], %x;\n";
const std::string add_other = "ld.shared.u32 %r4, [%r2]; add.u32 %x, %x, %r4;\n";

std::string add_shuffled(const std::string& mask) {
  return "shfl.sync.bfly.b32 %r4, %x, 1, 31, " + mask + "; add.u32 %x, %x, %r4;\n";
}

TEST_CASE("the guard of each barrier after a loop is needed") {
  const std::string exchange = repeated() + write_own + "bar.sync 0;" + add_other;
  const std::string body = find_words(32) + exchange + repeated() + "bar.sync 0;" + write_own +
                           "bar.sync 0;" + add_other;
  check_each_is_needed({kernel_text(body, tile), 64}, barrier_guard, 2);
}

TEST_CASE("the guard of a barrier with a result is needed") {
  const std::string body = repeated() + R"(setp.ne.u32 %p0, %x, 0;
    bar.red.popc.u32 %r4, 0, %p0; add.u32 %x, %x, %r4;)";
  check_each_is_needed({kernel_text(body), 40}, barrier_guard, 1);
}

TEST_CASE("a barrier needs its guard if others loop on a path that leads only to an exit") {
  const std::string body = find_words(32) + "setp.lt.u32 %p0, %t, 32; @%p0 bra $wait;" +
                           repeated() + write_own + "exit; $wait: barrier.sync 0;" + add_other;
  check_each_is_needed({kernel_text(body, tile), 64}, barrier_guard, 1);
}

TEST_CASE("the guard of each operation of a full warp after a loop is needed") {
  const std::string body = repeated() + add_shuffled("-1") + add_shuffled("-1") + repeated() +
                           R"(setp.ne.u32 %p0, %x, 0;
    vote.sync.ballot.b32 %r4, %p0, -1; add.u32 %x, %x, %r4;)";
  check_each_is_needed({kernel_text(body), 32}, warp_guard, 2);
}

TEST_CASE("the guard of an operation of part of a warp is needed") {
  const std::string fixed = "setp.ge.u32 %p0, %t, 8; @%p0 bra $end;" + add_shuffled("255");
  const std::string computed = "and.b32 %r0, %t, 24; shl.b32 %r1, 255, %r0;" + add_shuffled("%r1");
  check_each_is_needed({kernel_text(repeated() + fixed), 32}, warp_guard, 1);
  check_each_is_needed({kernel_text(repeated() + computed), 32}, warp_guard, 1);
}

TEST_CASE("lanes that meet at different shuffles need a guard at each") {
  const std::string body = "and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra $even;" +
                           repeated() + add_shuffled("-1") +
                           "bra $end; $even:" + add_shuffled("-1");
  check_each_is_needed({kernel_text(body), 32}, warp_guard, 2);
}

TEST_CASE("whichever way the last thread leaves a block, it has to save the shared memory") {
  // It may end, be suspended, or have ended in an earlier launch.
  const std::string count = "ld.shared.u32 %x, [%r1];" + churn + write_own;
  const std::string body =
      find_words(1) + write_own + "mad.lo.u32 %r5, %t, %n, 1;" + repeated(count, "%r5");
  check_each_is_needed({kernel_text(body, tile), 3}, "bra $last_to_leave", 3);
}

TEST_CASE("lanes that count on lockstep need each step of their agreement to be suspended") {
  const std::string body = find_words(1) + "and.b32 %r5, %t, 1; mad.lo.u32 %r5, %r5, %n, 8;" +
                           repeated(churn, "%r5") + R"(st.volatile.shared.u32 [%r1], %x;
    ld.volatile.shared.u32 %r4, [%r2]; add.u32 %x, %x, %r4;)";
  const guarded_kernel kernel{kernel_text(body, tile), 4, true};
  check_each_is_needed(kernel, "vote.sync.any.pred %c_q", 1);
  check_each_is_needed(kernel, "and.pred %c_q, %c_q, %c_p", 1);
}

}  // namespace
}  // namespace test::guards_tests
