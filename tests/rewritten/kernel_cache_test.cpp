// How a job finds, checks, compiles and unloads its kernel.

#include <ptx/interpreted_job.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/access.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace test::kernel_cache_tests {
namespace {

namespace detail = chunked::detail;

/// As chunked_launch, for one thread.
template <class... Args>
chunked::report launch(interpreted_cuda& cuda, const chunked::ptx_kernel& kernel, Args... args) {
  const auto run = [&](const detail::rewritten_call& call) {
    return run_interpreted(cuda, call, stressed());
  };
  return detail::with_rewritten_call(nullptr, detail::access::contents(kernel).get(),
                                     {1, 1, 0, cudaStreamLegacy}, run, args...);
}

TEST_CASE("a ptx_kernel refuses the wrong number or size of arguments before any work") {
  interpreted_cuda cuda;
  const chunked::ptx_kernel kernel(kernel_text(repeated()), "main");
  void* const out = cuda.allocate(sizeof(unsigned));
  check_misuse("has 3 parameters, but the call has 2 arguments",
               [&] { launch(cuda, kernel, out, out); });
  check_misuse("has 3 parameters, but the call has 4 arguments",
               [&] { launch(cuda, kernel, out, out, 1, 1); });
  check_misuse("takes 8 bytes as argument 2, but the call passes 4",
               [&] { launch(cuda, kernel, out, 0, 1); });
  check_misuse("takes 4 bytes as argument 3, but the call passes 8",
               [&] { launch(cuda, kernel, out, out, std::int64_t{1}); });
  CHECK(cuda.launches().empty());
  CHECK(launch(cuda, kernel, out, out, 1).outcome == chunked::outcome::finished);
}

TEST_CASE("a ptx_kernel with a wrong name or text that is cut short loads nothing") {
  interpreted_cuda cuda;
  const std::string text = kernel_text(repeated());
  check_misuse("no kernel named \"other\"", [&] { launch(cuda, {text, "other"}); });
  check_misuse("cut short", [&] { launch(cuda, {text.substr(0, text.size() / 2), "main"}); });
  CHECK(cuda.loaded_modules() == 0);
}

TEST_CASE("a ptx_kernel keeps its variables, and its last copy unloads its modules") {
  interpreted_cuda cuda;
  std::optional<chunked::ptx_kernel> kernel(
      std::in_place,
      kernel_text(repeated("atom.global.add.u32 %x, [count], 1;"), ".global .u32 count = 1;"),
      "main");
  auto* const out = static_cast<unsigned*>(cuda.allocate(sizeof(unsigned)));
  {
    const chunked::ptx_kernel copy = *kernel;
    for (const unsigned expected : {10U, 20U}) {
      *out = 0;
      launch(cuda, kernel.value_or(copy), out, out, 10);
      CHECK(*out == expected);
      kernel.reset();
      CHECK(cuda.loaded_modules() == 2);
    }
  }
  CHECK(cuda.loaded_modules() == 0);
}

TEST_CASE("a ptx_kernel with PTX for debugging is compiled at level 0, as is its rewrite") {
  const auto levels_for = [](const std::string& target) {
    interpreted_cuda cuda;
    void* const out = cuda.allocate(sizeof(unsigned));
    launch(cuda, {replaced(kernel_text(repeated()), "sm_75", target), "main"}, out, out, 1);
    return cuda.load_levels;
  };
  CHECK(levels_for("sm_75, debug") == std::vector<unsigned>{0, 0});
  CHECK(levels_for("sm_75") == std::vector<unsigned>{3, 3});
}

TEST_CASE("a kernel is compiled once for each choice of loops, whatever its shape and budget") {
  for (const bool has_address : {false, true}) {
    CAPTURE(has_address);
    const std::string text = kernel_text(repeated(repeated()));
    interpreted_cuda cuda;
    interpreted_module module(cuda, text);
    if (has_address) module.register_kernel("main", {{{text}, ""}});
    int loads = 0;
    cuda.on_load = [&](std::string loaded) {
      ++loads;
      return loaded;
    };
    module.run_job(main_kernel(1, 1, 3), stressed());
    module.run_job(main_kernel(5, 33, 2), quiet(chunked::duration(0.1), true));
    module.run_job(main_kernel(2, 32, 2), stressed());
    CHECK(loads == 1);
    for (int round = 0; round < 2; ++round) {
      module.run_job(main_kernel(1, 1, 3), stressed(chunked::suspend_in::outer_loops));
      module.run_job(main_kernel(1, 1, 3), stressed());
    }
    CHECK(loads == 2);
  }
}

TEST_CASE("kernels of one name in two files work if they are alike") {
  const std::string text = kernel_text(repeated());
  job_comparison jobs(text, main_kernel(1, 4, 20));
  jobs.module.register_kernel(
      "main", {{{text}, ""}, {{kernel_text(repeated(), function_text("unused", churn))}, "-v"}});
  CHECK(jobs.check_job(stressed()) > 1);
}

TEST_CASE("kernels of one name are refused if their code, variables or options differ") {
  const std::string text =
      kernel_text(repeated() + "ld.const.u32 %r0, [fixed]; st.global.u32 [total], %r0;",
                  ".global .u32 total; .const .u32 fixed;");
  for (const detail::ptx_source& other : {detail::ptx_source{{replaced(text, "1664525", "5")}, ""},
                                          {{replaced(text, "total", "sum")}, ""},
                                          {{replaced(text, "fixed", "given")}, ""},
                                          {{text}, "-O1"}}) {
    job_comparison jobs(text, main_kernel(1, 4, 20));
    jobs.module.register_kernel("main", {{{text}, ""}, other});
    check_misuse("is defined differently in two source files",
                 [&] { jobs.job_matches(stressed()); });
    CHECK(jobs.cuda.launches().empty());
  }
}

TEST_CASE("a kernel whose variables are not those of its PTX is one launch") {
  const std::string body = repeated() + "ld.const.u32 %r0, [fixed]; st.global.u32 [total], %r0;";
  const std::string text = kernel_text(body, ".global .u32 total; .const .u32 fixed[1];");
  for (const std::string& given : {replaced(text, "total", "sum"), replaced(text, "[1]", "[2]")}) {
    job_comparison jobs(text, main_kernel(4, 4, 20));
    jobs.module.register_kernel("main", {{{given}, ""}});
    CHECK(jobs.check_job(stressed()) == 1);
  }
}

TEST_CASE("a rewritten module that does not compile leaves the original, as one launch") {
  job_comparison jobs(kernel_text(repeated()), main_kernel(4, 4, 20));
  jobs.cuda.on_load = [](const std::string& /*text*/) -> std::string {
    throw chunked::error(chunked::failure::misuse, "ptxas has refused it");
  };
  CHECK(jobs.check_job(stressed()) == 1);
  CHECK(jobs.cuda.loaded_modules() == 1);
}

}  // namespace
}  // namespace test::kernel_cache_tests
