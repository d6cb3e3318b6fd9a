#include <ptx/loop_form.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/analyses/deciding_parameters.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/meetings.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test::analyses_tests {
namespace {

using ptx::awaited;
using ptx::id_list;

/// The facts of the innermost loop of a kernel that is only this body.
ptx::loop_facts facts_of(const std::string& body) {
  parsed_kernel kernel(ptx_header + R"(.entry main() {
    .reg .pred %p<2>; .reg .b32 %r<4>, %n, %x; .reg .b64 %in; .reg .f32 %f<4>;)" +
                       body + "ret; }");
  const ptx::loop_nest nest(kernel.code());
  const ptx::definitions written(kernel.code(), nest.graph);
  return ptx::loop_survey(kernel.code(), nest, written).run().at(0);
}

std::uint64_t most_trips(const loop_form& form, const std::string& start,
                         const std::string& bound) {
  return facts_of(form.text("mov." + form.type + " %i, " + start + ";", bound, "")).most_trips;
}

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

TEST_CASE("the trips between constants are bounded closely, for each type and relation") {
  for (const loop_form& form : all_loop_forms()) {
    CAPTURE(form.type, form.relation, form.step);
    const std::uint64_t start = form.before(1000, 9);
    const std::uint64_t found = most_trips(form, std::to_string(start), "1000");
    CHECK(found >= form.trips(start, 1000).value_or(0));
    CHECK(found <= 10);
  }
}

TEST_CASE("a loop that wraps at its type's limit is never taken for a shorter one") {
  std::string too_short;
  for (const loop_form& form : all_loop_forms()) {
    // Compilers write all numbers as signed ones.
    const auto literal = [&](std::uint64_t bits) {
      return std::to_string(static_cast<std::int64_t>((bits ^ form.sign_bit()) - form.sign_bit()));
    };
    for (const std::uint64_t bound : form.edges()) {
      for (const std::uint64_t start : {form.before(bound, 4), form.before(bound, 0),
                                        form.before(bound + 1, 4), form.before(bound, -1)}) {
        if (most_trips(form, literal(start), literal(bound)) <
            form.trips(start, bound).value_or(101)) {
          too_short +=
              ptx::joined({form.type, " from ", literal(start), " by ", std::to_string(form.step),
                           " while ", form.relation, " ", literal(bound), "\n"});
        }
      }
    }
  }
  INFO(too_short);
  CHECK(too_short.empty());
}

TEST_CASE("a counted loop is recognised however its test is written") {
  const auto relation_in = [](const std::string& latch) {
    return facts_of("again: " + latch).counted.relation;
  };
  const std::string rises = "add.s32 %r0, %r0, 1;";
  CHECK(relation_in(rises + "setp.gt.s32 %p0, %n, %r0; @%p0 bra again;") == "lt");
  CHECK(relation_in(rises + "setp.gt.s32 %p0, %r0, %n; @!%p0 bra again;") == "le");
  CHECK(relation_in(rises + "setp.ls.u32 %p0, %n, %r0; @!%p0 bra again;") == "lt");
  CHECK(relation_in(rises + "setp.eq.b32 %p0, %r0, %n; @%p0 bra out; bra again; out:") == "ne");
  CHECK(relation_in("sub.u32 %r0, %r0, 2; setp.hs.u32 %p0, %r0, %n; @%p0 bra again;") == "ge");

  const std::string test = "setp.lt.s32 %p0, %r0, %n; @%p0 bra again;";
  const std::vector<std::string> uncounted{"add.s32 %r0, %r0, -1;" + test,
                                           "add.s32 %r1, %r1, 1; add.s32 %r0, %r0, %r1;" + test,
                                           rises + rises + test,
                                           "@%p1 " + rises + test,
                                           rises + "add.s32 %n, %n, %r1;" + test,
                                           rises + "setp.eq.s32 %p0, %r0, %n; @%p0 bra again;"};
  for (const std::string& latch : uncounted) {
    CAPTURE(latch);
    CHECK(!facts_of("again: " + latch).counted.exists());
  }
}

TEST_CASE("a loop is short only if its bound is known to be near and its body is cheap") {
  CHECK(facts_of(repeated(churn, "100")).is_short);
  CHECK(facts_of("and.b32 %r0, %n, 7;" + repeated(churn, "%r0")).is_short);
  CHECK(facts_of("mov.u32 %r0, %tid.x;" + repeated(churn, "%r0")).is_short);
  CHECK(!facts_of(repeated(churn, "%n")).is_short);
  CHECK(!facts_of(repeated(churn, "100000")).is_short);
  CHECK(!facts_of(repeated("red.global.add.u32 [%in], 1;", "100")).is_short);
}

TEST_CASE("a start and a bound from one register are near only if it is not written between") {
  const auto is_short_with = [](const std::string& between) {
    return facts_of("ld.global.u32 %r0, [%in]; mov.u32 %r1, %r0;" + between + R"(
      add.s32 %r2, %r0, 8; mov.u32 %r3, %r1;
      again: add.s32 %r3, %r3, 1; setp.lt.s32 %p0, %r3, %r2; @%p0 bra again;)")
        .is_short;
  };
  CHECK(is_short_with(""));
  CHECK(!is_short_with("ld.global.u32 %r0, [%in+4];"));
  CHECK(!is_short_with("add.s32 %r0, %r0, %n;"));
}

TEST_CASE("a loop is not short if its start or its bound may have wrapped") {
  CHECK(!facts_of(R"(ld.global.u32 %r0, [%in]; add.s32 %r1, %r0, 4;
    again: add.s32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %r0; @%p0 bra again;)")
             .is_short);

  const auto is_short_with = [](const std::string& widening) {
    return facts_of(".reg .b64 %d<2>; and.b32 %r0, %n, 7; add.s32 %r1, %r0, -1;" + widening +
                    R"( %d0, %r1;
      mov.u64 %d1, -2; again: add.s64 %d1, %d1, 1; setp.lt.s64 %p0, %d1, %d0; @%p0 bra again;)")
        .is_short;
  };
  CHECK(is_short_with("cvt.s64.s32"));
  CHECK(!is_short_with("cvt.u64.u32"));
}

TEST_CASE("a loop may wait if its end can depend on what other threads write") {
  const auto waits_for = [](const std::string& read) {
    return facts_of("again:" + read + "setp.eq.u32 %p0, %x, 0; @%p0 bra again;").waits_for;
  };
  for (const char* const read :
       {"ld.volatile.global.u32 %x, [%in];", "ld.acquire.gpu.u32 %x, [%in];",
        "ld.global.cg.u32 %x, [%in];", "atom.global.cas.b32 %x, [%in], 0, 1;",
        "membar.gl; ld.global.u32 %x, [%in];", "novel.u32 %x, [%in];"}) {
    CAPTURE(read);
    CHECK(waits_for(read) == awaited::any_block);
  }
  CHECK(waits_for("ld.volatile.shared.u32 %x, [%in];") == awaited::own_block);
  CHECK(waits_for("ld.global.u32 %x, [%in];") == awaited::nobody);

  const std::string tally = "atom.global.add.u32 %x, [%in], 1;";
  CHECK(facts_of(repeated(tally)).waits_for == awaited::nobody);
  CHECK(facts_of(repeated(tally + "setp.eq.u32 %p0, %x, 0; @%p0 bra $again;")).waits_for ==
        awaited::any_block);
}

TEST_CASE("a loop waits if a read decides its end only through a branch or the stack") {
  const auto waits_for = [](const std::string& between) {
    return facts_of(".local .u32 slot; again: ld.volatile.global.u32 %r0, [%in];" + between +
                    "setp.eq.u32 %p0, %x, 0; @%p0 bra again;")
        .waits_for;
  };
  const std::string branch = "setp.eq.u32 %p1, %r0, 0; @%p1 bra join;";
  const std::string reload = "ld.local.u32 %x, [slot];";
  CHECK(waits_for(branch + "mov.u32 %x, 1; join:") == awaited::any_block);
  CHECK(waits_for("setp.eq.u32 %p1, %r0, 0; @%p1 mov.u32 %x, 1;") == awaited::any_block);
  CHECK(waits_for("st.local.u32 [slot], %r0;" + reload) == awaited::any_block);
  CHECK(waits_for("st.u32 [%in+8], %r0; ld.u32 %x, [%in+8];") == awaited::any_block);
  CHECK(waits_for(branch + "st.local.u32 [slot], 1; join:" + reload) == awaited::any_block);

  CHECK(waits_for(branch + "mov.u32 %r1, 1; join: ld.global.u32 %x, [%in];") == awaited::nobody);
  CHECK(waits_for("st.global.u32 [%in+8], %r0;" + reload) == awaited::nobody);
}

TEST_CASE("a compare-and-swap that retries is no wait, and one that takes a lock is") {
  const auto waits_for = [](const std::string& expected, const std::string& test) {
    return facts_of("again: mov.u32 %r1, %r0; add.u32 %r2, %r1, 3;" +
                    ("atom.global.cas.b32 %r0, [%in], " + expected) + ", %r2;" + test +
                    "@%p0 bra again;")
        .waits_for;
  };
  CHECK(waits_for("%r1", "setp.ne.u32 %p0, %r0, %r1;") == awaited::nobody);
  CHECK(waits_for("0", "setp.ne.u32 %p0, %r0, 0;") == awaited::any_block);
  CHECK(waits_for("%n", "setp.ne.u32 %p0, %r0, %n;") == awaited::any_block);
  CHECK(waits_for("0", "setp.ne.u32 %p0, %r0, %r1;") == awaited::any_block);
  CHECK(waits_for("%r1", "setp.eq.u32 %p0, %r0, %r1;") == awaited::any_block);
}

TEST_CASE("a wait yields if its read is atomic, ordered, or volatile and not of shared memory") {
  const auto yields = [](const std::string& read) {
    return facts_of("again:" + read + "setp.eq.u32 %p0, %x, 0; @%p0 bra again;").yields;
  };
  CHECK(yields("atom.shared.exch.b32 %x, [%in], 0;"));
  CHECK(yields("ld.acquire.cta.shared.u32 %x, [%in];"));
  CHECK(yields("ld.volatile.global.u32 %x, [%in];"));
  CHECK(!yields("ld.volatile.shared.u32 %x, [%in];"));
  CHECK(!yields(R"(.local .u32 slot; atom.exch.b32 %r0, [%in], 0;
    st.local.u32 [slot], %r0; ld.local.u32 %x, [slot];)"));
  CHECK(!yields("membar.gl; ld.global.u32 %x, [%in];"));
}

TEST_CASE("a product is fused if only unrounded sums use it") {
  const auto is_fused_across_mark = [](const std::string& before, const std::string& after) {
    parsed_kernel kernel(ptx_header + ".entry main() { .reg .f32 %f<4>; .reg .b32 %r<2>;" + before +
                         mark(1) + after + "ret; }");
    ptx::fused_products products(kernel.code());
    products.add(kernel.code().blocks[kernel.block(1)]);
    return products.is_open_at(occurrences(before, ";"));
  };
  const std::string product = "mul.f32 %f0, %f1, %f1;";
  const std::string sum = "add.f32 %f2, %f0, %f1;";
  CHECK(is_fused_across_mark(product, sum));
  CHECK(is_fused_across_mark(product + sum, "sub.f32 %f3, %f1, %f0;"));
  CHECK(is_fused_across_mark(product + "neg.f32 %f3, %f0;", "add.f32 %f2, %f3, %f1;"));
  CHECK(is_fused_across_mark("div.approx.f32 %f0, %f1, %f1;", sum));
  CHECK(!is_fused_across_mark(product + sum, ""));
  CHECK(!is_fused_across_mark("mul.rn.f32 %f0, %f1, %f1;", sum));
  CHECK(!is_fused_across_mark(product, "add.rn.f32 %f2, %f0, %f1;"));
  CHECK(!is_fused_across_mark(product + "abs.f32 %f3, %f0;", sum));
  CHECK(!is_fused_across_mark(product + "mov.f32 %f0, %f1;", sum));
  CHECK(!is_fused_across_mark("mul.lo.u32 %r0, %r1, %r1;", "add.u32 %r1, %r0, 1;"));
}

TEST_CASE("a loop carries a product that feeds a sum of its next iteration") {
  const std::string product = "mul.f32 %f0, %f1, %f2;";
  const std::string sum = "add.f32 %f1, %f0, %f3;";
  CHECK(facts_of(repeated(sum + product)).fuses_when_unrolled);
  CHECK(!facts_of(repeated(".pragma \"nounroll\";" + sum + product)).fuses_when_unrolled);
  CHECK(!facts_of(repeated(product + sum)).carries_product);
}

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
TEST_CASE("a parameter decides if its value reaches a branch or a sleep") {
  const auto others_in = [](const std::string& body, const std::string& declarations = {}) {
    parsed_kernel kernel(kernel_text(body, declarations));
    return ptx::undeciding_parameters(
        kernel.code(), kernel.whole.functions[kernel.whole.function_named(0, "main")].parameters);
  };
  CHECK(others_in("add.u32 %x, %x, %n;") == id_list{0, 1, 2});
  CHECK(others_in(repeated()) == id_list{0, 1});
  CHECK(others_in(repeated("add.u32 %x, %x, %n;", "%id")) == id_list{0, 1, 2});
  CHECK(others_in("setp.eq.u64 %p0, %in, 0; @%p0 mov.u32 %t, 9;" + repeated(churn, "%t")) ==
        id_list{0, 2});
  CHECK(others_in("nanosleep.u32 %n;") == id_list{0, 1});
  CHECK(others_in("st.global.u32 [%out], %n; ld.global.u32 %t, [%in];" + repeated(churn, "%t"))
            .empty());
  CHECK(others_in(call_of("f"), function_text("f", churn)).empty());
}

}  // namespace test::analyses_tests
