// The forms of loop that get a nearer bound or share their test with a counter.

#include <cstdlib>
#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/loop_form.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test::strips_tests {
namespace {

using namespace std::chrono_literals;

/// It counts as so costly that a strip has at most 16 iterations.
const std::string count_trip = "red.global.add.u32 [%mine], 1;";
/// So that a loop whose index wraps ends too.
const std::string leave_at_40 = "add.u32 %r9, %r9, 1; setp.eq.u32 %p7, %r9, 40; @%p7 bra $end;";

/// Each thread reads %i, %bound and %by of a type from six words of the input.
std::string with_three(const std::string& type, const std::string& loop) {
  return kernel_text(
      ".reg ." + type + " %i, %bound, %by, %old; mov.u32 %r9, 0; mad.wide.u32 %in, %t, 24, %in;" +
      "ld.global." + type + " %i, [%in]; ld.global." + type + " %bound, [%in+8]; ld.global." +
      type + " %by, [%in+16];" + "$again:" + count_trip + leave_at_40 + loop + "@%p0 bra $again;");
}

void add_thread(kernel_case& kernel, std::uint64_t start, std::uint64_t bound, std::uint64_t by) {
  for (const std::uint64_t value : {start, bound, by}) {
    kernel.input.push_back(static_cast<unsigned>(value));
    kernel.input.push_back(static_cast<unsigned>(value >> 32U));
  }
  kernel.output_words = kernel.config.block.x = static_cast<unsigned>(kernel.input.size() / 6);
}

void check_has_bound(const std::string& text, const kernel_case& kernel, assembler& outputs) {
  job_comparison jobs(text, kernel, test_gpu(), &outputs);
  jobs.check_job(quiet(1s));
  CHECK(jobs.check_job(stressed()) > 1);
  CHECK(occurrences(jobs.last_loaded, "min.u32 %r") + occurrences(jobs.last_loaded, "min.u64 %r") !=
        0);
}

TEST_CASE(
    "a loop in steps of four makes the same trips, also if it tests its index before the step") {
  assembler outputs(12);
  for (loop_form form : all_loop_forms()) {
    if (std::abs(form.step) == 1) continue;
    form.step = form.step / 3 * 4;
    kernel_case kernel = main_kernel(1, 1, 0);
    kernel.input.clear();
    for (const std::uint64_t bound : form.edges()) {
      for (const std::int64_t steps : {-1, 0, 1, 17}) {
        for (const unsigned off : {0U, 1U})
          add_thread(kernel, form.before(bound + off, steps), bound, 0);
      }
    }
    const std::string step = "add." + form.type + " %i, %i, " + std::to_string(form.step) + ";";
    const std::string test = "setp." + form.relation + "." + form.type + " %p0, %i, %bound;";
    CAPTURE(step, test);
    check_has_bound(with_three(form.type, step + test), kernel, outputs);
    check_has_bound(with_three(form.type, test + step), kernel, outputs);
  }
  outputs.check();
}

TEST_CASE("a loop with a stride in a register makes the same trips, whatever that is") {
  assembler outputs(2);
  for (const char* const type : {"s32", "u32", "s64", "u64"}) {
    const loop_form form{type, "lt", 1};
    kernel_case kernel = main_kernel(1, 1, 0);
    kernel.input.clear();
    for (const std::uint64_t bound : form.edges()) {
      for (const std::uint64_t by :
           {std::uint64_t{0}, std::uint64_t{3}, form.mask() / 64, form.mask() / 5, form.mask()}) {
        for (const std::uint64_t steps : {1U, 20U})
          add_thread(kernel, bound - steps * by, bound, by);
      }
    }
    const std::string step = "add." + form.type + " %i, %i, %by;";
    const std::string test = "setp.lt." + form.type + " %p0, %i, %bound;";
    CAPTURE(type);
    check_has_bound(with_three(type, step + test), kernel, outputs);
    check_has_bound(with_three(type, "add." + form.type + " %old, %by, %i; add." + form.type +
                                         " %i, %old, %by;" + test),
                    kernel, outputs);
  }
  outputs.check();
}

TEST_CASE("a bound that the loop computes anew is computed before each strip too") {
  kernel_case kernel = main_kernel(1, 1, 0);
  kernel.input.clear();
  for (const unsigned bound : {0U, 5U, 30U}) add_thread(kernel, 0, bound, 25);
  assembler outputs(1);
  check_has_bound(with_three("s32",
                             "min.s32 %r0, %bound, %by; add.s32 %r1, %r0, 3; add.s32 %i, %i, 1; "
                             "setp.lt.s32 %p0, %i, %r1;"),
                  kernel, outputs);
  outputs.check();
}

TEST_CASE("a break to where the loop ends is taken in the same iteration") {
  for (const char* const leaves :
       {"setp.eq.u32 %p1, %i, %r0; @%p1 bra $done;", "setp.ne.u32 %p1, %i, %r0; @!%p1 bra $done;",
        "setp.ne.u32 %p1, %i, %r0; @%p1 bra $stay; bra $done; $stay:"}) {
    CAPTURE(leaves);
    const std::string iteration = (count_trip + leaves).append(churn);
    job_comparison jobs(kernel_text("mul.lo.u32 %r0, %t, 3;" + repeated(iteration) + "$done:"),
                        main_kernel(1, 20, 40));
    jobs.check_job(quiet(1s));
    CHECK(jobs.check_job(stressed()) > 1);
    CHECK(occurrences(jobs.last_loaded, "and.pred %r") == 1);
  }
}

TEST_CASE("a counter is tested by its carry, unless the kernel has its own use for the flag") {
  const std::string loop = "$again:" + churn + R"(add.cc.u32 %r0, %x, 0x80000000;
    and.b32 %r1, %x, 0x3F00; setp.ne.u32 %p0, %r1, 0; @%p0 bra $again; add.u32 %x, %x, %r0;)";
  for (const bool reads_flag : {false, true}) {
    CAPTURE(reads_flag);
    job_comparison jobs(kernel_text(loop + (reads_flag ? "addc.u32 %x, %x, 0;" : "")),
                        main_kernel(1, 20, 0));
    jobs.check_job(quiet(1s));
    CHECK(jobs.check_job(stressed()) > 1);
    CHECK(occurrences(jobs.last_loaded, "addc.s32") == (reads_flag ? 0U : 1U));
  }
}

TEST_CASE("a counter shares a branch with a loop's test of any form and sense") {
  const std::string start = "$again:" + churn + "and.b32 %r1, %x, 0x3F00; setp.ne.u32 %p1, %x, 0;";
  for (const char* const test :
       {"setp.ne.u32 %p0, %r1, 0; @%p0 bra $again;", "setp.eq.u32 %p0, %r1, 0; @!%p0 bra $again;",
        "setp.ne.and.u32 %p0, %r1, 0, %p1; @%p0 bra $again;",
        "setp.ne.u32 %p2, %r1, 0; xor.pred %p0, %p1, %p2; @!%p0 bra $again;"}) {
    CAPTURE(test);
    job_comparison jobs(kernel_text(start + test), main_kernel(1, 20, 0));
    jobs.check_job(quiet(1s));
    CHECK(jobs.check_job(stressed()) > 1);
  }
}

TEST_CASE("an endless loop is suspended whatever its stride, and wherever its latch lies") {
  for (const char* const loop :
       {"mov.u32 %r0, 0; sub.u32 %r1, %n, 1000; $again: add.u32 %r0, %r0, %r1; setp.lt.u32 %p0, "
        "%r0, %n; @%p0 bra $again;",
        "mov.u32 %r0, 1; $again: shl.b32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, -1; @%p0 bra $again;",
        "sub.u32 %r0, %n, 1000; $again: shl.b32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 8; @%p0 bra "
        "$again;",
        "neg.s32 %r0, %n; $again: shr.s32 %r0, %r0, 1; setp.ne.s32 %p0, %r0, 0; @%p0 bra $again;",
        "mov.u32 %r0, %n; $again: shr.u32 %r0, %r0, 1; setp.ge.u32 %p0, %r0, 0; @%p0 bra $again;",
        "$again: mov.u32 %r0, 0; $inner: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra "
        "$inner; bra $again;"}) {
    CAPTURE(loop);
    interpreted_gpu gpu = test_gpu();
    gpu.instruction_limit = 1'000'000;
    interpreted_cuda cuda(gpu);
    interpreted_module module(cuda, kernel_text(loop));
    chunked::options options = quiet(50us);
    options.on_progress = [&](const chunked::progress& /*now*/) { options.control.cancel(); };
    // With many waves, even an outermost loop may be taken for short.
    CHECK_NOTHROW(module.run_job(main_kernel(200, 1, 1000), options));
    CHECK(module.report().outcome == chunked::outcome::cancelled);
  }
}

}  // namespace
}  // namespace test::strips_tests
