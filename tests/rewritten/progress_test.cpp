// The progress of rewritten kernels whose grid is one wave, in the interpreter's virtual time.

#include <generator/compile_to_ptx.hpp>
#include <ptx/assembler.hpp>
#include <ptx/restarts.hpp>
#include <support/observer.hpp>

#include <chunked/detail/ptx/rewriter.hpp>
#include <chunked/detail/rewritten/suspended_progress.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace test::progress_tests {
namespace {

using namespace std::chrono_literals;

constexpr int trips = 120'000;

chunked::options watched_by(observer& seen) {
  chunked::options options = seen.options(600us);
  // No slice is then queued, whose time the interpreter would add before the update.
  options.duty_cycle = 0.999;
  return options;
}

std::vector<chunked::progress> updates_of(const std::string& body, unsigned threads = 1) {
  const kernel_case kernel = main_kernel(2, threads, trips);
  job_comparison jobs(kernel_text(body), kernel);
  observer seen;
  jobs.check_job(watched_by(seen));
  REQUIRE(seen.updates.size() > 5);
  return seen.updates;
}

/// The fraction keeps step with the time, and at half-way the time left is right.
void check_smooth(const std::string& body, unsigned threads = 1) {
  CAPTURE(body);
  observer seen{updates_of(body, threads), {}};
  const chunked::duration whole = seen.updates.back().elapsed;
  for (const chunked::progress& update : seen.updates)
    CHECK(std::abs(update.fraction - update.elapsed / whole) < 0.05);
  CHECK(std::abs(seen.half_way().remaining / (whole - seen.half_way().elapsed) - 1) < 0.1);
}

const std::string work = times(8, churn);

TEST_CASE("a counted loop of any form moves the fraction smoothly") {
  check_smooth(repeated(work));
  check_smooth("mov.u32 %r0, %n; $a:" + work +
               "sub.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra $a;");
  // From far above 0, and tested at its top.
  check_smooth(
      "mul.lo.u32 %r0, %n, 9; mul.lo.u32 %r1, %n, 10; $a: setp.ge.u32 %p0, %r0, %r1; @%p0 bra "
      "$end;" +
      work + "add.u32 %r0, %r0, 1; bra $a;");
  // A pointer, whose bound is read in the loop.
  check_smooth(
      "mul.wide.u32 %d1, %n, 4; sub.s64 %d0, %in, %d1; $a:" + work +
      "add.s64 %d0, %d0, 4; ld.param.u64 %d2, [in]; setp.lt.u64 %p0, %d0, %d2; @%p0 bra $a;");
}

TEST_CASE("a grid-stride loop moves the fraction smoothly, also when it is unrolled") {
  const std::string step = work + "add.s64 %d0, %d0, %d1;";
  check_smooth(
      "cvt.u64.u32 %d0, %id; mov.u32 %r0, %nctaid.x; mul.wide.u32 %d1, %r0, %r11; mul.wide.u32 "
      "%d2, %n, 2; $a:" +
      times(4, step) + "setp.lt.u64 %p0, %d0, %d2; @%p0 bra $a;");
}

TEST_CASE("an index and a bound of different widths move the fraction smoothly") {
  check_smooth(
      "mov.u32 %r0, 0; cvt.u64.u32 %d1, %n; $a:" + work +
      "add.u32 %r0, %r0, 1; cvt.s64.s32 %d0, %r0; setp.lt.u64 %p0, %d0, %d1; @%p0 bra $a;");
  check_smooth("mov.u64 %d0, 0; $a:" + work +
               "add.u64 %d0, %d0, 1; cvt.u32.u64 %r0, %d0; setp.lt.s32 %p0, %r0, %n; @%p0 bra $a;");
}

TEST_CASE("a loop with any types of index and bound is rewritten to PTX that assembles") {
  const std::vector<std::string> types{
      "short", "int", "unsigned", "long long", "unsigned long long", "float"};
  std::vector<std::string> sources;
  for (const std::string& index : types) {
    for (const std::string& bound : types) {
      std::string source = R"(extern "C" __global__ void k#(unsigned* out, BOUND n) {
        unsigned x = 1;
        for (INDEX i = threadIdx.x; i < n; i += blockDim.x) x = x * x + unsigned(i);
        for (INDEX i = n; (BOUND)i > n / 2; --i) x = x * x + unsigned(i);
        for (INDEX i = x; i < (BOUND)5000000000; ++i) x = x * x + unsigned(i);
        *out = x; })";
      source = replaced(replaced(source, "INDEX", index), "BOUND", bound);
      sources.push_back(replaced(source, "#", std::to_string(sources.size())));
    }
  }
  const std::string ptx = compile_to_ptx(sources, {"-w"});
  assembler outputs(1);
  const auto add = [&](const std::string& text, const std::string& name) {
    outputs.add(chunked::detail::ptx::rewriter({text}, name).rewrite({}).text);
  };
  for (std::size_t i = 0; i < sources.size(); ++i) add(ptx, "k" + std::to_string(i));
  add(kernel_text("mov.b32 %f0, %n; mov.u32 %r0, 0; $a:" + churn +
                  "add.u32 %r0, %r0, 1; setp.ne.b32 %p0, %r0, %f0; @%p0 bra $a;"),
      "main");
  outputs.check();
}

TEST_CASE("an outer loop gives the fraction, whatever its inner loop does") {
  check_smooth("div.u32 %r1, %n, 100;" +
               repeated("mov.u32 %r0, 1; $inner:" + work +
                            "mad.lo.u32 %r0, %r0, 5, 1; and.b32 %r0, %r0, 127; setp.ne.u32 %p0, "
                            "%r0, 1; @%p0 bra $inner;",
                        "%r1"));
}

TEST_CASE("loops in a row share the fraction, and threads that skip them do not count") {
  check_smooth(repeated(work) + repeated(work));
  check_smooth("setp.ne.u32 %p0, %t, 0; @%p0 bra $meet;" + repeated(work) + "$meet: bar.sync 0;",
               70);
}

TEST_CASE("short loops before and after the main one have next to no share") {
  const std::string stores =
      "shr.u32 %r1, %n, 13;" + repeated("red.global.add.u32 [%mine], %x;", "%r1");
  const std::string halving =
      "mov.u32 %r0, %n; $half: bar.sync 0; shr.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra "
      "$half;";
  check_smooth(stores + repeated(work) + replaced(stores, "%r1", "%r2") + halving);
}

TEST_CASE("the time left is unknown in a loop that is not counted") {
  const std::string uncounted =
      "mov.u32 %r0, 1; $a:" + work +
      "mad.lo.u32 %r0, %r0, 5, 1; and.b32 %r0, %r0, 65535; setp.ne.u32 %p0, %r0, 1; @%p0 bra $a;";
  for (const std::string& body : {uncounted, repeated(churn, "%r11") + "div.u32 %r1, %n, 600;" +
                                                 repeated(churn, "%r1") + uncounted}) {
    const std::vector<chunked::progress> updates = updates_of(body);
    for (std::size_t i = 0; i + 1 < updates.size(); ++i)
      CHECK(std::isinf(updates[i].remaining.count()));
  }
}

TEST_CASE(
    "a wave that fills the device is half done at half its time, though a warp has not moved") {
  namespace ptx = chunked::detail::ptx;
  // As an H200 reports for `tiny_body`, after 1,534 of 3,040 ms.
  constexpr std::uint32_t blocks = 1056;
  constexpr std::uint64_t warps = std::uint64_t{8} * blocks;
  constexpr double mean_left = 0.46;
  ptx::ticket_record record{};
  record.fresh = record.suspended = blocks;
  const auto left = static_cast<std::uint64_t>(mean_left * warps * ptx::staging_head::whole_work);
  record.work_left = (left << ptx::work_shift) + warps;
  record.most_work_left = ptx::staging_head::whole_work;
  const double done = chunked::detail::suspended_progress().add(record, 0, true) / blocks;
  const double predicted = 1534 * (1 - done) / done;
  CHECK(std::abs(predicted / (3040 - 1534) - 1) < 0.1);
}

TEST_CASE("a restored job's fraction goes on from that of its file") {
  const scratch_folder folder;
  const kernel_case kernel = main_kernel(2, 1, trips);
  job_comparison jobs(kernel_text(repeated(work)), kernel);
  observer first;
  chunked::options options = watched_by(first);
  options.checkpoint.path = folder.path("c");
  cancel_after(options, 4);
  jobs.module.run_job(kernel, options);
  const double saved = first.updates.back().fraction;
  CHECK(saved > 0.1);
  CHECK(std::abs(snapshot_at(folder.path("c")).work.fraction() - saved) < 1e-3);

  observer second;
  options = watched_by(second);
  options.checkpoint.path = folder.path("c");
  jobs.check_job(options);
  CHECK(second.updates.at(0).fraction > saved);
  CHECK(second.updates.at(0).fraction < saved + 0.15);
}

}  // namespace
}  // namespace test::progress_tests
