#include <ptx/loop_form.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace test::loop_facts_tests {
namespace {

using ptx::awaited;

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

TEST_CASE("a loop carries a product that feeds a sum of its next iteration") {
  const std::string product = "mul.f32 %f0, %f1, %f2;";
  const std::string sum = "add.f32 %f1, %f0, %f3;";
  CHECK(facts_of(repeated(sum + product)).fuses_when_unrolled);
  CHECK(!facts_of(repeated(".pragma \"nounroll\";" + sum + product)).fuses_when_unrolled);
  CHECK(!facts_of(repeated(product + sum)).carries_product);
}

}  // namespace
}  // namespace test::loop_facts_tests
