// Loops that are proved short, from the code alone or for a launch.

#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace test::short_loops_tests {
namespace {

using namespace std::chrono_literals;

/// A launch of `main` with 64 threads in each block.
struct launch_of {
  launch_of(unsigned blocks, int count)
      : n(count), values{{blocks, 1, 1}, {64, 1, 1}, arguments.data(), sizes.data()} {}
  launch_of(const launch_of&) = delete;
  launch_of& operator=(const launch_of&) = delete;
  ~launch_of() = default;

  [[nodiscard]] ptx::rewritten_kernel rewrite(const std::string& body,
                                              bool has_many_waves = false) const {
    ptx::rewrite_settings settings;
    settings.has_many_waves = has_many_waves;
    settings.launch = &values;
    return rewritten(kernel_text(body), {}, settings);
  }

  void* buffer{};
  int n;
  std::array<void*, 3> arguments{static_cast<void*>(&buffer), static_cast<void*>(&buffer), &n};
  std::array<std::size_t, 3> sizes{8, 8, 4};
  ptx::launch_values values;
};

const std::string endless_around = "ld.global.u32 %r9, [%in];";

/// Whether a loop inside one of unknown length gets no poll.
bool is_short(const std::string& loop, unsigned blocks, int n) {
  return polls_of(launch_of(blocks, n).rewrite(endless_around + repeated(loop, "%r9"))) == 1;
}

TEST_CASE("an inner loop is short for the arguments and the shape with which it is") {
  CHECK(is_short(repeated(), 1, 1000));
  CHECK(!is_short(repeated(), 1, 100'000));
  CHECK(!is_short(repeated(), 1, -1));

  const std::string strided =
      R"(mov.u32 %r0, %nctaid.x; mul.lo.u32 %r1, %r0, %r11; mov.u32 %r2, %id;
    $next: red.global.add.u32 [%out], 1; add.u32 %r2, %r2, %r1; setp.lt.u32 %p0, %r2, %n; @%p0 bra $next;)";
  CHECK(is_short(strided, 1000, 1'000'000));
  CHECK(!is_short(strided, 10, 1'000'000));

  const std::string row = R"(mul.lo.u32 %r0, %x, %n; add.u32 %r1, %r0, %n; mov.u32 %r2, %r0;
    $next: add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, %r1; @%p0 bra $next; add.u32 %x, %x, %r2;)";
  CHECK(is_short(row, 1, 1000));
  CHECK(!is_short(row, 1, 100'000));

  const std::string unrolled = R"(and.b32 %r0, %n, 3; sub.s32 %r1, %n, %r0;
    $next: add.s32 %r1, %r1, -4; setp.ne.s32 %p0, %r1, 0; @%p0 bra $next;)";
  CHECK(is_short(unrolled, 1, 1001));
  CHECK(!is_short(replaced(unrolled, "%n, 3;", "%n, 1;"), 1, 1002));

  const std::string with_remainder =
      unrolled + "$rest: add.s32 %r0, %r0, -1; setp.gt.s32 %p0, %r0, 0; @%p0 bra $rest;";
  CHECK(is_short(with_remainder, 1, 1001));
  CHECK(!is_short(with_remainder, 1, 1'000'001));
}

TEST_CASE("a start and a bound that are computed alike differ if a register changes between") {
  for (const char* const formula :
       {"mul.lo.u32 $, %r0, 3;", "add.u32 $, %r0, %n;", "and.b32 $, %r0, 0xFFFFFF;"}) {
    CAPTURE(formula);
    const std::string loop = "mov.u32 %r0, %x;" + replaced(formula, "$", "%r1") +
                             "add.u32 %r0, %r0, %r9;" + replaced(formula, "$", "%r2") +
                             "$next: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %r2; @%p0 bra "
                             "$next; add.u32 %x, %x, %r1;";
    CHECK(!is_short(loop, 1, 5));
  }
}

TEST_CASE("an argument that is loaded into a wider register has the sign of the load's type") {
  const auto loaded_as = [](const std::string& type) {
    return "ld.param." + type +
           " %d0, [n]; mov.u64 %d1, -1; $next: add.s64 %d1, %d1, 1; setp.lt.s64 %p0, %d1, %d0; "
           "@%p0 bra $next;";
  };
  CHECK(is_short(loaded_as("u32"), 1, 100));
  CHECK(is_short(loaded_as("s32"), 1, -100));
  CHECK(!is_short(loaded_as("u32"), 1, -100));
}

TEST_CASE("an index that changes its width is short only within the range of an int") {
  // As nvcc writes `for (int i = grid.thread_rank(); i < n; i += grid.size())`.
  const std::string narrowed = R"(cvt.u64.u32 %d0, %t; cvt.u64.u32 %d1, %r11;
    $next: cvt.s64.s32 %d2, %d0; add.s64 %d0, %d2, %d1; cvt.u32.u64 %r0, %d0;
    setp.lt.s32 %p0, %r0, %n; @%p0 bra $next;)";
  CHECK(is_short(narrowed, 1, 10'000));
  CHECK(!is_short(narrowed, 1, 10'000'000));

  // `int i` never gets to a bound beyond its range.
  const std::string widened = R"(mov.u32 %r0, 0x7FFFFF00; ld.param.u32 %d1, [n];
    $next: add.s32 %r0, %r0, 1; cvt.s64.s32 %d0, %r0; setp.lt.s64 %p0, %d0, %d1; @%p0 bra $next;)";
  CHECK(is_short(widened, 1, 0x7FFFFFF0));
  CHECK(!is_short(widened, 1, INT32_MIN + 5));
  CHECK(!is_short(replaced(replaced(widened, "0x7FFFFF00", "0"), "lt.s64", "lt.u64"), 1, -1));
}

TEST_CASE("a count may come from real numbers") {
  const auto counted_by = [](const std::string& real) {
    return real + "cvt.rzi.s32.f32 %r0, %f0;" + repeated(churn, "%r0");
  };
  const std::string quotient =
      counted_by("cvt.rn.f32.s32 %f1, %n; div.rn.f32 %f0, 0f49742400, %f1;");
  CHECK(is_short(quotient, 1, 1000));  // A million over n.
  CHECK(!is_short(quotient, 1, 2));
  CHECK(!is_short(quotient, 1, 0));

  const std::string argument = counted_by("ld.param.f32 %f1, [n]; mul.f32 %f0, %f1, 0f40600000;");
  CHECK(is_short(argument, 1, 0x42C80000));   // 100
  CHECK(!is_short(argument, 1, 0x49742400));  // A million.
  CHECK(!is_short(argument, 1, 0x7FC00000));  // Not a number.

  const std::string rounded =
      counted_by("ld.param.f32 %f1, [n]; cvt.rpi.f32.f32 %f2, %f1; mul.f32 %f0, %f2, 0f49742400;");
  CHECK(!is_short(rounded, 1, 0x38D1B717));  // 0.0001
  CHECK(is_short(replaced(rounded, "rpi", "rmi"), 1, 0x38D1B717));

  // Fused, 0.1 * 10 - 1 is not 0.
  CHECK(!is_short(counted_by("ld.param.f32 %f1, [n]; fma.rn.f32 %f2, %f1, 0f41200000, 0fBF800000;"
                             "cvt.rpi.f32.f32 %f3, %f2; mul.f32 %f0, %f3, 0f49742400;"),
                  1, 0x3DCCCCCD));

  CHECK(!is_short(counted_by("ld.global.f32 %f0, [%in];"), 1, 1));
  CHECK(!is_short(counted_by("cvt.rn.f32.u32 %f0, %x;"), 1, 1));
}

TEST_CASE("a loop that halves or doubles its index is short in any launch") {
  for (const char* const loop :
       {"mov.u32 %r0, %n; $next: shr.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra $next;",
        "mov.u32 %r0, %n; $next: setp.gt.s32 %p0, %r0, 1; shr.s32 %r0, %r0, 1; @%p0 bra $next;",
        "mov.u32 %r0, 1; $next: shl.b32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, %r11; @%p0 bra "
        "$next;"}) {
    CAPTURE(loop);
    CHECK(polls_of(rewritten(kernel_text(loop))) == 0);
  }
}

TEST_CASE("the toolkit's reduction of an angle stays a call, and has no poll") {
  const auto calling = [](const std::string& name) {
    return polls_of(rewritten(kernel_text(
        call_of(name), function_text(name, "mov.u32 %r0, %x;" + repeated(churn, "%r0")))));
  };
  CHECK(calling("f") == 1);
  CHECK(calling("__internal_trig_reduction_slowpathd") == 0);
}

TEST_CASE("a launch makes an outermost loop short only if it has many waves") {
  for (const std::string& loop : {repeated(), repeated(repeated(), "3")}) {
    CHECK(polls_of(launch_of(1, 10).rewrite(loop)) == 1);
    CHECK(polls_of(launch_of(1, 10).rewrite(loop, true)) == 0);
  }
}

TEST_CASE("dear loops in a row are short only as far as all of them are") {
  CHECK(polls_of(rewritten(kernel_text(times(4, repeated(churn, "6000"))))) == 2);
}

TEST_CASE("no loop makes more trips than its launch's arguments were taken to allow") {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): it
                           // is to be the same each time
  const auto pick = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  int proved = 0;
  for (int round = 0; round < 400; ++round) {
    std::vector<std::string> values{"%t", "%n",  "%id", "%r11", "%r10", "3",
                                    "7",  "100", "-1",  "-8",   "30"};
    std::string body = "mov.u32 %x, 0;";
    for (int reg = 0; reg < 4; ++reg) {
      const std::string result = "%r" + std::to_string(reg);
      const std::string operation = pick({"add.s32", "sub.s32", "mul.lo.s32", "and.b32", "min.s32",
                                          "min.u32", "max.s32", "max.u32", "shr.u32", "shr.s32",
                                          "shl.b32", "div.u32", "div.s32", "rem.u32", "rem.s32"});
      const std::string first = pick(values);
      const bool needs_number = operation.find_first_of("hvr") != std::string::npos;
      body += ptx::joined({operation, " ", result, ", ", first, ", ",
                           needs_number ? pick({"1", "3", "28", "%r11"}) : pick(values), ";"});
      values.insert(values.end(), 3, result);
    }
    const std::string start = pick({"0", "%t", "%r2"});
    const std::string step = pick({"1", "4", "%r11"});
    body += ptx::joined(
        {"mov.u32 %r4, ", start,
         "; $next: add.u32 %x, %x, 1; setp.eq.u32 %p1, %x, 200; @%p1 bra $end; add.s32 %r4, %r4, ",
         step, "; setp.lt.", pick({"s32", "u32"}), " %p0, %r4, %r3; @%p0 bra $next;"});
    // It makes the loop too dear to be short in any launch.
    body = replaced(body, "$next:", "$next: red.global.add.u32 [%mine], 0;");
    const int n = static_cast<int>(random() % 60) - 20;
    const ptx::rewritten_kernel made = launch_of(2, n).rewrite(body, true);
    if (polls_of(made) != 0) continue;
    CAPTURE(body, n);
    ++proved;
    interpreted_cuda cuda(test_gpu());
    const words trips = interpreted_module(cuda, kernel_text(body)).launch(main_kernel(2, 64, n));
    CHECK(*std::max_element(trips.begin(), trips.end()) <=
          (made.assumed.limits.empty() ? 65 : made.assumed.limits[0].most));
  }
  CHECK(proved > 150);
}

/// A loop with the index %r0 and a bound from memory, beside a local array at %d0.
bool is_short_beside_array(const std::string& iteration, const std::string& bytes = "256") {
  return is_short("{ .local .align 4 .b8 array[" + bytes + R"(]; mov.u64 %d0, array;
    mov.u64 %d3, %d0; mov.u32 %r0, 0; $next:)" +
                      iteration +
                      "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, %r9; @%p0 bra $next; }",
                  1, 0);
}

TEST_CASE("a loop is short if each iteration goes further through a small local array") {
  const std::string read = "ld.local.u32 %r1, [%d2]; add.u32 %x, %x, %r1;";
  const auto read_at = [&](const std::string& index) {
    return "mul.wide.u32 %d1, " + index + ", 4; add.s64 %d2, %d0, %d1;" + read;
  };
  CHECK(is_short_beside_array(read_at("%r0")));
  CHECK(is_short_beside_array("sub.s32 %r2, %r9, %r0;" + read_at("%r2")));
  CHECK(is_short_beside_array("cvt.u64.u32 %d4, %r0; shl.b64 %d1, %d4, 2; add.s64 %d2, %d1, %d0;" +
                              read));
  CHECK(is_short_beside_array("st.local.u32 [%d3+4], %x; add.s64 %d3, %d3, 4;"));
  CHECK(is_short_beside_array("st.local.u32 [%d3], %x; sub.s64 %d3, %d3, 4;"));

  CHECK(!is_short_beside_array(read_at("%r0"), "100000"));
  for (const std::string& iteration : {
           read_at("%t"),
           read_at("%r3") + "add.u32 %r3, %r3, %r9;",
           read_at("%r3") + "add.u32 %r3, %r3, 2; shr.u32 %r3, %r3, 1;",
           read_at("%r3") + "add.u32 %r3, %r3, 1; sub.u32 %r3, %r3, 1;",
           "and.b32 %r2, %r0, 63;" + read_at("%r2"),
           "cvt.u32.u8 %r2, %r0;" + read_at("%r2"),
           "sub.s32 %r2, %r0, %r0;" + read_at("%r2"),
           "shl.b32 %r2, %r0, 31;" + read_at("%r2"),
           "setp.ge.u32 %p1, %r0, 64; @%p1 bra $past;" + read_at("%r0") + "$past:",
           "setp.lt.u32 %p1, %r0, 64;" + replaced(read_at("%r0"), "ld.local", "@%p1 ld.local"),
           read_at("%r0") + "setp.eq.u32 %p1, %r0, 63; @%p1 mov.u32 %r0, 0;",
           replaced(read_at("%r0"), "ld.local", "ld.global"),
       }) {
    CAPTURE(iteration);
    CHECK(!is_short_beside_array(iteration));
  }
}

TEST_CASE("a walk through a local array counts by the launch's bound if that is the nearer") {
  const std::string walk = "{ .local .align 4 .b8 array[1024]; mov.u64 %d0, array;" +
                           repeated("st.local.u32 [%d0], %x; add.s64 %d0, %d0, 4;") + "}";
  CHECK(polls_of(launch_of(10'000, 3).rewrite(repeated(walk, "50"), true)) == 0);
  CHECK(polls_of(launch_of(10'000, 256).rewrite(repeated(walk, "50"), true)) == 1);
}

TEST_CASE("jobs of ever larger arguments keep their budgets, with at most three rewrites") {
  interpreted_cuda cuda(test_gpu());
  interpreted_module module(cuda, kernel_text(endless_around + repeated(repeated(), "%r9")));
  int loads = 0;
  cuda.on_load = [&](std::string loaded) {
    ++loads;
    return loaded;
  };
  const auto run = [&](int n) {
    kernel_case kernel = main_kernel(1, 1, n);
    kernel.input = {2};
    const words expected = module.launch(kernel);
    cuda.launches().clear();
    CHECK(module.run_job(kernel, quiet(1ms)) == expected);
    for (const interpreted_launch& one : cuda.launches()) CHECK(one.length < 1200us);
  };
  for (const int n : {100, 127, 3}) run(n);
  CHECK(loads == 1);
  for (const int n : {1000, 2000, 4000, 200'000, 100}) run(n);
  CHECK(loads == 3);
}

}  // namespace
}  // namespace test::short_loops_tests
