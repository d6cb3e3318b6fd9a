#include <code/assembler_options.hpp>

#include <chunked/detail/fatbin/ptxas_options.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <string>
#include <vector>

TEST_CASE("the options of NVRTC and nvJitLink tell whether ptxas has fused", "[stand-in]") {
  using texts = std::vector<std::string>;
  const auto [options, fuses] = GENERATE(table<texts, bool>({
      {texts{"-arch=sm_90", "--use_fast_math", "-DG=1", "-I", "g", "-lineinfo"}, true},
      {texts{"--fmad=true", "-fma=1", "-O3"}, true},
      {texts{"--fmad=false"}, false},
      {texts{"--fmad", "false"}, false},
      {texts{"-fma=0"}, false},
      {texts{"-G"}, false},
      {texts{"-G", "-dopt=on"}, true},
      {texts{"-O0"}, false},
      {texts{"--Ofast-compile=max"}, false},
      {texts{"-Xptxas=-O0"}, false},
      {texts{"-Xptxas -O0"}, false},
      {texts{"-Xptxas", "--fmad=false"}, false},
      {texts{"--ptxas-options=-v,-O0"}, false},
  }));
  CAPTURE(options);
  CHECK(chunked::detail::fatbin::fuses_multiplies(chunked_run::assembler_options(options)) ==
        fuses);
}

TEST_CASE("an unknown option, or two that conflict, are handed on to be refused", "[stand-in]") {
  const std::array options{CU_JIT_LOG_VERBOSE, CU_JIT_OPTIMIZATION_LEVEL, CU_JIT_CACHE_MODE};
  const std::array<void*, 3> values{};
  CHECK(chunked_run::assembler_options(3, options.data(), values.data()) ==
        " -O0 --CUjit_option-14");
  CHECK(chunked_run::assembler_options({"--fmad=false", "-Xptxas=-fmad=true"})
            .find("--fmad-both-ways") != std::string::npos);
}
