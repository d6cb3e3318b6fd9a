// What keeps ptxas fusing the same products into sums in a rewritten kernel as in the original.

#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <chunked/detail/ptx/passes/remove_dead_code.hpp>
#include <chunked/detail/ptx/passes/repeat_products.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <string>

namespace test::rounding_tests {
namespace {

/// A kernel that loads x and z, runs `before`, a loop with a poll and `after`, and stores y.
struct around_poll {
  std::string before;
  std::string after;

  [[nodiscard]] std::string listing(bool repeats) const {
    parsed_kernel kernel(ptx_header + R"(.global .f32 g[2]; .const .f32 fixed;
      .entry main(.param .f32 given) { .reg .f32 x, y, z, s, t, u, v, w, c, d; .reg .pred p;
      ld.global.v2.f32 {x, z}, [g];)" +
                         before + "again:" + mark(0) + "@p bra again;" + after +
                         "st.global.f32 [g], y; ret; }");
    kernel.code().blocks[kernel.block(0)].point = {ptx::point_kind::poll};
    if (repeats) {
      ptx::product_repeater(kernel.code(), false).run();
      ptx::remove_dead_code(kernel.code());
    }
    return kernel.listing();
  }
};

void check_becomes(const around_poll& given, const around_poll& expected) {
  CHECK(given.listing(true) == expected.listing(false));
}

void check_stays(const around_poll& given) { check_becomes(given, given); }

const std::string scaled = "mul.f32 t, x, 0f3F333333;";
const std::string sum = "add.f32 y, t, z;";
const std::string kept = "mov.b32 u, x;";
const std::string scaled_again = "mul.f32 v, u, 0f3F333333;";

TEST_CASE("a product with a number is repeated at each of its sums after a poll") {
  check_becomes({scaled, sum}, {kept, scaled_again + "add.f32 y, v, z;"});
  check_becomes({"mul.f32 t, 0f3F333333, x;", sum},
                {kept, "mul.f32 v, 0f3F333333, u; add.f32 y, v, z;"});
  check_becomes(
      {scaled, "add.f32 s, t, z; sub.f32 y, s, t;"},
      {kept, scaled_again + "add.f32 s, v, z; mul.f32 w, u, 0f3F333333; sub.f32 y, s, w;"});
}

TEST_CASE("a factor that is a parameter or a constant is loaded again with its product") {
  const std::string product = "mul.f32 t, x, c;";
  const std::string fused = "mul.f32 v, u, d; add.f32 y, v, z;";
  check_becomes({"ld.param.f32 c, [given];" + product, sum},
                {kept, "ld.param.f32 d, [given];" + fused});
  // Loads from memory are left for ptxas to remove.
  check_becomes({"ld.const.f32 c, [fixed];" + product, sum},
                {"ld.const.f32 c, [fixed];" + kept, "ld.const.f32 d, [fixed];" + fused});
}

TEST_CASE("a product is followed through copies and negations") {
  check_becomes({scaled + "mov.f32 s, t;", "add.f32 y, s, z;"},
                {kept, scaled_again + "add.f32 y, v, z;"});
  check_becomes({scaled + "neg.f32 s, t;", "add.f32 y, s, z;"},
                {kept, scaled_again + "neg.f32 w, v; add.f32 y, w, z;"});
  check_becomes({scaled + "neg.f32 s, t;", "neg.f32 w, s; add.f32 y, w, z;"},
                {kept, scaled_again + "add.f32 y, v, z;"});
}

TEST_CASE("a product that ptxas would not fuse across a poll is not repeated") {
  check_stays({"mul.f32 t, x, x;", sum});
  check_stays({"ld.global.f32 c, [g]; mul.f32 t, x, c;", sum});
  check_stays({"mul.rn.f32 t, x, 0f3F333333;", sum});
  check_stays({scaled, "add.rn.f32 y, t, z;"});
  check_stays({scaled + sum, ""});
}

TEST_CASE("a product that meets another value, or has a use that is no sum, is not repeated") {
  check_stays({scaled + "@p bra join; mov.f32 t, z; join:", sum});
  check_stays({scaled + "@p mov.f32 t, z;", sum});
  check_stays({scaled + "st.global.f32 [g+4], t;", sum});
  check_stays({scaled, "add.f32 s, t, z; max.f32 y, s, t;"});
}

TEST_CASE("of two products in a sum, one with no other sum wins, and a tie is an obstacle") {
  const std::string rival = "mul.f32 c, z, z;";
  check_becomes({scaled, rival + "add.f32 y, t, c;"},
                {kept, rival + scaled_again + "add.f32 y, v, c;"});
  check_stays({scaled, rival + "add.f32 s, t, c; add.f32 y, s, t;"});

  const ptx::rewritten_kernel tie = rewritten(kernel_text(
      "ld.global.v2.f32 {%f0, %f1}, [%in]; mul.f32 %f2, %f0, 0f3F333333;" + repeated() + R"(
      mul.f32 %f3, %f1, %f1; add.f32 %f4, %f2, %f3; sub.f32 %f5, %f2, %f3;
      st.global.v2.f32 [%in], {%f4, %f5};)"));
  CHECK(tie.slicing == ptx::slicing::between_blocks);
  CHECK_THAT(tie.construct, ContainsSubstring("competes with another to be fused"));
}

TEST_CASE("a repeated product has the original's value, although its factor has changed since") {
  assembler outputs(1);
  for (const char* const factor :
       {"mov.f32 %f1, 0f3F333333;", "ld.param.f32 %f1, [n];", "ld.const.f32 %f1, [fixed];"}) {
    CAPTURE(factor);
    const std::string body = std::string(factor) + R"(
      cvt.rn.f32.u32 %f0, %x; mul.f32 %f2, %f0, %f1; neg.f32 %f3, %f2;)" +
                             repeated("sqrt.rn.f32 %f0, %f0;", "%id") + R"(
      add.f32 %f4, %f2, %f0; add.f32 %f5, %f3, %f0; div.rn.f32 %f6, %f4, %f5; mov.b32 %x, %f6;)";
    // The argument has the bits of 0.3.
    job_comparison jobs(kernel_text(body, ".const .f32 fixed = 0f3FA66666;"),
                        main_kernel(1, 8, 0x3E99999A), test_gpu(), &outputs);
    CHECK(jobs.check_job(stressed()) > 1);
    CHECK(occurrences(jobs.last_loaded, "mul.f32") == 2);
  }
  outputs.check();
}

TEST_CASE("a copy of a product that the next iteration reads keeps the earlier value") {
  const std::string add_difference =
      "sub.f32 %f3, %f1, %f2; cvt.rzi.u32.f32 %r0, %f3; selp.u32 %r0, 0, %r0, %p0;"
      "add.u32 %x, %x, %r0;";
  // The copy is read in the product's own block, or in a later one.
  for (const std::string& use : {add_difference, "@%p0 bra past;" + add_difference + "past:"}) {
    CAPTURE(use);
    const std::string body =
        "cvt.rn.f32.u32 %f0, %i; mul.f32 %f1, %f0, 0f40400000; setp.eq.u32 %p0, %i, 0;" + use +
        "mov.f32 %f2, %f1;";
    // With an ordered test the loop would get no poll.
    const std::string loop = replaced(repeated(body), "setp.lt", "setp.ne");
    job_comparison jobs(kernel_text(loop), main_kernel(1, 1, 5001));
    REQUIRE(jobs.expected() == words{1 + 5000 * 3});
    CHECK(jobs.check_job(stressed()) > 1);
    jobs.check_job(quiet(std::chrono::seconds(1)));
  }
}

/// The cycle has a `mul.f32`, and gets a poll only if that names its rounding.
void check_is_polled_only_if_rounded(const std::string& cycle) {
  const std::string text = kernel_text("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in];" + cycle +
                                       "mov.b32 %x, %f1;" + repeated());
  const ptx::rewritten_kernel fused = rewritten(text);
  CHECK(fused.slicing == ptx::slicing::in_loops);
  CHECK(polls_of(fused) == 1);
  CHECK_THAT(fused.construct, ContainsSubstring("whose rounding depends on how ptxas reshapes it"));

  const ptx::rewritten_kernel rounded = rewritten(replaced(text, "mul.f32", "mul.rn.f32"));
  CHECK(polls_of(rounded) == 2);
  CHECK(rounded.construct.empty());
}

TEST_CASE("a loop that is tested at its top gets no poll if that would change its rounding") {
  const std::string test = "setp.gt.f32 %p0, %f1, %f3; @%p0 bra done;";
  check_is_polled_only_if_rounded("top: add.f32 %f1, %f0, %f2;" + test +
                                  "mul.f32 %f0, %f1, %f1; bra top; done:");
  check_is_polled_only_if_rounded("top: mul.f32 %f4, %f1, 0f3F333333;" + test +
                                  "add.f32 %f1, %f4, %f2; bra top; done:");
}

/// The kernel is left as it is, unless its `mul.f32` names its rounding.
void check_is_sliced_only_if_rounded(const std::string& cycle) {
  const std::string text = kernel_text("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in];" + cycle +
                                       "mov.b32 %x, %f1;" + repeated());
  const ptx::rewritten_kernel fused = rewritten(text);
  CHECK(fused.slicing == ptx::slicing::not_at_all);
  CHECK_THAT(fused.construct, ContainsSubstring("whose rounding depends on how ptxas lays it out"));

  const ptx::rewritten_kernel rounded = rewritten(replaced(text, "mul.f32", "mul.rn.f32"));
  CHECK(polls_of(rounded) == 2);
  CHECK(rounded.construct.empty());
}

TEST_CASE("a kernel is not sliced if the order of a cycle's blocks decides its rounding") {
  check_is_sliced_only_if_rounded(R"(setp.eq.u32 %p0, %n, 0; @%p0 bra second;
    first: mul.f32 %f0, %f1, %f1;
    second: add.f32 %f1, %f0, %f2; setp.lt.f32 %p1, %f1, %f3; @%p1 bra first;)");
  check_is_sliced_only_if_rounded(R"(mov.u32 %x, %n; setp.eq.u32 %p0, %n, 0; @%p0 bra aside;
    again: add.f32 %f0, %f1, %f2; mul.f32 %f1, %f0, %f3;
    add.s32 %x, %x, -1; setp.eq.s32 %p1, %x, 0; @%p1 bra done; bra.uni again;
    aside: mov.f32 %f1, %f3;
    done:)");
}

TEST_CASE("a kernel is not sliced if a copy of a loop's first iteration decides its rounding") {
  const std::string text = kernel_text(R"(ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%in];
    mul.f32 %f1, %f1, %f3; mov.u32 %x, -2; setp.eq.u32 %p0, %n, 0; @%p0 bra done;
    again: .pragma "nounroll"; sub.f32 %f0, %f1, %f2; mul.f32 %f4, %f0, %f3; add.f32 %f1, %f4, %f2;
    add.s32 %x, %x, 1; setp.eq.s32 %p1, %x, 0; @%p1 bra done; bra.uni again;
    done: mov.b32 %x, %f1;)" + repeated());
  CHECK(rewritten(text).slicing == ptx::slicing::not_at_all);
  CHECK(rewritten(replaced(text, "@%p0 bra done;", "")).slicing == ptx::slicing::in_loops);
}

TEST_CASE("where threads resume through branches, a product is repeated in its sum's block") {
  const auto products = [](bool keeps_branches) {
    parsed_kernel kernel(ptx_header + R"(.global .f32 g[2];
      .entry main() { .reg .f32 x, y, z, t; .reg .pred p;
      ld.global.v2.f32 {x, z}, [g]; mul.f32 t, x, 0f3F333333; @p bra done;
      add.f32 y, t, z; st.global.f32 [g], y; done: ret; })");
    ptx::product_repeater(kernel.code(), keeps_branches).run();
    return occurrences(kernel.listing(), "mul.f32");
  };
  CHECK(products(false) == 1);
  CHECK(products(true) == 2);
}

}  // namespace
}  // namespace test::rounding_tests
