#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <vector>

namespace test::flow_tests {
namespace {

using ptx::id_list;

TEST_CASE("a branch dominates its arms and their join, and neither arm does") {
  parsed_kernel kernel(kernel_text(mark(1) + "@%p0 bra right;" + mark(2) + "bra join; right:" +
                                   mark(3) + "@%p1 bra right; join:" + mark(4)));
  const ptx::flow_graph graph(kernel.code());
  const ptx::dominators above(graph);
  for (const int upper : {1, 2, 3, 4}) {
    if (upper != 1) CHECK(above.parent(kernel.block(upper)) == kernel.block(1));
    for (const int lower : {1, 2, 3, 4}) {
      CAPTURE(upper, lower);
      CHECK(above.dominates(kernel.block(upper), kernel.block(lower)) ==
            (upper == 1 || upper == lower));
    }
  }
}

TEST_CASE("nested loops are found with their latches and exits, the inner one first") {
  parsed_kernel kernel(kernel_text("outer:" + mark(1) + "inner:" + mark(2) + "@%p0 bra $end;" +
                                   mark(3) + "@%p1 bra inner;" + mark(4) + "@%p2 bra outer;" +
                                   mark(5) + "@%p3 bra outer;" + mark(6)));
  const auto blocks = [&](const std::vector<int>& marks) {
    id_list found;
    for (const int number : marks) found.push_back(kernel.block(number));
    return found;
  };
  const ptx::loop_nest nest(kernel.code());
  REQUIRE(nest.all.size() == 2);
  CHECK(nest.irreducible.empty());
  const ptx::loop& inner = nest.all[0];
  CHECK(inner.header == kernel.block(2));
  CHECK(inner.blocks == blocks({2, 3}));
  CHECK(inner.latches == blocks({3}));
  CHECK(inner.exits == blocks({2, 3}));
  CHECK(inner.parent == 1);
  const ptx::loop& outer = nest.all[1];
  CHECK(outer.blocks == blocks({1, 2, 3, 4, 5}));
  CHECK(outer.latches.size() == 2);
  CHECK(outer.exits == blocks({2, 5}));
  CHECK(outer.parent == ptx::none);
  CHECK(nest.loop_of(kernel.block(4)) == 1);
  CHECK(nest.loop_of(kernel.block(6)) == ptx::none);
}

TEST_CASE("a cycle with two entries is no loop, and one of its edges is irreducible") {
  parsed_kernel kernel(
      kernel_text("@%p0 bra second; first:" + mark(1) + "second:" + mark(2) + "@%p1 bra first;"));
  const ptx::loop_nest nest(kernel.code());
  CHECK(nest.all.empty());
  REQUIRE(nest.irreducible.size() == 1);
  const id_list ends{nest.irreducible[0].from, nest.irreducible[0].to};
  CHECK(std::is_permutation(ends.begin(), ends.end(),
                            id_list{kernel.block(1), kernel.block(2)}.begin()));
}

TEST_CASE("a register is live if some path reads it before it is surely written") {
  parsed_kernel kernel(kernel_text(R"(
    mov.u32 %r1, 101; mov.u32 %r2, 102; mov.u32 %r3, 103; mov.u32 %r4, 104; mov.u32 %r5, 105;
    add.cc.u32 %r0, %r0, 1;
    again:)" + mark(1) + R"(
      add.u32 %r2, %r1, 1; @%p1 add.u32 %r3, %r1, 2; @%p0 bra again;)" +
                                   mark(2) + R"(
    addc.u32 %x, %r2, %r3; add.u32 %x, %x, %r4;)"));
  const ptx::liveness live(kernel.code(), ptx::flow_graph(kernel.code()));
  const auto live_at = [&](int place) {
    const id_list& all = live.at_start_of(kernel.block(place));
    CHECK(std::count(all.begin(), all.end(), ptx::carry_flag) == 1);
    std::vector<int> found;
    for (int number = 101; number <= 105; ++number) {
      if (std::binary_search(all.begin(), all.end(), kernel.register_set_to(number))) {
        found.push_back(number);
      }
    }
    return found;
  };
  CHECK(live_at(1) == std::vector<int>{101, 103, 104});
  CHECK(live_at(2) == std::vector<int>{102, 103, 104});
}

TEST_CASE("the functions on a cycle of calls are recursive, and those around it are not") {
  parsed_kernel kernel(kernel_text(
      call_of("above"), declaration_of("second") + function_text("below", "") +
                            function_text("first", call_of("second") + call_of("below")) +
                            function_text("second", call_of("first")) +
                            function_text("above", call_of("first")) + function_text("idle", "")));
  const auto named = [&](const char* name) { return kernel.whole.function_named(0, name); };
  const ptx::call_graph calls(kernel.whole, named("main"));
  CHECK(calls.order().size() == 5);
  for (const char* const name : {"first", "second"}) CHECK(calls.is_recursive(named(name)));
  for (const char* const name : {"main", "above", "below"}) CHECK(!calls.is_recursive(named(name)));
}

}  // namespace
}  // namespace test::flow_tests
