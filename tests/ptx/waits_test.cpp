// Kernels whose threads wait for each other, or count on the lanes of a warp running in step.

#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <string>

namespace test::waits_tests {
namespace {

using namespace std::chrono_literals;
using ptx::slicing;

const std::string variables = R"(.shared .u32 shared_words[4]; .global .u32 global_words[4];
  .shared .u32 shared_flag; .global .u32 global_flag = 1;)";

interpreted_gpu small_gpu(unsigned seed, bool lockstep) {
  interpreted_gpu gpu = test_gpu(seed);
  gpu.lockstep = lockstep;
  gpu.instruction_limit = 2'000'000;
  return gpu;
}

/// Sums %x over four lanes through volatile memory, with nothing to keep them in step.
std::string warp_sum(const std::string& space) {
  return replaced(R"(mov.u64 %d0, #_words; mad.wide.u32 %d1, %t, 4, %d0;
    xor.b32 %r0, %t, 2; mad.wide.u32 %d2, %r0, 4, %d0;
    xor.b32 %r0, %t, 1; mad.wide.u32 %d3, %r0, 4, %d0;
    st.volatile.#.u32 [%d1], %x; ld.volatile.#.u32 %r0, [%d2]; add.u32 %x, %x, %r0;
    st.volatile.#.u32 [%d1], %x; ld.volatile.#.u32 %r0, [%d3]; add.u32 %x, %x, %r0;)",
                  "#", space);
}

/// Sets %r5 to 3 in even lanes, and to n more in odd ones.
const std::string uneven_trips = "and.b32 %r5, %t, 1; mad.lo.u32 %r5, %r5, %n, 3;";

std::string wait_for_flag(const std::string& space) {
  return replaced("wait: ld.volatile.#.u32 %r1, [#_flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait;",
                  "#", space);
}

/// The body ends with a warp sum. Returns what the rewriter makes of it.
ptx::rewritten_kernel check_sum(const std::string& body, int n) {
  const std::string text = kernel_text(body, variables);
  ptx::rewritten_kernel made = rewritten(text);
  for (unsigned seed = 1; seed <= 2; ++seed) {
    CAPTURE(seed);
    interpreted_gpu gpu = small_gpu(seed, true);
    gpu.ns_per_round = 100;
    job_comparison jobs(text, main_kernel(1, 4, n), gpu);
    REQUIRE(jobs.expected() == words(4, jobs.expected()[0]));
    CHECK((jobs.check_job(stressed()) > 1) == (made.slicing == slicing::in_loops));
    jobs.check_job(quiet(30us));
  }
  return made;
}

void check_is_suspended_in_step(const ptx::rewritten_kernel& made) {
  CHECK(made.slicing == slicing::in_loops);
  CHECK(!made.may_wait);
  CHECK_THAT(made.construct, ContainsSubstring("only when all of its lanes are in one loop"));
}

TEST_CASE("a loop with an unread atomic operation is no wait, and the warp sum after it is right") {
  const std::string body = churn + R"(atom.global.add.u32 %r7, [global_flag], 1;
    ld.global.u32 %r6, [%in]; add.u32 %r6, %r6, %r5;)";
  // The interpreter lets other lanes pass after 1024 atomic operations.
  check_is_suspended_in_step(
      check_sum(uneven_trips + repeated(body, "%r6") + warp_sum("shared"), 1000));
}

TEST_CASE("a warp sum through volatile global memory is right in a loop that depends on data") {
  const auto rounds_while = [](const std::string& test) {
    return "ld.global.u32 %r8, [%in]; add.u32 %r8, %r8, 5; round:" + uneven_trips +
           repeated(churn, "%r5") + warp_sum("global") + "shr.u32 %r8, %r8, 1;" + test +
           "@%p0 bra round;";
  };
  const std::string load = "ld.global.u32 %r9, [%in];";
  const std::string test = "setp.gt.u32 %p0, %r8, %r9;";
  check_is_suspended_in_step(check_sum(load + rounds_while(test), 50));
  // A load in the loop may see what the sum has stored, so this one counts as a wait.
  check_sum(rounds_while(load + test), 50);
}

TEST_CASE("a warp sum with fences in place of volatile is right after a long loop") {
  const std::string fenced_sum =
      replaced(replaced(warp_sum("shared"), "ld.volatile", "membar.cta; ld"), "st.volatile",
               "membar.cta; st");
  check_is_suspended_in_step(check_sum(uneven_trips + repeated(churn, "%r5") + fenced_sum, 200));
}

TEST_CASE("a search through volatile shared memory sees what each lane stored after a long loop") {
  // All lanes but the first store 1, and each finds the first place that has what it stored.
  const std::string text = kernel_text(R"(mov.u32 %r0, shared_words; mad.lo.u32 %r1, %t, 4, %r0;
    st.volatile.shared.u32 [%r1], 99; bar.sync 0;)" +
                                           uneven_trips + repeated(churn, "%r5") + R"(
    min.u32 %r2, %t, 1; st.volatile.shared.u32 [%r1], %r2; mov.u32 %x, -1;
    search: add.u32 %x, %x, 1; mad.lo.u32 %r3, %x, 4, %r0; ld.volatile.shared.u32 %r4, [%r3];
    setp.ne.u32 %p0, %r4, %r2; @%p0 bra search;)",
                                       variables);
  for (unsigned seed = 1; seed <= 2; ++seed) {
    CAPTURE(seed);
    job_comparison jobs(text, main_kernel(1, 4, 200), small_gpu(seed, true));
    REQUIRE(jobs.expected() == words{0, 1, 1, 1});
    jobs.check_job(stressed());
  }
}

TEST_CASE(
    "a poll makes a wait yield if ptxas would not, unless lanes may count on running in step") {
  const auto yielding_polls = [](const std::string& body) {
    const auto loads_in = [](const std::string& own) {
      const ptx::rewritten_kernel made = rewritten(kernel_text(own, variables));
      REQUIRE(made.slicing == slicing::in_loops);
      return occurrences(made.text, "ld.volatile.global.u64");
    };
    return loads_in(body) - loads_in(repeated());
  };
  const std::string wait = wait_for_flag("shared");
  const std::string joined_wait = wait + "bar.warp.sync -1;";
  CHECK(yielding_polls(wait) == 1);
  CHECK(yielding_polls(wait_for_flag("global")) == 0);
  CHECK(yielding_polls(joined_wait + warp_sum("shared")) == 1);
  CHECK(yielding_polls(repeated(warp_sum("shared") + joined_wait)) == 0);
}

TEST_CASE("an inlined function that may yield at its entry calls a stand-in of its own") {
  const std::string read = "atom.global.or.b32 %x, [global_flag], 0;";
  const std::string wait = "w:" + read + "setp.eq.u32 %p0, %x, 0; @%p0 bra w;";
  const std::string text =
      kernel_text(call_of("one") + call_of("other") + call_of("one") + call_of("waits"),
                  variables + function_text("one", read) + function_text("other", read) +
                      function_text("waits", wait));
  const std::string made = rewritten(text).text;
  CHECK(occurrences(made, ".func chunked_yield") == 2);
  CHECK(occurrences(made, "call chunked_yield") == 3);
  job_comparison jobs(text, main_kernel(2, 4, 0));
  REQUIRE(jobs.expected() == words(8, 1));
  jobs.check_job(stressed());

  // A kernel without polls needs it too.
  const std::string without_loop =
      kernel_text(call_of("one"), variables + function_text("one", read));
  CHECK(occurrences(rewritten(without_loop).text, "call chunked_yield") == 1);
}

TEST_CASE("a function gets a stand-in for just the instructions that ptxas yields for") {
  const auto gets_stand_in = [](const std::string& access) {
    // The block's index has it inlined.
    const std::string callee = function_text("f", "mov.u32 %x, %ctaid.x;" + access);
    return occurrences(rewritten(kernel_text(call_of("f"), variables + callee)).text,
                       "call chunked_yield") != 0;
  };
  CHECK(!gets_stand_in("red.global.add.u32 [global_flag], 1;"));
  CHECK(!gets_stand_in("ld.global.cg.nc.u32 %x, [global_flag];"));
  CHECK(!gets_stand_in("ld.global.cg.u32 %r0, [global_flag];"));
  CHECK(gets_stand_in("ld.global.cg.u32 %x, [global_flag];"));
  CHECK(gets_stand_in("red.shared.add.u32 [shared_flag], 1;"));
  CHECK(gets_stand_in("atom.global.add.u32 %r0, [global_flag], 1;"));
  CHECK(gets_stand_in("ld.volatile.global.u32 %r0, [global_flag];"));
  CHECK(gets_stand_in("ld.global.ca.u32 %x, [global_flag];"));
  CHECK(!gets_stand_in("ld.global.ca.u32 %r0, [global_flag];"));
  CHECK(!gets_stand_in("ld.shared.cg.u32 %x, [shared_flag];"));
  CHECK(gets_stand_in("ld.volatile.shared::cluster.u32 %x, [shared_flag];"));
  CHECK(gets_stand_in("mbarrier.test_wait.parity.shared.b64 %p0, [shared_words], 0;"));
  CHECK(gets_stand_in("mbarrier.try_wait.parity.shared.b64 %p0, [shared_words], 0;"));
  CHECK(gets_stand_in("cp.async.mbarrier.arrive.shared.b64 [shared_words];"));
  CHECK(!gets_stand_in("mbarrier.arrive.shared.b64 _, [shared_words];"));
}

TEST_CASE("a load whose value is returned in a register counts as used") {
  const std::string callee =
      ".func (.reg .b32 %got) f() { ld.global.cg.u32 %got, [global_flag]; ret; }";
  const std::string made = rewritten(kernel_text("call (%x), f, ();", variables + callee)).text;
  CHECK(occurrences(made, "call chunked_yield") == 1);
}

TEST_CASE("a loop is no wait for having a named barrier") {
  const std::string counting = function_text("f", R"(mov.u32 %r0, 0;
    l: atom.global.add.u32 %x, [global_flag], 1;
    add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 9; @%p0 bra l;)");
  const std::string body = repeated("bar.sync 1, 64;") + call_of("f");
  CHECK(rewritten(kernel_text(body, variables + counting)).slicing == slicing::between_blocks);
}

TEST_CASE("a wait with no poll runs as one launch if inlining may have lost its yield") {
  const auto slicing_with = [](const std::string& callee) {
    const std::string wait = "mov.u32 %r0, %smid; st.global.u32 [%out], %r0; w:" + call_of("f") +
                             "setp.eq.u32 %p0, %x, 0; @%p0 bra w;";
    return rewritten(kernel_text(wait, variables + function_text("f", callee))).slicing;
  };
  const std::string read = "ld.volatile.shared.u32 %x, [shared_flag];";
  CHECK(slicing_with(read) == slicing::between_blocks);
  CHECK(slicing_with("mov.u32 %r0, %x; l:" + read +
                     "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 9; @%p0 bra l;") ==
        slicing::not_at_all);
}

TEST_CASE("a wait before a warp sum counts as yielding only if each iteration calls what yields") {
  const auto slicing_with = [](const std::string& before_call) {
    const std::string wait =
        "w:" + before_call + call_of("peek") + "skip: setp.eq.u32 %p0, %x, 0; @%p0 bra w;";
    const std::string peek = function_text("peek", "ld.volatile.shared.u32 %x, [shared_flag];");
    return rewritten(kernel_text(wait + warp_sum("shared"), variables + peek)).slicing;
  };
  CHECK(slicing_with("") == slicing::in_loops);
  CHECK(slicing_with("setp.eq.u32 %p1, %n, 0; @%p1 bra skip;") == slicing::between_blocks);
}

TEST_CASE("a wait for other blocks ends when it is relayed through volatile shared memory") {
  // %smid keeps threads from being suspended, so the blocks have to be launched together.
  const std::string text = kernel_text(R"(mov.u32 %r0, %smid; st.global.u32 [%in], %r0;
    setp.eq.u32 %p0, %t, 0; @%p0 red.global.add.u32 [%out], 1;
    wait: bar.sync 0;
    @%p0 ld.volatile.global.u32 %r1, [%out]; @%p0 st.volatile.shared.u32 [shared_flag], %r1;
    bar.sync 0;
    ld.volatile.shared.u32 %x, [shared_flag]; setp.lt.u32 %p1, %x, 4; @%p1 bra wait;
    add.u64 %mine, %mine, 4;)",
                                       variables);
  kernel_case kernel = main_kernel(4, 2, 0);
  ++kernel.output_words;
  job_comparison jobs(text, kernel, small_gpu(1, false));
  REQUIRE(jobs.expected() == words(9, 4));
  CHECK(jobs.check_job(stressed()) == 1);
}

TEST_CASE("a wait that does not yield keeps threads from being suspended before a warp sum") {
  const auto with_between = [](const std::string& between) {
    return rewritten(
        kernel_text(wait_for_flag("shared") + between + warp_sum("shared"), variables));
  };
  const ptx::rewritten_kernel made = with_between("");
  CHECK(made.slicing == slicing::between_blocks);
  CHECK_THAT(made.construct, ContainsSubstring("a loop that may wait, before code that may count"));
  CHECK(with_between("bar.warp.sync -1;").slicing == slicing::in_loops);
}

TEST_CASE("lanes in waits that yield are suspended before a warp sum, together or apart") {
  const std::string together = wait_for_flag("global");
  const std::string apart = "setp.lt.u32 %p1, %t, 2; @%p1 bra other;" + together +
                            "bra past; other:" + replaced(together, "wait", "second") + "past:";
  for (const std::string& waits : {together, apart}) {
    CAPTURE(waits);
    interpreted_gpu gpu = small_gpu(1, true);
    gpu.ns_per_round = 100;
    job_comparison jobs(kernel_text(waits + warp_sum("shared"), variables), main_kernel(1, 4, 0),
                        gpu);
    unsigned* const flag = jobs.module.variable("global_flag");
    *flag = 0;
    chunked::options options = quiet(100us);
    options.on_progress = [&](const chunked::progress& now) {
      if (now.slices >= 2) *flag = 1;
    };
    const bool matches = jobs.job_matches(options);
    CHECK(jobs.module.report().slices > 2);
    // Lanes that leave such waits apart are not in step after them in one launch either.
    if (waits == together) CHECK(matches);
  }
}

/// `release` lets other threads out of `wait`. It lies between a product and a barrier, after which
/// the product's sum follows.
void check_guard_stays_below(const std::string& wait, const std::string& release) {
  const auto text_with = [&](const std::string& factor) {
    return kernel_text("st.shared.u32 [shared_flag], 0; bar.sync 0;" + wait +
                           "cvt.rn.f32.u32 %f0, %x; mul.f32 %f1, %f0, " + factor + ";" + release +
                           "bar.sync 0; add.f32 %f2, %f1, %f0; mov.b32 %x, %f2;",
                       variables);
  };
  CHECK_THAT(rewritten(text_with("%f0")).construct,
             ContainsSubstring("where a guard would change the rounding"));
  // A product with a number is repeated below the guard.
  for (const bool is_number : {false, true}) {
    CAPTURE(is_number);
    job_comparison jobs(text_with(is_number ? "0f3F333333" : "%f0"), main_kernel(2, 4, 0),
                        small_gpu(1, false));
    CHECK(jobs.check_job(stressed()) > 1);
    jobs.check_job(quiet(1s));
    CHECK(jobs.suspends() == is_number);
  }
}

TEST_CASE("a guard is not moved above the release of a lock") {
  check_guard_stays_below(
      "lock: atom.shared.cas.b32 %r0, [shared_flag], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra lock;",
      "atom.shared.exch.b32 %r1, [shared_flag], 0;");
}

TEST_CASE("a guard is not moved above the store of a flag") {
  check_guard_stays_below(
      "setp.eq.u32 %p1, %t, 0; @%p1 bra past;" + wait_for_flag("shared") + "past:",
      "st.volatile.shared.u32 [shared_flag], 1;");
}

}  // namespace
}  // namespace test::waits_tests
