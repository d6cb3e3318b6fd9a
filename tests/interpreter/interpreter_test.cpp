#include <interpreter/interpreted_cuda.hpp>

#include <chunked/error.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace test::interpreter_tests {
namespace {

using Catch::Matchers::ContainsSubstring;
using chunked::detail::launch_config;
using words = std::vector<std::uint64_t>;

/// A module whose kernel stores %d at its thread's place in a buffer, whose first word is `%out`.
/// %t is the thread's index in its block, and %i in the grid.
std::string module_with(const std::string& body, const std::string& declarations = "") {
  return ".version 8.0\n.target sm_80\n.address_size 64\n" + declarations + R"(
    .visible .entry main(.param .u64 buffer) {
      .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<8>, %t, %i; .reg .b64 %d, %d<4>, %out;
      ld.param.u64 %out, [buffer];
      mov.u32 %t, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x;
      mad.lo.u32 %i, %r0, %r1, %t;
  )" + body +
         R"(
      mad.wide.u32 %d0, %i, 8, %out;
      st.global.u64 [%d0], %d;
    })";
}

/// The same, for a body that leaves its result in %r0.
std::string module_with_r0(const std::string& body, const std::string& declarations = "") {
  return module_with(body + "\ncvt.u64.u32 %d, %r0;", declarations);
}

words run_loaded(interpreted_cuda& cuda, void* loaded, const launch_config& config) {
  const std::size_t count = std::size_t{config.grid.x} * config.block.x;
  auto* buffer = static_cast<std::uint64_t*>(cuda.allocate(8 * count));
  std::fill_n(buffer, count, 0);
  void* arguments[] = {static_cast<void*>(&buffer)};
  cuda.launch(cuda.find_function(loaded, "main"), config, arguments, "launching");
  return {buffer, buffer + count};
}

words run(const std::string& ptx, const launch_config& config = {},
          const interpreted_gpu& gpu = {}) {
  interpreted_cuda cuda(gpu);
  return run_loaded(cuda, cuda.load(ptx, 3), config);
}

template <class Function>
words tabulate(unsigned count, Function function) {
  words all;
  for (unsigned i = 0; i < count; ++i) all.push_back(function(i));
  return all;
}

interpreted_gpu each_scheduling() {
  interpreted_gpu gpu;
  gpu.seed = GENERATE(1U, 2U, 3U);
  gpu.lockstep = gpu.seed == 3;
  return gpu;
}

struct known_result {
  const char* body;
  std::uint64_t result;
};

TEST_CASE("the interpreter computes results of 32 bits") {
  const known_result cases[] = {
      {"add.sat.s32 %r0, 0x7fffffff, 5;", 0x7FFFFFFF},
      {"mul.hi.s32 %r0, -2, 0x40000001;", 0xFFFFFFFF},
      {"mul.hi.u32 %r0, -2, 0x40000001;", 0x40000000},
      {"mul.wide.s16 %r0, -3, 1000;", 0U - 3000},
      {"mul24.lo.s32 %r0, 0xffffff, 7;", 0U - 7},
      {"dp2a.hi.s32.u32 %r0, 0xffff0002, 0x0380ffff, 1;", 2 * 0x80 - 3 + 1},
      {"div.s32 %r0, -7, 2;", 0U - 3},
      {"rem.s32 %r0, -7, 2;", 0U - 1},
      {"rem.u32 %r0, -7, 10;", (0U - 7) % 10},
      {"min.s32 %r0, -1, 1;", 0U - 1},
      {"min.u32 %r0, -1, 1;", 1},
      {"shl.b32 %r0, 1, 32;", 0},
      {"shr.s32 %r0, -8, 100;", 0U - 1},
      {"shr.u32 %r0, -8, 28;", 15},
      {"shf.l.wrap.b32 %r0, 0x12345678, 0x9abcdef0, 40;", 0xBCDEF012},
      {"shf.r.clamp.b32 %r0, 0x12345678, 0x9abcdef0, 40;", 0x9ABCDEF0},
      {"prmt.b32 %r0, 0x33221100, 0xf7665544, 0xf714;", 0xFFF71144},
      {"bfe.s32 %r0, 0xa00, 8, 4;", 0U - 6},
      {"bfe.u32 %r0, -1, 28, 8;", 15},
      {"bfi.b32 %r0, 0xff, 0x1000, 4, 4;", 0x10F0},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96;", 0xF0 ^ 0xCC ^ 0xAA},
      {"popc.b32 %r0, -1;", 32},
      {"clz.b32 %r0, 0;", 32},
      {"clz.b64 %r0, 0x100;", 55},
      {"brev.b32 %r0, 6;", 0x60000000},
      {"bfind.s32 %r0, -9;", 3},
      {"bfind.shiftamt.u32 %r0, 0;", 0xFFFFFFFF},
      {"fns.b32 %r0, 0xaaaaaaaa, 2, 2;", 5},
      {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 2, 3;", 6},
      {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 3;", 1},
      {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 4, 0;", 4},
      {"setp.lt.and.s32 %p0|%p1, -1, 0, 1; selp.u32 %r1, 1, 0, %p0; selp.u32 %r0, 7, %r1, %p1;", 1},
      {"setp.lo.u32 %p0, -1, 0; setp.ne.xor.u32 %p1, 1, 1, !%p0; selp.u32 %r0, 1, 2, %p1;", 1},
      {"setp.neu.f32 %p0, 0f7FC00000, 1.0; mov.u32 %r0, 3; @!%p0 mov.u32 %r0, 4;", 3},
      {"mov.b32 {%h0, %h1}, 0x12345678; mov.b32 %r0, {%h1, %h0};", 0x56781234},
      {"add.rp.f32 %r0, 1.0, 1e-20;", 0x3F800001},
      {"add.f32 %r0, 1.0, 1e-20;", 0x3F800000},
      {"mul.f32 %r1, 0f3F800001, 0f3F800001; sub.f32 %r0, %r1, 0f3F800002;", 0},
      {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
      {"mul.ftz.f32 %r0, 0f00000001, 1.0;", 0},
      {"max.f32 %r0, 0f7FC00000, -2.0;", 0xC0000000},
      {"cvt.rzi.s32.f32 %r0, -1e20;", 0x80000000},
      {"cvt.rni.u32.f64 %r0, 2.5;", 2},
      {"cvt.rz.f32.u32 %r0, 0xffffffff;", 0x4F7FFFFF},
      {"cvt.sat.u8.s32 %r0, 300;", 255},
      {"cvt.s32.s8 %r0, 0x180;", 0U - 128},
      {"cvt.rn.f16.f32 %h0, 0.1; cvt.f32.f16 %r0, %h0;", 0x3DCCC000},
      {"{ .reg .b32 %r0; mov.u32 %r0, 5; bra skip; trap; skip: } { skip: } add.u32 %r0, %i, 9;", 9},
      {"list: .branchtargets a, b; brx.idx 1, list; a: trap; b: mov.u32 %r0, 8;", 8},
  };
  for (const known_result& each : cases) {
    CAPTURE(each.body);
    CHECK(run(module_with_r0(each.body)) == words{each.result});
  }
}

TEST_CASE("the interpreter computes results of 64 bits") {
  const known_result cases[] = {
      {"mul.hi.u64 %d, -1, 16;", 15},
      {"mul.hi.s64 %d, -1, 16;", UINT64_MAX},
      {"mad.wide.s32 %d, -2, 3, 10;", 4},
      {"div.s64 %d, 0x8000000000000000, -1;", std::uint64_t{1} << 63},
      {"add.cc.u64 %d1, -1, 1; addc.u64 %d, 0, 0;", 1},
      {"bfi.b64 %d, 1, 2, 32, 32;", 0x100000002},
      {"div.rn.f64 %d, 1.0, 3.0;", 0x3FD5555555555555},
      {"cvt.rzi.u64.f64 %d, 1e30;", UINT64_MAX},
      {".local .align 8 .b8 a[8]; st.local.v2.u32 [a], {1, 0x80000000}; ld.s8 %d, [a+7];",
       0 - 128ULL},
  };
  for (const known_result& each : cases) {
    CAPTURE(each.body);
    CHECK(run(module_with(each.body)) == words{each.result});
  }
}

TEST_CASE("the interpreter's generic addresses reach every space") {
  const std::string ptx = module_with_r0(R"(
    .shared .u32 s; .local .u32 l;
    cvta.shared.u64 %d1, s; st.u32 [%d1], 1; ld.shared.u32 %r0, [s];
    cvta.local.u64 %d1, l; st.u32 [%d1], 20; ld.local.u32 %r1, [l]; add.u32 %r0, %r0, %r1;
    ld.global.nc.L1::no_allocate.v2.u64 {%d1, %d2}, [pointers];
    ld.u32 %r1, [%d1]; add.u32 %r0, %r0, %r1;
    ld.u32 %r1, [%d2]; add.u32 %r0, %r0, %r1;
    isspacep.const %p0, %d2; @!%p0 trap;)",
                                         R"(
    .global .u32 g[] = {0, 300};
    .const .u32 c = 4000;
    .global .align 16 .u64 pointers[2] = {generic(g)+4, generic(c)};)");
  CHECK(run(ptx) == words{4321});
}

TEST_CASE("the interpreter calls recursively through a table, whose numbers differ by module") {
  const std::string ptx = module_with_r0(R"(
    ld.global.u64 %d1, [table];
    { .param .b32 x; .param .b32 y; st.param.b32 [x], %t;
      type: .callprototype (.param .b32 _) _ (.param .b32 _);
      call (y), %d1, (x), type; ld.param.b32 %r0, [y]; })",
                                         R"(
    .func (.param .b32 result) sum(.param .b32 n) {
      .reg .b32 %n, %s; .reg .pred %p;
      ld.param.b32 %n, [n]; mov.b32 %s, 0; setp.eq.u32 %p, %n, 0; @%p bra done;
      { .param .b32 x; .param .b32 y; sub.u32 %s, %n, 1; st.param.b32 [x], %s;
        call.uni (y), sum, (x); ld.param.b32 %s, [y]; }
      done: add.u32 %s, %s, %n; st.param.b32 [result], %s; ret;
    }
    .global .u64 table = sum;)");
  interpreted_cuda cuda(each_scheduling());
  std::set<std::uint64_t> addresses;
  for (void* const loaded : {cuda.load(ptx, 3), cuda.load(ptx, 3)}) {
    CHECK(run_loaded(cuda, loaded, {1, 40}) ==
          tabulate(40, [](unsigned n) { return n * (n + 1) / 2; }));
    const auto table =
        cuda.find_variable(loaded, "table").value_or(chunked::detail::device_variable{});
    REQUIRE(table.bytes == 8);
    addresses.insert(*static_cast<std::uint64_t*>(table.address));
  }
  CHECK(addresses.size() == 2);
}

TEST_CASE("the interpreter prints, and has a heap") {
  interpreted_cuda cuda;
  const std::string ptx = module_with(R"(
    call (%d1), malloc, (16); st.u32 [%d1], -3; st.f64 [%d1+8], 1.5;
    cvta.global.u64 %d2, format; call (%r0), vprintf, (%d2, %d1); call free, (%d1);)",
                                      R"(
    .extern .func (.reg .b64 r) malloc(.reg .b64 a);
    .extern .func free(.reg .b64 a);
    .extern .func (.reg .b32 r) vprintf(.reg .b64 a, .reg .b64 b);
    .global .b8 format[8] = {37, 100, 32, 37, 103};)");
  run_loaded(cuda, cuda.load(ptx, 3), {});
  CHECK(cuda.printed() == "-3 1.5");
}

TEST_CASE("the interpreter counts exited threads as arrived, and leaves them out of results") {
  const interpreted_gpu gpu = each_scheduling();
  const std::string odd_exit = "and.b32 %r1, %t, 1; setp.ne.u32 %p0, %r1, 0; @%p0 exit;";
  const auto of_even = [](std::uint64_t value) {
    return tabulate(64, [value](unsigned t) { return t % 2 == 0 ? value : 0; });
  };
  const known_result cases[] = {
      {"bar.red.popc.u32 %r0, 0, !%p0;", 32},
      {"bar.red.and.pred %p1, 3, 64, !%p0; selp.u32 %r0, 1, 2, %p1;", 1},
      {"vote.sync.ballot.b32 %r0, !%p0, -1;", 0x55555555},
      {"match.all.sync.b32 %r0, 7, -1;", 0x55555555},
      {"redux.sync.add.u32 %r0, 3, -1;", 48},
  };
  for (const known_result& each : cases) {
    CAPTURE(each.body);
    CHECK(run(module_with_r0(odd_exit + each.body), {1, 64}, gpu) == of_even(each.result));
  }
  const words garbage =
      run(module_with_r0(odd_exit + "shfl.sync.bfly.b32 %r0, 7, 1, 31, -1;"), {1, 64}, gpu);
  CHECK(std::count(garbage.begin(), garbage.end(), 7) == 0);
}

TEST_CASE("the interpreter's lanes meet at different instructions") {
  const std::string ptx = module_with_r0(R"(
    setp.lt.u32 %p0, %t, 13;
    @%p0 shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1;
    @!%p0 shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1;)");
  CHECK(run(ptx, {1, 32}, each_scheduling()) ==
        tabulate(32, [](unsigned t) { return t % 8 < 5 ? t + 3 : t; }));
}

TEST_CASE("the interpreter's named barriers order a producer and a consumer") {
  const std::string ptx = module_with_r0(R"(
    .shared .u32 s; setp.lt.u32 %p0, %t, 32; mov.u32 %r0, 5;
    @%p0 st.shared.u32 [s], 5; @%p0 bar.arrive 1, 64;
    @!%p0 bar.sync 1, 64; @!%p0 ld.shared.u32 %r0, [s];)");
  CHECK(run(ptx, {5, 64}, each_scheduling()) == words(320, 5));
}

TEST_CASE("the interpreter lets the lanes of one warp share a spin lock") {
  const std::string ptx = module_with_r0(R"(
    spin: atom.global.cas.b32 %r1, [lock], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra spin;
    ld.global.u32 %r0, [count]; add.u32 %r1, %r0, 1; st.global.u32 [count], %r1;
    membar.gl; st.volatile.global.u32 [lock], 0;)",
                                         ".global .u32 lock, count;");
  words tickets = run(ptx, {3, 32}, each_scheduling());
  std::sort(tickets.begin(), tickets.end());
  CHECK(tickets == tabulate(96, [](unsigned i) { return i; }));
}

TEST_CASE("the interpreter keeps a warp together only in lockstep") {
  const std::string ptx = module_with_r0(R"(
    mov.u32 %r1, 0; again: add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %t; @%p0 bra again;
    activemask.b32 %r0; bar.warp.sync %r0;)");
  const interpreted_gpu gpu = each_scheduling();
  CHECK((run(ptx, {1, 32}, gpu) == words(32, 0xFFFFFFFF)) == gpu.lockstep);
}

TEST_CASE("the interpreter exposes races and uninitialised state, in the same way for one seed") {
  const char* const body =
      GENERATE("atom.global.add.u32 %r0, [count], 1;", "mov.u32 %r0, %r7;",
               ".local .u32 l; ld.local.u32 %r0, [l];", ".shared .u32 s; ld.shared.u32 %r0, [s];");
  const std::string ptx = module_with_r0(body, ".global .u32 count;");
  CAPTURE(body);
  CHECK(run(ptx, {2, 32}, {1}) == run(ptx, {2, 32}, {1}));
  CHECK(run(ptx, {2, 32}, {1}) != run(ptx, {2, 32}, {2}));
}

TEST_CASE("the interpreter starts every block once, in order unless it shuffles") {
  interpreted_gpu gpu{1, 1, 1};
  gpu.shuffles_blocks = GENERATE(false, true);
  const words ascending = tabulate(60, [](unsigned i) { return i; });
  words order =
      run(module_with_r0("atom.add.u32 %r0, [count], 1;", ".global .u32 count;"), {60, 1}, gpu);
  CHECK((order != ascending) == gpu.shuffles_blocks);
  std::sort(order.begin(), order.end());
  CHECK(order == ascending);
}

TEST_CASE("the interpreter completes an asynchronous copy by its wait, and not always before") {
  const auto copied = [](const std::string& wait) {
    return run(
        module_with_r0(R"(
      mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1;
      cp.async.ca.shared.global [%r1], [source+4], 4; cp.async.commit_group;)" +
                           wait + "ld.shared.u32 %r0, [%r1];",
                       ".global .u32 source[2] = {1, 2}; .extern .shared .align 4 .b8 tile[];"),
        {1, 32, 128});
  };
  CHECK(copied("cp.async.wait_group 0;") == words(32, 2));
  CHECK(copied("cp.async.wait_group 1;") != words(32, 2));
}

TEST_CASE(
    "the interpreter gives a cooperative grid a workspace, and refuses one that is too large") {
  const std::string ptx = module_with_r0(R"(
    mov.u32 %r1, %envreg2; mov.u32 %r2, %envreg1; mov.b64 %d1, {%r1, %r2}; red.add.u32 [%d1+4], 1;
    wait: ld.acquire.gpu.u32 %r0, [%d1+4]; setp.lt.u32 %p0, %r0, 4; @%p0 bra wait;)");
  CHECK(run(ptx, {4, 1, 0, nullptr, true}) == words(4, 4));
  CHECK_THROWS_AS(run(ptx, {5, 1, 0, nullptr, true}), chunked::error);
}

TEST_CASE("the interpreter reports faults") {
  const std::pair<const char*, const char*> cases[] = {
      {"trap;", "trap (thread"},
      {"add.f16x2 %r0, %r1, %r1;", "unknown instruction add.f16x2"},
      {"ld.global.u32 %r0, [%out+512];", "out-of-bounds access of 4 bytes at global"},
      {"ld.global.u32 %r0, [%out+2];", "misaligned"},
      {".shared .u32 s; st.shared.u32 [s+4], 0;", "out-of-bounds access of 4 bytes at shared"},
      {".local .u32 l; st.local.u32 [l+4], 0;", "out-of-bounds access of 4 bytes at local"},
      {".const .u32 c; ld.const.u32 %r0, [c+4];", "out-of-bounds access of 4 bytes at constant"},
      {"setp.eq.u32 %p0, %t, 0; @%p0 bar.warp.sync -1; bar.sync 0;", "deadlock"},
      {"setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.red.or.pred %p1, 0, %p0;", "mixes"},
      {"bar.warp.sync 1;", "lacks its own lane"},
      {"mov.u64 %d1, 12345; call %d1;", "no function at address"},
      {"again: bra again;", "limit of 100000 instructions"},
      {"mov.u32 %r8, 0;", "%r8 is not declared"},
      {"{ inner: } bra inner;", "no label is named inner"},
      {"{", "expected"},
  };
  interpreted_gpu gpu;
  gpu.instruction_limit = 100'000;
  for (const auto& [body, message] : cases) {
    const std::string ptx = module_with(body);
    CHECK_THROWS_WITH(run(ptx, {1, 64}, gpu), ContainsSubstring(message));
  }
  CHECK(run(module_with_r0("bra over; add.f16x2 %r0, %r1, %r1; over: mov.u32 %r0, 1;")) ==
        words{1});
}

TEST_CASE("the interpreter's clock runs threads side by side, and rings an alarm in a launch") {
  using std::chrono::microseconds;
  interpreted_cuda cuda(each_scheduling());
  void* const loaded = cuda.load(module_with(R"(
    mov.u64 %d1, %globaltimer; mov.u32 %r0, 0;
    wait: add.u32 %r0, %r0, 1; ld.volatile.u32 %r1, [flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait;
    mov.u64 %d2, %globaltimer; sub.u64 %d, %d2, %d1;)",
                                             ".global .u32 flag;"),
                                 3);
  const auto flag = cuda.find_variable(loaded, "flag").value_or(chunked::detail::device_variable{});
  cuda.set_alarm(microseconds(100), [&] { *static_cast<unsigned*>(flag.address) = 1; });
  const words waited = run_loaded(cuda, loaded, {2, 32});
  CHECK(*std::min_element(waited.begin(), waited.end()) > 80'000);
  CHECK(*std::max_element(waited.begin(), waited.end()) < 110'000);
  const interpreted_launch& logged = cuda.launches().at(0);
  CHECK(logged.length > microseconds(100));
  CHECK(logged.length < microseconds(110));
  CHECK(logged.instructions / 64 / 1000 == 9);
}

TEST_CASE("the interpreter describes a registered kernel by what it can reach") {
  interpreted_cuda cuda({1, 2, 8, 90, 10'000});
  cuda.on_load = [](const std::string& text) { return ".target sm_75\n" + text; };
  void* const loaded = cuda.load(R"(
    .shared .b8 used[3000], unused[500];
    .const .b8 table[12];
    .func helper() { .local .b8 a[40]; st.shared.u8 [used], 0; }
    .entry main() .maxntid 16, 4 { .local .b8 a[24]; call helper; })",
                                 3);
  cuda.register_kernel(&cuda, loaded, "main", {{{"text"}, ""}});
  cudaFunction_t function = cuda.function_of(&cuda);
  const cudaFuncAttributes found = cuda.attributes(function);
  CHECK(found.sharedSizeBytes == 3000);
  CHECK(found.localSizeBytes == 64);
  CHECK(found.constSizeBytes == 12);
  CHECK(found.maxThreadsPerBlock == 64);
  CHECK(found.ptxVersion == 75);
  CHECK(cuda.blocks_per_multiprocessor(function, 64, 0) == 3);
  CHECK(cuda.blocks_per_multiprocessor(function, 64, 2000) == 2);
  CHECK(cuda.sources_of(&cuda, function).at(0).units.at(0) == "text");
  cuda.unload(cuda.current_context(), loaded);
  CHECK_THROWS_AS(cuda.attributes(function), interpreter_error);
}

}  // namespace
}  // namespace test::interpreter_tests
