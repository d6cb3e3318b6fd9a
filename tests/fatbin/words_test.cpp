// What is read from the text of PTX and of ptxas' options.

#include <chunked/detail/cuda/ptx_version.hpp>
#include <chunked/detail/fatbin/ptx_words.hpp>
#include <chunked/detail/fatbin/ptxas_options.hpp>

#include <catch2/catch_test_macros.hpp>

namespace test {
namespace {

namespace fatbin = chunked::detail::fatbin;

TEST_CASE("the functions of PTX are those that it defines, outside comments and strings") {
  fatbin::function_list found;
  fatbin::add_ptx_functions(R"(// .entry a
    .version 8.0 /* .entry b */ .file 1 "//.entry c" .visible .entry
    kernel$1(.param .u64 p) {} .extern .func d(); .extern .entry e();
    .weak .func .attribute(.unified(1, 2)) (.param .b32 result) shared() {} .func local{} /* open)",
                            found);
  using kind = fatbin::function_kind;
  CHECK((found == fatbin::function_list{{"kernel$1", kind::kernel},
                                        {"shared", kind::external},
                                        {"local", kind::internal}}));
}

TEST_CASE("only a floating-point mul with no rounding mode can be fused") {
  for (const char* text : {"mul.f32 a", "@p mul.ftz.f32 a", "{mul.f64 a", "mul.bf16x2 a"}) {
    CHECK(fatbin::has_fusable_multiply(text));
  }
  CHECK_FALSE(fatbin::has_fusable_multiply("mul.rn.ftz.f32 a; mul.wide.s32 b; // mul.f32"));
}

TEST_CASE("ptxas fuses unless it is told not to, or does not optimise") {
  for (const char* options :
       {"", "-O 2 -arch sm_90", "-O0 -O3", "--fmad true", "-Ofc mid", "-Ofc max -Ofc 0",
        "--fmad false --fmad true", "--generate-line-info"}) {
    CHECK(fatbin::fuses_multiplies(options));
  }
  for (const char* options :
       {" --fmad false ", "-fmad=false", "-O0", "-O 0", "--opt-level=0", "-g -O3", "-Ofc max"}) {
    CHECK_FALSE(fatbin::fuses_multiplies(options));
  }
}

TEST_CASE("each driver's newest PTX is that of its release") {
  using chunked::detail::newest_ptx_version;
  CHECK(newest_ptx_version(12040) == "8.4");
  CHECK(newest_ptx_version(12060) == "8.5");
  CHECK(newest_ptx_version(12080) == "8.7");
  CHECK(newest_ptx_version(13000) == "9.0");
}

}  // namespace
}  // namespace test
