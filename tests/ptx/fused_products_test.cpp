#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/analyses/fused_products.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>

namespace test::fused_products_tests {
namespace {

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

}  // namespace
}  // namespace test::fused_products_tests
