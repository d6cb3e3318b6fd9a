// Jobs of rewritten kernels on the interpreter, in its virtual time.

#include <ptx/assembler.hpp>
#include <ptx/interpreted_job.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/loop_form.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/rewritten/ticket_ledger.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

namespace test::executor_tests {
namespace {

using namespace std::chrono_literals;
using chunked::duration;

/// A strip takes 16 microseconds on it.
interpreted_gpu fast_gpu() {
  interpreted_gpu gpu = test_gpu();
  gpu.ns_per_round = 1;
  return gpu;
}

duration longest_launch(interpreted_cuda& cuda) {
  duration longest{};
  for (const interpreted_launch& one : cuda.launches()) longest = std::max(longest, one.length);
  return longest;
}

chunked::options warning_to(std::string& warnings, duration budget) {
  chunked::options options{budget};
  options.on_warning = [&warnings](const chunked::warning& given) { warnings += given.message; };
  return options;
}

/// Its inner loop never ends if n is 0.
std::string endless_kernel() {
  return kernel_text(repeated("inner:" + churn + "setp.eq.u32 %p0, %n, 0; @%p0 bra inner;"));
}

TEST_CASE("no launch of an endless loop is over the budget") {
  interpreted_cuda cuda(fast_gpu());
  interpreted_module module(cuda, endless_kernel());
  chunked::options options = quiet(200us);
  options.on_progress = [&](const chunked::progress& now) {
    if (now.slices == 8) options.control.cancel();
  };
  module.run_job(main_kernel(6, 1, 0), options);
  CHECK(module.report().outcome == chunked::outcome::cancelled);
  CHECK(module.report().slices_over_budget == 0);
  CHECK(longest_launch(cuda).count() <= 200e-6);
  CHECK(longest_launch(cuda).count() > 100e-6);
}

TEST_CASE("no launch is over the budget when blocks become 200 times as costly") {
  const std::string body = "setp.ge.u32 %p0, %id, 1000; selp.u32 %r0, 100000, 500, %p0;";
  job_comparison jobs(kernel_text(body + repeated(churn, "%r0")), main_kernel(1006, 1, 0),
                      fast_gpu());
  CHECK(jobs.check_job(quiet(200us)) > 5);
  CHECK(longest_launch(jobs.cuda).count() <= 200e-6);
}

TEST_CASE("a cancel cuts an endless launch short, and the next job is right") {
  job_comparison jobs(endless_kernel(), main_kernel(6, 1, 40), fast_gpu());
  const chunked::options options = quiet(100ms);
  const duration cancelled_at = jobs.cuda.host_time() + 300us;
  jobs.cuda.set_alarm(cancelled_at, [&] { options.control.cancel(); });
  jobs.module.run_job(main_kernel(6, 1, 0), options);
  CHECK(jobs.module.report().outcome == chunked::outcome::cancelled);
  CHECK((jobs.cuda.host_time() - cancelled_at).count() < 1e-3);

  CHECK(jobs.check_job(stressed()) > 2);
  CHECK(jobs.module.report().outcome == chunked::outcome::finished);
}

/// Cancels a kernel after its first slice. Its argument is 1000.
void check_cancel(const std::string& loop) {
  interpreted_gpu gpu = fast_gpu();
  gpu.instruction_limit = 1'000'000;
  interpreted_cuda cuda(gpu);
  interpreted_module module(cuda, kernel_text(loop));
  chunked::options options = quiet(50us);
  options.on_progress = [&](const chunked::progress& /*now*/) { options.control.cancel(); };
  CHECK_NOTHROW(module.run_job(main_kernel(1, 1, 1000), options));
  CHECK(module.report().outcome == chunked::outcome::cancelled);
}

TEST_CASE("a loop until equality that starts at its bound, or steps over it, can be cancelled") {
  // The bound is 1000, both as a number and as the argument.
  const auto check_form = [](const loop_form& form, int start) {
    for (const char* const bound : {"1000", "%bound"}) {
      CAPTURE(form.type, form.step, start, bound);
      const std::string first = "cvt." + form.type + ".u32 %bound, %n; mov." + form.type + " %i, " +
                                std::to_string(start) + ";";
      check_cancel(form.text(first, bound, churn));
    }
  };
  for (const char* const type : {"s32", "u64"}) {
    check_form({type, "ne", 1}, 1000);
    check_form({type, "ne", -1}, 1000);
    check_form({type, "ne", 2}, 995);
    check_form({type, "ne", -4}, 1006);
  }
}

TEST_CASE("a counted loop whose index wraps can be cancelled") {
  for (const loop_form& form : all_loop_forms()) {
    REQUIRE(!form.wrapping_cases().empty());
    for (const auto& [start, bound] : form.wrapping_cases()) {
      const std::string first = form.setting("%i", start) + form.setting("%bound", bound);
      CAPTURE(first, form.relation, form.step);
      // The bound has a second write, so that it is not known before the launch.
      const std::string hidden = "setp.eq.u32 %p0, %n, 0; @%p0 " + form.setting("%bound", 7);
      check_cancel(form.text(first + hidden, "%bound", churn));
    }
  }
}

TEST_CASE("a stressed slice has a deadline of at most 5 ms") {
  const auto deadline_ns = [](duration planned, bool is_stressed) {
    chunked::detail::slice_plan plan{1, planned};
    if (is_stressed) plan.stress = chunked::detail::stress_for(0);
    chunked::detail::ptx::slice_parameters slice{};
    chunked::detail::ticket_ledger({1, 1, 1}, {1}).open(plan, slice);
    return slice.deadline_ns;
  };
  CHECK(deadline_ns(1s, true) == 5'000'000);
  CHECK(deadline_ns(1ms, true) == 1'000'000);
  CHECK(deadline_ns(1s, false) == 1'000'000'000);
}

TEST_CASE("a paused job launches nothing, and is right once it is resumed") {
  job_comparison jobs(kernel_text(repeated()), main_kernel(2, 4, 200));
  chunked::options options = stressed();
  std::size_t at_pause = 0;
  std::size_t at_resume = 0;
  std::thread other;
  options.on_progress = [&](const chunked::progress& now) {
    if (now.slices != 2) return;
    options.control.pause();
    other = std::thread([&] {
      options.control.pause();
      at_pause = jobs.cuda.launches().size();
      std::this_thread::sleep_for(10ms);
      at_resume = jobs.cuda.launches().size();
      options.control.resume();
    });
  };
  jobs.check_job(options);
  REQUIRE(other.joinable());
  other.join();
  CHECK(at_resume == at_pause);
  CHECK(jobs.cuda.launches().size() > at_resume);
}

TEST_CASE("a kernel with no long loop allocates no pool") {
  const auto bytes_kept_by = [](const std::string& body) {
    job_comparison jobs(kernel_text(body), main_kernel(8, 4, 10));
    CHECK(jobs.check_job(stressed()) > 1);
    return jobs.cuda.allocated_bytes();
  };
  constexpr std::size_t smallest_pool = std::size_t{2} << 20;
  const std::size_t without_loop = bytes_kept_by(churn);
  CHECK(without_loop < smallest_pool);
  CHECK(bytes_kept_by(repeated(churn, "10")) == without_loop);
  CHECK(bytes_kept_by(repeated()) >= without_loop + smallest_pool);
}

TEST_CASE(
    "with too little memory for the threads' state, blocks are sliced and a warning says why") {
  const std::string body = ".local .b8 own[40000]; st.local.u32 [own], %x;" + repeated();
  interpreted_gpu gpu = test_gpu();
  gpu.memory_bytes = std::size_t{16} << 20;
  job_comparison jobs(kernel_text(body), main_kernel(12, 1, 10'000), gpu);
  std::string warnings;
  CHECK(jobs.check_job(warning_to(warnings, 200us)) >= 3);
  CHECK(!jobs.suspends());
  CHECK_THAT(warnings, ContainsSubstring("more state than half of the free device memory"));
}

TEST_CASE("a kernel that cannot be sliced is one launch, and its overrun names the construct") {
  job_comparison jobs(kernel_text(repeated()), main_kernel(12, 1, 10'000));
  jobs.module.register_kernel("main", {{{kernel_text(repeated())}, "--novel"}});
  std::string warnings;
  CHECK(jobs.check_job(warning_to(warnings, 200us)) == 1);
  REQUIRE(jobs.cuda.launches().size() == 1);
  CHECK(jobs.cuda.launches()[0].config.grid.x == 12);
  CHECK(jobs.module.report().slices_over_budget == 1);
  CHECK_THAT(warnings, ContainsSubstring("has been built with the ptxas option novel"));
  CHECK(jobs.check_job(stressed()) == 1);
}

TEST_CASE("blocks that wait for earlier ones get their turns, in whatever order blocks start") {
  const std::string body = repeated() + R"(
    setp.eq.u32 %p0, %id, 0; @%p0 bra done;
    wait: ld.volatile.global.u32 %r0, [%mine+-4]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;
    add.u32 %x, %x, %r0;
    done: or.b32 %x, %x, 1;)";
  for (unsigned seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    job_comparison jobs(kernel_text(body), main_kernel(30, 1, 300), test_gpu(seed));
    jobs.cuda.gpu().shuffles_blocks = true;
    CHECK(jobs.check_job(stressed()) > 8);
    CHECK(jobs.check_job(quiet(30us)) > 1);
    CHECK(jobs.check_queued_job(seed % 2 == 0 ? stressed() : quiet(30us)) > 1);
  }
}

TEST_CASE("a cooperative grid is launched whole, and refused if it does not fit") {
  // A barrier of the grid, on a counter in the driver's workspace.
  const std::string body = repeated() + R"(
    red.global.add.u32 [%out], %x; membar.gl;
    mov.u32 %r0, %envreg1; mov.u32 %r1, %envreg2; mov.b64 %d0, {%r1, %r0}; mov.u32 %r2, %nctaid.x;
    red.add.u32 [%d0+4], 1;
    wait: ld.volatile.u32 %r3, [%d0+4]; setp.lt.u32 %p0, %r3, %r2; @%p0 bra wait;
    ld.volatile.global.u32 %x, [%out]; add.u64 %mine, %mine, 4;)";
  kernel_case kernel = main_kernel(4, 1, 2000);
  kernel.config.cooperative = true;
  kernel.output_words = 5;
  job_comparison jobs(kernel_text(body), kernel);
  CHECK(jobs.check_job(stressed()) > 4);
  CHECK(jobs.cuda.launches().at(0).config.grid.x == 4);
  CHECK(jobs.cuda.launches().at(0).config.cooperative);
  jobs.check_job(quiet(30us));
  CHECK(jobs.check_queued_job(stressed()) > 4);
  jobs.check_queued_job(quiet(30us));

  jobs.cuda.launches().clear();
  kernel.config.grid.x = 5;
  check_misuse("cooperative", [&] { jobs.module.run_job(kernel, stressed()); });
  CHECK(jobs.cuda.launches().empty());
}

TEST_CASE("warps that exit early stay gone while the rest of their block goes on") {
  const std::string body = R"(red.global.add.u32 [%mine], 1;
    shr.u32 %r0, %t, 5; setp.eq.u32 %p0, %r0, 1; @%p0 exit;
    mad.lo.u32 %r1, %r0, %n, 2;)" +
                           repeated(churn + "barrier.sync 0;", "%r1");
  job_comparison jobs(kernel_text(body), main_kernel(3, 100, 6));
  CHECK(jobs.check_job(stressed()) > 3);
}

TEST_CASE("the rings of records wrap around many times without losing a thread") {
  // Blocks differ in length, so that their records leave the rings out of step.
  const std::string body =
      R"(.shared .u32 tile[33]; mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 4, %r0;
    st.shared.u32 [%r0], %x; rem.u32 %r1, %id, 7; rem.u32 %r2, %r10, 3;
    mad.lo.u32 %r1, %r1, %r2, %n;)" +
      repeated("ld.shared.u32 %x, [%r0];" + churn + "st.shared.u32 [%r0], %x;" +
                   "red.global.add.u32 [%mine], %x;",
               "%r1");
  interpreted_gpu gpu = test_gpu();
  gpu.multiprocessors = 1;
  gpu.ns_per_round = 1000;
  job_comparison jobs(kernel_text(body), main_kernel(15, 33, 100), gpu);
  // The rings hold two and three devicefuls.
  CHECK(jobs.check_job(quiet(100us)) > 30);
  CHECK(jobs.check_job(stressed()) > 15);
}

/// Counts the calls of a recursion in a variable, with an atomic operation whose result is unread.
std::string recursive_kernel() {
  const std::string step = R"(atom.global.add.u32 %r0, [calls], 1;
    setp.eq.u32 %p0, %x, 0; @%p0 bra done; sub.u32 %x, %x, 1;)" +
                           call_of("f") + churn + "done:";
  return kernel_text(".local .b8 own[400]; st.local.u32 [own], %x;" + call_of("f"),
                     ".global .u32 calls;" + function_text("f", step));
}

TEST_CASE("a recursion that counts with an atomic operation is sliced between blocks") {
  job_comparison jobs(recursive_kernel(), main_kernel(8, 1, 0));
  const unsigned in_one_launch = *jobs.module.variable("calls");
  CHECK(jobs.check_job(stressed()) > 1);
  CHECK(!jobs.suspends());
  CHECK(*jobs.module.variable("calls") == 2 * in_one_launch);
}

TEST_CASE("each job of a recursive kernel asks for a deeper stack, and is one launch without it") {
  job_comparison jobs(recursive_kernel(), main_kernel(8, 1, 0));
  CHECK(jobs.check_job(stressed()) > 1);
  REQUIRE(jobs.cuda.stack_requests.size() == 1);
  CHECK(jobs.cuda.stack_requests[0] >= 400);

  jobs.cuda.can_deepen_stack = false;
  jobs.cuda.gpu().ns_per_round = 10'000;
  jobs.cuda.launches().clear();
  std::string warnings;
  CHECK(jobs.check_job(warning_to(warnings, 200us)) == 1);
  CHECK(jobs.cuda.launches().size() == 1);
  CHECK_THAT(warnings, ContainsSubstring("no memory for a deeper stack"));

  jobs.cuda.can_deepen_stack = true;
  CHECK(jobs.check_job(stressed()) > 1);
  CHECK(jobs.cuda.stack_requests.size() == 3);
}

TEST_CASE("a kernel with no recursion leaves the stack's limit alone") {
  job_comparison jobs(kernel_text(repeated(call_of("f")), function_text("f", churn)),
                      main_kernel(2, 1, 5));
  CHECK(jobs.check_job(stressed()) > 1);
  CHECK(jobs.cuda.stack_requests.empty());
}

TEST_CASE("the shared memory that the device reserves for cooperative groups is saved") {
  // Each thread has two of its 72 words.
  const auto text_with = [](const std::string& start, const std::string& declarations) {
    return retargeted(kernel_text("mov.u32 %r0, " + start + R"(; mad.lo.u32 %r0, %t, 8, %r0;
      st.shared.v2.u32 [%r0], {%x, %t};)" +
                                      repeated() + R"(
      ld.shared.v2.u32 {%r1, %r2}, [%r0]; mad.lo.u32 %x, %x, %r1, %r2;)",
                                  declarations),
                      90);
  };
  assembler outputs(1);
  job_comparison jobs(text_with("array", ".shared .align 16 .b8 array[288];"),
                      main_kernel(2, 36, 10), test_gpu(), &outputs);
  jobs.module.register_kernel("main", {{{text_with("%reserved_smem_offset_1", "")}, ""}});
  CHECK(jobs.check_job(stressed()) > 2);
  CHECK(jobs.suspends());
  outputs.check();
}

}  // namespace
}  // namespace test::executor_tests
