// What a rewritten module takes from the original: callees, variables and pointers to functions.

#include <generator/compile_to_ptx.hpp>
#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace test::linking_tests {
namespace {

const std::string virtual_calls = R"(
  struct base {
    __device__ virtual unsigned step(unsigned x, int n) const = 0;
    __device__ static void* operator new(size_t, void* place) { return place; }
  };
  struct looping : base {
    __device__ unsigned step(unsigned x, int n) const override {
      #pragma unroll 1
      for (int i = 0; i < n; ++i) x = x * x + 7;
      return x;
    }
  };
  struct adding : base {
    unsigned more = 5;
    __device__ unsigned step(unsigned x, int) const override { return x + more; }
  };
  __device__ unsigned long long storage[4];
  __device__ base* objects[2];
  extern "C" __global__ void make(unsigned*, const unsigned*, int) {
    objects[0] = new (storage) looping;
    objects[1] = new (storage + 2) adding;
  }
  extern "C" __global__ void use(unsigned* out, const unsigned*, int n) {
    out[threadIdx.x] = objects[threadIdx.x % 2]->step(threadIdx.x, n);
  })";

TEST_CASE("a job and a launch can each make virtual calls on the objects that the other made") {
  kernel_case make = main_kernel(1, 1, 0);
  kernel_case use = main_kernel(1, 4, 30);
  make.name = "make";
  use.name = "use";
  assembler outputs(2);
  for (const std::vector<std::string>& flags : {std::vector<std::string>{}, {"-G"}}) {
    CAPTURE(flags);
    const std::string text = compile_to_ptx({virtual_calls}, flags);
    interpreted_cuda cuda(test_gpu());
    interpreted_module made_by_launch(cuda, text);
    interpreted_module made_by_job(cuda, text);
    cuda.on_load = [&](std::string loaded) {
      outputs.add(loaded);
      return loaded;
    };
    made_by_launch.launch(make);
    const words expected = made_by_launch.launch(use);
    CHECK(expected[3] == 8);
    CHECK(made_by_launch.run_job(use, stressed()) == expected);
    CHECK(made_by_launch.report().slices > 1);

    made_by_job.run_job(make, stressed());
    CHECK(cuda.launches().back().kernel == ptx::closing_kernel_name);
    CHECK(made_by_job.launch(use) == expected);
  }
  outputs.check();
}

TEST_CASE("a job changes the original's variables, and sees each new value of its constants") {
  const std::string text =
      kernel_text(repeated("ld.const.u32 %r0, [steps+4]; red.global.add.u32 [totals+4], %r0;"),
                  ".global .u32 totals[2] = {0, 1000}; .const .u32 steps[2] = {0, 1};");
  interpreted_cuda cuda(test_gpu());
  interpreted_module module(cuda, text);
  module.run_job(main_kernel(2, 3, 10), stressed());
  CHECK(module.report().slices > 2);
  CHECK(module.variable("totals")[1] == 1060);
  module.variable("steps")[1] = 100;
  module.run_job(main_kernel(2, 3, 10), stressed());
  CHECK(module.variable("totals")[1] == 7060);
}

TEST_CASE("a variable whose name begins like a compiler's literal is still the original's") {
  interpreted_cuda cuda(test_gpu());
  interpreted_module module(
      cuda, kernel_text(repeated("ld.global.u32 %r0, [__constants+4]; add.u32 %x, %x, %r0;"),
                        ".global .u32 __constants[2];"));
  module.variable("__constants")[1] = 7;
  CHECK(module.run_job(main_kernel(1, 1, 100), stressed()) == words{701});
  CHECK(module.report().slices > 1);
}

TEST_CASE("a job copies constants of any size, but not while another job is copying them") {
  const std::string text =
      kernel_text(repeated() + R"(ld.const.u32 %x, [table+4092]; ld.const.u8 %r0, [odd+298];
                      add.u32 %x, %x, %r0;)",
                  ".const .u32 table[1024]; .const .b8 odd[299];");
  interpreted_cuda cuda(test_gpu());
  interpreted_module module(cuda, text);
  module.variable("table")[1023] = 500;
  reinterpret_cast<unsigned char*>(module.variable("odd"))[298] = 7;
  SECTION("alone") { CHECK(module.run_job(main_kernel(1, 1, 10), stressed()) == words{507}); }
  SECTION("with the lock taken") {
    cuda.gpu().instruction_limit = 200'000;
    cuda.on_load = [](const std::string& loaded) {
      return replaced(loaded, ".u32 chunked_constants_lock;", ".u32 chunked_constants_lock = 1;");
    };
    CHECK_THROWS_AS(module.run_job(main_kernel(1, 1, 10), stressed()), interpreter_error);
    CHECK(cuda.launches().empty());
  }
}

TEST_CASE("a pointer to a constant that a job stores or compares is one to the original's") {
  for (const char* const pointer :
       {"cvta.const.u64 %d1, table;", "mov.u64 %d0, table; cvta.const.u64 %d1, %d0;"}) {
    CAPTURE(pointer);
    interpreted_cuda cuda(test_gpu());
    interpreted_module module(cuda, kernel_text(pointer + repeated() + R"(
      st.global.u64 [%out+8], %d1; ld.u32 %x, [%d1+4];
      ld.global.u64 %d2, [%in]; setp.eq.u64 %p0, %d1, %d2; @%p0 st.global.u32 [%out+4], 1;)",
                                                ".const .u32 table[2] = {0, 77};"));
    const auto address = reinterpret_cast<std::uintptr_t>(module.variable("table"));
    kernel_case kernel = main_kernel(1, 1, 20);
    kernel.input = {static_cast<unsigned>(address), static_cast<unsigned>(address >> 32U)};
    kernel.output_words = 4;
    const words expected{77, 1, kernel.input[0], kernel.input[1]};
    REQUIRE(module.launch(kernel) == expected);
    CHECK(module.run_job(kernel, stressed()) == expected);
    CHECK(module.report().slices > 1);
  }
}

TEST_CASE("a kernel is linked with the functions and variables of other units") {
  const auto helper = [](const std::string& name, const std::string& body) {
    return replaced(function_text(name, body), ".visible ", "");
  };
  const std::string add_one = "add.u32 %x, %x, 1;";
  const std::string far =
      function_text("far", "ld.global.u32 %r0, [count];" + repeated(call_of("own_far"), "%r0"));
  const std::string body = call_of("own") + call_of("far") + "red.global.add.u32 [count+4], 1;";
  const std::string count = ".visible .global .u32 count[2] = {20, 0};";

  // The two units have private functions of one name.
  const std::vector<std::string> units{
      kernel_text(
          body, ".extern .global .u32 count[2];" + declaration_of("far") + helper("own", add_one)),
      ptx_header + count + helper("own", churn) + replaced(far, "own_far", "own")};
  assembler outputs(1);
  job_comparison jobs(
      kernel_text(body, count + helper("own", add_one) + helper("own_far", churn) + far),
      main_kernel(1, 4, 0), test_gpu(), &outputs);
  jobs.module.register_kernel("main", {{units, ""}});
  CHECK(jobs.check_job(stressed()) > 1);
  CHECK(jobs.module.variable("count")[1] == 8);
  outputs.check();
}

TEST_CASE("units that cannot be linked safely leave the kernel as one launch") {
  const auto construct_with = [](const std::string& other) {
    const std::string own = kernel_text(call_of("f") + "st.global.u32 [mine], %x;",
                                        declaration_of("f") + ".global .u32 mine;");
    const std::string whole = other + function_text("f", churn);
    const ptx::rewritten_kernel made = ptx::rewriter({own, whole}, "main").rewrite({});
    CHECK(made.slicing == ptx::slicing::not_at_all);
    return made.construct;
  };
  CHECK(construct_with(ptx_header + ".global .u32 mine;") ==
        "the variable mine, a name that two files have");
  CHECK(construct_with(replaced(ptx_header, "sm_75", "sm_75, debug")) ==
        "code from files with and without -G");
}

/// An inline function that adds `step` 100 times, as a unit has it at this place among its
/// functions.
std::string weak_copy(const std::string& place, const std::string& step) {
  const std::string body = R"(ld.global.u32 %r1, [trips]; mov.u32 %r0, 0;
    .loc 1 # 3
    $L__BB#_1:
    .loc 1 2# 5, function_name $L__info_string#, inlined_at 1 # 3
    add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, %r1; add.u32 %x, %x, )" +
                           step + "; @%p0 bra $L__BB#_1;";
  return replaced(function_text("twin", replaced(body, "#", place)), ".visible", ".weak");
}

const std::string trips = ".visible .global .u32 trips = 100;";

/// The kernel's own unit, and one with the copy that the linker has kept, which adds 3.
std::vector<std::string> units_where_own_copy_adds(const std::string& step) {
  return {kernel_text(call_of("twin"), ".extern .global .u32 trips;" + weak_copy("1", step)),
          ptx_header + trips + weak_copy("12", "3")};
}

std::uint64_t slices_when_linked(const std::vector<std::string>& units) {
  job_comparison jobs(kernel_text(call_of("twin"), trips + weak_copy("12", "3")),
                      main_kernel(2, 1, 0));
  REQUIRE(jobs.expected() == words{301, 302});
  jobs.module.register_kernel("main", {{units, ""}});
  return jobs.check_job(stressed());
}

TEST_CASE("different copies of a weak function leave the kernel as one launch, and are named") {
  const std::vector<std::string> units = units_where_own_copy_adds("2");
  CHECK(slices_when_linked(units) == 1);
  CHECK(ptx::rewriter({units[0], units[1]}, "main").rewrite({}).construct ==
        "the function twin, which two linked files have compiled differently");
}

TEST_CASE("copies of a weak function that differ only in labels and lines are sliced") {
  CHECK(slices_when_linked(units_where_own_copy_adds("3")) > 2);
}

TEST_CASE("a kernel gives the same text in any module, and only what it calls is kept") {
  const std::string body = repeated(call_of("wanted") + "st.shared.u32 [tile], %x;");
  const std::string needed = ".shared .u32 tile;" +
                             function_text("under", "xor.b32 %x, %x, 4711;") +
                             function_text("wanted", call_of("under"));
  // The bodies of the others are not even parsed.
  const std::string others = ".global .u32 idle[9]; .shared .u32 spare; .const .u32 fixed;" +
                             function_text("unused", "novel %x, missing; .novel;") +
                             ".entry other() { bra nowhere; }";
  const ptx::rewritten_kernel alone = rewritten(kernel_text(body, needed));
  CHECK(alone.slicing == ptx::slicing::in_loops);
  CHECK(occurrences(alone.text, "4711") == 1);

  const ptx::rewritten_kernel among = rewritten(kernel_text(body, others + needed));
  CHECK(among.text == alone.text);
  CHECK(among.addresses.empty());
  CHECK(among.constants.empty());
  const std::string renamed =
      replaced(replaced(kernel_text(body, needed), "tile", "t2"), "%x", "y");
  CHECK(rewritten(renamed).text == alone.text);
}

}  // namespace
}  // namespace test::linking_tests
