#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/analyses/meetings.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace test::meetings_tests {
namespace {

/// The marks of the meetings that need a guard. A thread can be suspended at mark 0. Marks under 10
/// are meetings of one kind, and the others of another.
std::vector<int> guarded_marks(const std::string& body) {
  parsed_kernel kernel(kernel_text(body));
  const ptx::flow_graph graph(kernel.code());
  const auto number_at = [&](ptx::location place) {
    return static_cast<int>(kernel.code().blocks[place.block].code[place.index].single(0).value);
  };
  std::vector<ptx::meetings::site> sites;
  std::vector<ptx::location> suspensions;
  for (const ptx::id at : graph.order()) {
    for (ptx::id index = 0; index < kernel.code().blocks[at].code.size(); ++index) {
      if (kernel.code().blocks[at].code[index].opcode != "pmevent") continue;
      const ptx::location place{at, index};
      if (number_at(place) == 0) {
        suspensions.push_back(place);
      } else {
        sites.push_back({place, number_at(place) < 10 ? "shfl" : "vote"});
      }
    }
  }
  const ptx::meetings found(kernel.code(), graph, sites, suspensions);
  std::vector<int> marks;
  for (const ptx::meetings::site& one : found.sites()) {
    if (found.needs_guard(one)) marks.push_back(number_at(one.place));
  }
  std::sort(marks.begin(), marks.end());
  return marks;
}

TEST_CASE("a meeting needs a guard if a thread may have been suspended since the last one") {
  using marks = std::vector<int>;
  const auto either = [](const std::string& one, const std::string& other) {
    return "@%p0 bra other;" + one + "bra $end; other:" + other;
  };
  CHECK(guarded_marks(mark(1) + mark(0) + mark(2) + mark(3)) == marks{2});
  CHECK(guarded_marks("again:" + mark(1) + mark(2) + mark(0) + "@%p0 bra again;" + mark(3)) ==
        marks{1, 3});
  CHECK(guarded_marks(mark(0) + "@%p0 bra past;" + mark(1) + "past:" + mark(2)) == marks{1, 2});
  CHECK(guarded_marks(either(mark(0), mark(1) + mark(2))) == marks{1});
  // The first meetings of the two paths pair up only if they are of one kind.
  CHECK(guarded_marks(either(mark(1) + mark(0) + mark(2), mark(3) + mark(4))) == marks{2, 4});
  CHECK(guarded_marks(either(mark(1) + mark(0) + mark(2), mark(13) + mark(4))) == marks{2});
}

}  // namespace
}  // namespace test::meetings_tests
