#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/analyses/deciding_parameters.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>

namespace test::deciding_parameters_tests {
namespace {

using ptx::id_list;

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

}  // namespace
}  // namespace test::deciding_parameters_tests
