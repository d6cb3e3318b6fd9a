// Guards before loops, in kernels whose threads always meet at one instruction.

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

namespace test::uniformity_tests {
namespace {

using namespace std::chrono_literals;

const std::string tile = ".shared .align 4 .b8 tile[512];";

std::string marked(const std::string& iteration) {
  return "add.u32 %x, %x, 1111;" + iteration + "add.u32 %x, %x, 2222;";
}

std::string shuffles(const std::string& mask) {
  return marked("shfl.sync.bfly.b32 %r4, %x, 1, 31, " + mask + "; mad.lo.u32 %x, %x, 3, %r4;");
}

const std::string barriers =
    marked(R"(mov.u32 %r4, tile; mad.lo.u32 %r5, %t, 4, %r4; st.shared.u32 [%r5], %x;
  barrier.sync 0; xor.b32 %r6, %t, 33; mad.lo.u32 %r7, %r6, 4, %r4; ld.shared.u32 %r8, [%r7];
  mad.lo.u32 %x, %x, 3, %r8; barrier.sync 0;)");

/// All threads meet equally often, but in two rows if `choice` leaves an odd number in %r0, and
/// otherwise in one that is twice as long. A guard for each strip would hang those that differ.
std::string in_rows(const std::string& choice, const std::string& meetings) {
  return kernel_text(
      choice +
          "and.b32 %r1, %r0, 1; add.u32 %r2, %r1, 1; shl.b32 %r9, %n, 1; shr.u32 %r3, %r9, %r1;" +
          repeated(repeated(meetings, "%r3"), "%r2"),
      tile);
}

/// Runs the kernel, and returns what it was rewritten to.
std::string run(const std::string& text, dim3 block = 64) {
  kernel_case kernel = main_kernel(1, 64, 5);
  kernel.config.block = block;
  kernel.input = {1, 2, 3, 4};
  assembler outputs(1);
  job_comparison jobs(text, kernel, test_gpu(), &outputs);
  CHECK(jobs.check_job(stressed()) > 1);
  outputs.check();
  return jobs.last_loaded;
}

std::size_t guards_in(const std::string& text) {
  return occurrences(text, "bra $warp_guard") + occurrences(text, "bra $barrier_guard");
}

bool guards_each_iteration(const std::string& text, dim3 block = 64) {
  const std::string made = run(text, block);
  const std::size_t start = made.find(", 1111;");
  return guards_in(made.substr(start, made.find(", 2222;") - start)) != 0;
}

std::string if_true(const std::string& test) { return test + "selp.u32 %r0, 1, 0, %p0;"; }

const std::vector<std::string> same_in_block{
    "mov.u32 %r0, %n;", "mov.u32 %r0, %ctaid.x;", "ld.global.u32 %r0, [%in];",
    "{ .reg .b32 %a; mov.u32 %a, 1; mov.u32 %r0, %a; add.u32 %a, %a, %t; add.u32 %x, %x, %a; }",
    if_true("setp.eq.u32 %p1, %t, 3; barrier.red.or.pred %p0, 0, %p1;")};

const std::vector<std::string> same_in_warp{
    "shr.u32 %r0, %t, 5;",
    "shr.u32 %r0, %id, 5;",
    R"({ .reg .b32 %a, %b, %c; shr.s32 %a, %t, 31; shr.u32 %b, %a, 27; add.s32 %c, %t, %b;
       shr.s32 %r0, %c, 5; })",
    if_true("setp.lt.u32 %p0, %t, 32;"),
    if_true("setp.eq.u32 %p1, %t, 3; vote.sync.any.pred %p0, %p1, -1;"),
    "{ .reg .b32 %a; shfl.sync.idx.b32 %a, %t, 0, 31, -1; shr.u32 %r0, %a, 5; }"};

const std::vector<std::string> differing{
    "mov.u32 %r0, %t;",
    "shr.u32 %r0, %t, 4;",
    "{ .reg .b32 %a; add.s32 %a, %t, 16; shr.u32 %r0, %a, 5; }",
    "{ .reg .b32 %a; add.s32 %a, %t, %n; shr.u32 %r0, %a, 5; }",
    R"({ .reg .b32 %a, %b, %c, %e; add.s32 %e, %t, -32; shr.s32 %a, %e, 31; shr.u32 %b, %a, 27;
       add.s32 %c, %e, %b; shr.s32 %r0, %c, 5; })",
    if_true("setp.le.u32 %p0, %t, 32;"),
    "mov.u32 %r0, 0; setp.eq.u32 %p0, %t, 3; @%p0 mov.u32 %r0, 1;",
    "mov.u32 %r0, 0; setp.eq.u32 %p0, %t, 3; @%p0 bra $joined; mov.u32 %r0, 1; $joined:",
    "mov.u32 %r0, 0; $count: add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra $count;",
    "{ .reg .b32 %a; and.b32 %a, %t, 3; mad.wide.u32 %d0, %a, 4, %in; ld.global.u32 %r0, [%d0]; }",
    "atom.global.add.u32 %r4, [%in], 0; add.u32 %r0, %r4, %t;",
    "{ .local .b32 own; st.local.u32 [own], %t; ld.local.u32 %r0, [own]; }",
    "{ .local .b32 own; cvta.local.u64 %d0, own; st.u32 [%d0], %t; ld.u32 %r0, [%d0]; }",
    "shfl.sync.idx.b32 %r0, %t, %t, 31, -1;",
    "{ .reg .b32 %a; shfl.sync.idx.b32 %a, %t, 0, 0x101F, -1; shr.u32 %r0, %a, 4; }"};

TEST_CASE("a loop of shuffles has one guard for each strip only if a warp's lanes run it alike") {
  for (const std::string& choice : same_in_block) {
    CAPTURE(choice);
    CHECK(!guards_each_iteration(in_rows(choice, shuffles("-1"))));
  }
  for (const std::string& choice : same_in_warp) {
    CAPTURE(choice);
    CHECK(!guards_each_iteration(in_rows(choice, shuffles("-1"))));
  }
  for (const std::string& choice : differing) {
    CAPTURE(choice);
    CHECK(guards_each_iteration(in_rows(choice, shuffles("-1"))));
  }
}

TEST_CASE(
    "a loop of barriers has one guard for each strip only if a block's threads run it alike") {
  for (const std::string& choice : same_in_block) {
    CAPTURE(choice);
    CHECK(!guards_each_iteration(in_rows(choice, barriers)));
  }
  for (const std::string& choice : same_in_warp) {
    CAPTURE(choice);
    CHECK(guards_each_iteration(in_rows(choice, barriers)));
  }
}

TEST_CASE("threadIdx tells the warp only if the block's rows are whole warps") {
  const std::string text = in_rows("mov.u32 %r0, %tid.y;", shuffles("-1"));
  CHECK(!guards_each_iteration(text, {32, 2}));
  CHECK(guards_each_iteration(text, {16, 4}));
  CHECK(guards_each_iteration(in_rows("shr.u32 %r0, %t, 5;", shuffles("-1")), {48, 2}));
}

TEST_CASE("the tiles of a warp each have a guard for a strip") {
  const auto in_tiles = [](int shift, const std::string& lanes) {
    return in_rows(
        ".reg .b32 %lane, %first, %mask; mov.u32 %lane, %laneid; and.b32 %first, %lane, -8; "
        "shl.b32 %mask, " +
            lanes + ", %first; shr.u32 %r0, %t, " + std::to_string(shift) + ";",
        shuffles("%mask"));
  };
  CHECK(!guards_each_iteration(in_tiles(3, "255")));
  CHECK(guards_each_iteration(in_tiles(2, "255")));
}

TEST_CASE("lanes that leave a loop for the exit do not keep the others from one guard") {
  const std::string loop =
      "shr.u32 %r0, %t, 1; add.u32 %r1, %r0, %n;" + repeated(shuffles("-1"), "%r1");
  CHECK(!guards_each_iteration(kernel_text(loop)));
  // Here they may be suspended on their way, and the others would have waited for them.
  CHECK(guards_each_iteration(kernel_text(loop + repeated())));
}

TEST_CASE("threads do not meet before a loop in which one writes what another waits for") {
  const std::string body =
      R"(mov.u32 %r0, tile; setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [%r0], 0; barrier.sync 0;)" +
      repeated() + R"(setp.ne.u32 %p1, %t, 32; @%p1 bra $go;
      $wait: atom.shared.add.u32 %r1, [%r0], 0; setp.eq.u32 %p2, %r1, 0; @%p2 bra $wait; $go:)" +
      repeated(marked("@%p0 red.shared.add.u32 [%r0], 1; barrier.sync 0;"));
  CHECK(guards_each_iteration(kernel_text(body, tile)));
}

TEST_CASE("a short loop has its guard before it, and none if no thread can be missing") {
  CHECK(!guards_each_iteration(kernel_text(repeated() + repeated(barriers, "4"), tile)));
  CHECK(guards_in(run(kernel_text(repeated(barriers, "4") + repeated(), tile))) == 0);
}

TEST_CASE("threads that meet in only some iterations are restored") {
  const std::string text =
      kernel_text(repeated(churn + "and.b32 %r0, %i, 7; setp.ne.u32 %p0, %r0, 7; @%p0 bra $skip;" +
                           barriers + "$skip:"),
                  tile);
  assembler outputs(4);
  CHECK(check_restarts(text, main_kernel(2, 64, 40), test_gpu(), outputs, true).in_mid_loop > 0);
  outputs.check();
}

TEST_CASE("threads that were saved before and after a loop that they leave at once are restored") {
  const std::string left_at_once =
      "ld.global.u32 %r1, [%in]; mov.u32 %r0, 0; $top: add.u32 %r0, %r0, 1; setp.ge.u32 %p0, %r0, "
      "%r1; @%p0 bra $done;" +
      barriers + "bra $top; $done:";
  const std::string text =
      kernel_text(repeated(repeated(left_at_once) + repeated() + barriers), tile);
  const kernel_case kernel = main_kernel(1, 64, 12);
  for (unsigned seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    const scratch_folder folder;
    job_comparison jobs(text, kernel, test_gpu(seed));
    jobs.module.run_job(
        kernel, saving_to(folder.path("c"), 1 + seed % 3, chunked::suspend_in::outer_loops));
    chunked::options options = quiet(1s);
    options.checkpoint.path = folder.path("c");
    jobs.check_job(options);
    CHECK(jobs.module.report().restored);
  }
}

TEST_CASE("a value that takes too long to follow is not taken for uniform") {
  const auto with_chain = [](int length) {
    std::string chain = ".reg .b32 %a<" + std::to_string(length + 1) + ">;";
    for (int i = 0; i <= length; ++i) chain += "mov.u32 %a" + std::to_string(i) + ", 0;";
    std::string moves;
    for (int i = 0; i < length; ++i)
      moves += "add.u32 %a" + std::to_string(i) + ", %a" + std::to_string(i + 1) + ", 0;";
    moves += "mov.u32 %a" + std::to_string(length) + ", %t;";
    return in_rows(chain + repeated(moves, std::to_string(length + 1)) + "mov.u32 %r0, %a0;",
                   shuffles("-1"));
  };
  CHECK(guards_each_iteration(with_chain(3)));
  CHECK(guards_each_iteration(with_chain(40)));
}

}  // namespace
}  // namespace test::uniformity_tests
