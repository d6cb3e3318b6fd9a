#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/passes/remove_dead_code.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>

namespace test::dead_code_tests {
namespace {

std::string listing_of(const std::string& body, bool removes) {
  parsed_kernel kernel(ptx_header + R"(.global .u32 g; .entry main(.param .u32 n) {
    .reg .b32 a, b, c, d; .reg .b64 wide; .reg .pred p; ld.global.u32 a, [g];)" +
                       body + "st.global.u32 [g], a; ret; }");
  if (removes) ptx::remove_dead_code(kernel.code());
  return kernel.listing();
}

void check_becomes(const std::string& before, const std::string& after) {
  CHECK(listing_of(before, true) == listing_of(after, false));
}

void check_stays(const std::string& body) { check_becomes(body, body); }

TEST_CASE("a computation is removed if nothing reads it, or only others that are removed") {
  check_becomes("add.u32 b, a, 1; mul.lo.u32 c, b, b; add.u32 a, a, b;",
                "add.u32 b, a, 1; add.u32 a, a, b;");
  check_becomes("ld.param.u32 b, [n]; setp.eq.u32 p, b, 0; @p add.u32 c, b, 1;", "");
  check_becomes("again: add.u32 b, b, 1; shr.u32 a, a, 1; setp.gt.u32 p, a, 9; @p bra again;",
                "again: shr.u32 a, a, 1; setp.gt.u32 p, a, 9; @p bra again;");
}

TEST_CASE("a computation stays if it gives a guard, an address, a carry or one of two results") {
  check_stays("setp.eq.u32 p, a, 0; @p add.u32 a, a, 1;");
  check_stays("cvt.u64.u32 wide, a; st.global.u32 [wide], 1;");
  check_stays("add.cc.u32 b, a, a; addc.u32 a, a, 0;");
  check_stays("cvt.u64.u32 wide, a; mov.b64 {b, c}, wide; add.u32 a, a, c;");
}

TEST_CASE("an instruction that does more than compute stays although its result is unread") {
  for (const char* const effect :
       {"ld.volatile.global.u32 c, [g]; st.global.u32 [g], b;", "atom.global.add.u32 c, [g], b;",
        "shfl.sync.bfly.b32 c, b, 1, 31, -1;", "novel.u32 c, b;"}) {
    check_stays(std::string("add.u32 b, a, 1;") + effect);
  }
}

TEST_CASE("an atomic operation counts as a write if nothing that stays reads its result") {
  const auto effect_before = [](const std::string& use) {
    parsed_kernel kernel(kernel_text("atom.global.add.u32 %r0, [%in], 1;" + use));
    ptx::remove_dead_code(kernel.code());
    for (const ptx::instruction& one : kernel.code().blocks[0].code) {
      if (one.base() == "atom") return one.does;
    }
    return ptx::effect::unknown;
  };
  CHECK(effect_before("") == ptx::effect::write);
  CHECK(effect_before("add.u32 %r1, %r0, 1;") == ptx::effect::write);
  CHECK(effect_before("add.u32 %x, %r0, 1;") == ptx::effect::strong_read);
}

TEST_CASE("what a function returns in a register is not dead") {
  const std::string callee = ".func (.reg .b32 y) f(.reg .b32 x) { xor.b32 y, x, 4711; ret; }";
  CHECK(occurrences(rewritten(kernel_text("call (%x), f, (%x);", callee)).text, "4711") == 1);
}

}  // namespace
}  // namespace test::dead_code_tests
