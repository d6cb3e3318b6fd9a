// The branches and joins that threads pass as they leave and resume.

#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <string>

namespace test::joins_tests {
namespace {

const std::string uneven_trips = "and.b32 %r1, %t, 3; add.u32 %r1, %r1, %n;";
const std::string uneven_loop = repeated(churn, "%r1");

/// Runs the kernel, and returns what it was rewritten to.
std::string run(const std::string& body) {
  job_comparison jobs(kernel_text(uneven_trips + body), main_kernel(1, 64, 20));
  CHECK(jobs.check_job(stressed()) > 1);
  return jobs.last_loaded;
}

std::size_t stops_in(const std::string& body) { return occurrences(run(body), "@%c_leaving bra"); }

TEST_CASE("a suspended thread passes the end of each loop and branch around its poll") {
  CHECK(stops_in(times(3, uneven_loop + churn)) == 3);
  CHECK(stops_in(times(3, uneven_loop)) == 3);
  CHECK(stops_in("setp.eq.u32 %p1, %t, 5; @%p1 bra $past;" + uneven_loop + churn +
                 "$past:" + churn) == 2);
}

TEST_CASE("a suspended lane does not wait at a join for lanes that wait for it") {
  // The loop's meeting stands after its exit.
  const std::string start = "mov.u32 %r2, 0; $top:" + uneven_loop +
                            "add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, %n; @%p1 bra $meet;" +
                            churn + "bra $past; $meet:";
  const std::string end = "bra $top; $past:";
  CHECK(stops_in(start + churn + end) == 2);
  CHECK(stops_in(start + "bar.warp.sync -1;" + end) == 1);
}

TEST_CASE("in a kernel that waits, a barrier that is not aligned brings lanes together if it can") {
  const std::string barrier = uneven_loop + "barrier.sync 0;" + churn;
  const std::string wait =
      "$wait: ld.volatile.global.u32 %r2, [%out]; setp.eq.u32 %p1, %r2, 77; @%p1 bra $wait;";
  CHECK(occurrences(run(barrier + wait), "match.all.sync") == 1);
  CHECK(occurrences(run(barrier), "match.all.sync") == 0);
}

TEST_CASE("no station parts the end of a short loop from the code after it") {
  const std::string made =
      run(repeated("add.u32 %x, %x, 1111;", "100") + "add.u32 %x, %x, 2222;" +
          "setp.eq.u32 %p1, %t, 5; @%p1 bra $past;" + uneven_loop + "$past:" + churn);
  const std::size_t start = made.find(", 1111;");
  const std::size_t end = made.find(", 2222;");
  REQUIRE(start < end);
  CHECK(occurrences(made.substr(start, end - start), "%c_resuming") == 0);
  CHECK(occurrences(made.substr(end), "@%c_resuming bra $dispatch") != 0);
}

}  // namespace
}  // namespace test::joins_tests
