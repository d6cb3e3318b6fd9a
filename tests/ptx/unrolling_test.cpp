// Loops whose rounding depends on how ptxas unrolls them.

#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <string>

namespace test::unrolling_tests {
namespace {

TEST_CASE("a loop with a real counter gets no poll if it carries a product") {
  const std::string text = kernel_text(R"(ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in];
    mov.f32 %f4, 0f00000000;
    again: add.f32 %f0, %f1, %f2; mul.f32 %f1, %f0, %f3;
    add.f32 %f4, %f4, 0f3F800000; setp.lt.f32 %p1, %f4, 0f42C80000; @%p1 bra again;
    mov.b32 %x, %f1;)" + repeated());
  CHECK(polls_of(rewritten(text)) == 1);
  CHECK(polls_of(rewritten(replaced(text, "mul.f32", "mul.rn.f32"))) == 2);
}

TEST_CASE("a loop that carries a product keeps the form of its test in strips") {
  const auto strips_of = [](const std::string& ending) {
    const ptx::rewritten_kernel made = rewritten(
        kernel_text("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in]; mov.u32 %x, %n;"
                    "again: add.f32 %f0, %f1, %f2; mul.f32 %f1, %f0, %f3; add.s32 %x, %x, -1;" +
                    ending + "done: mov.b32 %x, %f1;"));
    CHECK(polls_of(made) == 1);
    const std::size_t start = made.text.rfind("\n$", made.text.find("mul.f32")) + 1;
    return made.text.substr(start, made.text.find("\n$", start) - start);
  };
  // ptxas unrolls this one, so it keeps even its constant bound.
  const std::string direct = strips_of("setp.ne.s32 %p1, %x, 0; @%p1 bra again;");
  CHECK(occurrences(direct, "setp.ne.s32") == 1);
  CHECK_THAT(direct, ContainsSubstring(", 0;\n  @%r"));
  CHECK(occurrences(direct, "nounroll") == 0);
  // It unrolls neither of these, and must not with their new tests.
  CHECK_THAT(strips_of("setp.eq.s32 %p1, %x, 0; @!%p1 bra again;"), ContainsSubstring("nounroll"));
  CHECK_THAT(strips_of("setp.eq.s32 %p1, %x, 0; @%p1 bra done; bra.uni again;"),
             ContainsSubstring("nounroll"));
}

/// A loop in which %f1 is a product that feeds a sum, and which counts down from `count`.
std::string summing_products(const std::string& count, const std::string& meeting,
                             const std::string& after) {
  return kernel_text("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in]; mov.u32 %r0, " + count +
                     "; again: sqrt.rn.f32 %f0, %f0;" + meeting +
                     R"(mul.f32 %f1, %f0, 0f3F9E0652; add.f32 %f2, %f2, %f1;
    add.s32 %r0, %r0, -1; setp.ne.s32 %p0, %r0, 0; @%p0 bra again; st.global.f32 [%in+4], %f2;)" +
                     after);
}

const std::string store_product = "st.global.f32 [%in], %f1;";
const std::string add_product = "add.f32 %f4, %f1, %f3; st.global.f32 [%in], %f4;";

TEST_CASE("a loop whose last product is read after it is unrolled as the original is") {
  CHECK(polls_of(rewritten(summing_products("1000000", "", ""))) == 1);
  CHECK(polls_of(rewritten(summing_products("1000000", "", store_product))) == 0);

  const ptx::rewritten_kernel added = rewritten(summing_products("%n", "", add_product));
  CHECK(polls_of(added) == 1);
  CHECK(occurrences(added.text, "0f3F9E0652") == 1);

  const ptx::rewritten_kernel saved =
      rewritten(summing_products("%n", "", repeated() + add_product));
  CHECK(saved.slicing == ptx::slicing::between_blocks);
  CHECK_THAT(saved.construct, ContainsSubstring("outlasts its loop and another"));
}

TEST_CASE("a loop gets no poll if ptxas would fuse a product only in an odd last iteration") {
  const std::string series = replaced(summing_products("%n", "", ""), "%f0, %f0;", "%f0, %f1;");
  CHECK(polls_of(rewritten(series)) == 1);
  const std::string ordered = replaced(series, "setp.ne.s32 %p0", "setp.gt.s32 %p0");
  CHECK(polls_of(rewritten(ordered)) == 0);
  CHECK_THAT(rewritten(ordered).construct, ContainsSubstring("how ptxas unrolls it"));
  CHECK(polls_of(rewritten(replaced(ordered, "mul.f32", "mul.rn.f32"))) == 1);

  // The product's other use is in its own iteration, but only the next one needs that.
  const std::string sum = "add.f32 %f2, %f2, %f1;";
  const std::string delayed =
      replaced(replaced(ordered, "%f0, %f1;", "%f0, %f3;"), sum, sum + "abs.f32 %f3, %f1;");
  CHECK(polls_of(rewritten(delayed)) == 0);
  CHECK(polls_of(rewritten(
            replaced(delayed, "[%in+4], %f2;", "[%in+4], %f2; st.global.f32 [%in], %f3;"))) == 1);
}

/// A loop that counts down to an inequality, and whose only result is the sum %f2.
std::string with_odd_end(const std::string& iteration) {
  return kernel_text("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in]; mov.u32 %r0, %n; again:" +
                     iteration + R"(add.s32 %r0, %r0, -1; setp.gt.s32 %p0, %r0, 0; @%p0 bra again;
    st.global.f32 [%in], %f2;)");
}

TEST_CASE("a last iteration loses the loads, shuffles and branches that only a further one needs") {
  for (const std::string next :
       {"cvt.rzi.u32.f32 %r1, %f1; mad.wide.u32 %d0, %r1, 4, %in; ld.global.f32 %f0, [%d0];",
        "shfl.sync.bfly.b32 %f0, %f1, 1, 31, -1;",
        "setp.gt.f32 %p1, %f1, %f3; @%p1 bra past; ld.global.f32 %f0, [%mine]; past:"}) {
    CAPTURE(next);
    const std::string product = "mul.f32 %f1, %f0, %f3; add.f32 %f2, %f2, %f1;";
    CHECK(polls_of(rewritten(with_odd_end(product + next))) == 0);
    CHECK(polls_of(rewritten(with_odd_end(product + next + "st.global.f32 [%mine], %f0;"))) == 1);
  }
}

TEST_CASE("a loop gets no poll if its last iteration would fuse the other product of a sum") {
  const std::string text = with_odd_end(R"(mul.f32 %f4, %f0, %f1; mul.f32 %f5, %f2, %f3;
    add.f32 %f2, %f4, %f5; add.f32 %f0, %f4, %f3;)");
  CHECK(polls_of(rewritten(text)) == 0);
  CHECK(polls_of(rewritten(replaced(text, "%f2, %f4, %f5;", "%f2, %f5, %f4;"))) == 1);
}

TEST_CASE("a loop carries a product that reaches its sum several iterations later") {
  const std::string delayed =
      replaced(summing_products("1000000", "", ""), "add.f32 %f2, %f2, %f1;",
               "add.f32 %f2, %f2, %f5; mov.f32 %f5, %f4; mov.f32 %f4, %f3; mov.f32 %f3, %f1;");
  CHECK(polls_of(rewritten(delayed)) == 0);
  CHECK(polls_of(rewritten(replaced(delayed, "mul.f32", "mul.rn.f32"))) == 1);
}

TEST_CASE("threads that meet in a loop are not suspended if a product outlasts its iteration") {
  for (const char* const meeting :
       {"bar.sync 0;", "shfl.sync.bfly.b32 %f0, %f0, 1, 31, -1;", "activemask.b32 %r1;"}) {
    CAPTURE(meeting);
    CHECK(rewritten(summing_products("%n", meeting, "")).slicing == ptx::slicing::in_loops);
    const std::string text = summing_products("%n", meeting, store_product);
    CHECK(rewritten(text).slicing == ptx::slicing::between_blocks);
    CHECK(rewritten(replaced(text, "mul.f32", "mul.rn.f32")).slicing == ptx::slicing::in_loops);
  }
  CHECK(rewritten(summing_products("1000", "bar.sync 0;", store_product)).slicing ==
        ptx::slicing::not_at_all);
}

/// A loop that carries a product, and whose `counting` takes %r0 from 0 to 5000 and sets %p0.
job_comparison with_constant_bound(const std::string& counting) {
  return {kernel_text(R"(mov.u32 %r0, %n; cvt.rn.f32.u32 %f1, %x; mov.f32 %f2, %f1;
    again: add.f32 %f0, %f1, %f2; sqrt.rn.f32 %f3, %f0; mul.f32 %f1, %f0, %f3;)" +
                      counting + "@%p0 bra again; st.global.f32 [%in], %f0;"),
          main_kernel(1, 1, 0)};
}

const std::string step_and_test = "add.s32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 5000;";

TEST_CASE("a loop with a constant bound and a carried product sees its true index in a copy") {
  // With no such use, it is cut into strips that count from nearer to the bound.
  REQUIRE(with_constant_bound(step_and_test).check_job(stressed()) > 1);
  job_comparison jobs = with_constant_bound(
      "mov.u32 %r1, %r0; add.u32 %x, %x, %r1; add.s32 %r0, %r1, 1; setp.lt.u32 %p0, %r0, 5000;");
  REQUIRE(jobs.expected() == words{1 + 4999 * 5000 / 2});
  jobs.check_job(stressed());
}

TEST_CASE("a loop with a constant bound and a carried product sees its test fail only once") {
  for (const char* const use :
       {"selp.u32 %r1, 0, 100, %p0; add.u32 %x, %x, %r1;", "@!%p0 add.u32 %x, %x, 100;",
        "@%p0 bra past; add.u32 %x, %x, 100; past:"}) {
    CAPTURE(use);
    job_comparison jobs = with_constant_bound(step_and_test + use);
    REQUIRE(jobs.expected() == words{101});
    jobs.check_job(stressed());
  }
}

TEST_CASE("a loop that loads its bound in each iteration is known to have no constant count") {
  const auto slicing_with = [](const std::string& bound) {
    return rewritten(
               kernel_text(R"(cvt.rn.f32.u32 %f1, %x; mul.f32 %f0, %f1, 0f2F800000; mov.u32 %r0, 0;
      again: add.f32 %f2, %f0, %f1; sqrt.rn.f32 %f0, %f2;)" +
                           bound +
                           "add.s32 %r0, %r0, 1; setp.lt.s32 %p0, %r0, %r1; @%p0 bra again; "
                           "mov.b32 %x, %f0;"))
        .slicing;
  };
  CHECK(slicing_with("ld.param.u32 %r1, [n];") == ptx::slicing::in_loops);
  CHECK(slicing_with("mov.u32 %r1, 1000000;") == ptx::slicing::between_blocks);
}

}  // namespace
}  // namespace test::unrolling_tests
