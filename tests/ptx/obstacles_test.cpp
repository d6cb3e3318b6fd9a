// What limits a kernel's slicing, and what keeps it from being a job at all.

#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace test::obstacles_tests {
namespace {

using ptx::slicing;

struct construct {
  std::string name;
  std::string body;
  std::string declarations{};
  std::string directives{};
};

void check_limit(const ptx::rewritten_kernel& made, slicing expected, const std::string& name) {
  CHECK_THAT(made.construct, ContainsSubstring(name));
  CHECK(made.slicing == expected);
  CHECK(made.text.empty() == (expected == slicing::not_at_all));
  CHECK((made.warp_record_bytes != 0) == (expected == slicing::in_loops));
}

/// Each stands after a loop that could otherwise be suspended.
void check_each(slicing expected, const std::vector<construct>& constructs) {
  for (const construct& one : constructs) {
    CAPTURE(one.name);
    check_limit(rewritten(kernel_text(repeated() + one.body, one.declarations, one.directives)),
                expected, one.name);
  }
}

std::string recursive(const std::string& body) { return function_text("f", body + call_of("f")); }

std::string numbered(int count, const std::string& pattern) {
  std::string text;
  for (int i = 0; i < count; ++i) text += replaced(pattern, "#", std::to_string(i));
  return text;
}

const std::string in_recursion = " in or under a function that is recursive or uses alloca";
const std::string product = "mul.f32 %f0, %f1, %f1;";
const std::string sum = "add.f32 %f1, %f0, %f2;";
// The rewriter drops what nothing reads.
const std::string store_sum = "st.global.f32 [%in], %f1;";
const std::string store_wide = "st.global.u64 [%in], %d0;";

TEST_CASE("a plain loop has no obstacle") {
  const ptx::rewritten_kernel made = rewritten(kernel_text(repeated()));
  CHECK(made.slicing == slicing::in_loops);
  CHECK(made.construct.empty());
  CHECK(!made.may_wait);
}

TEST_CASE("a construct that only delays a suspension is named, and threads are still suspended") {
  check_each(slicing::in_loops, {{"recursion", call_of("f"), recursive("")},
                                 {"the lanes of a warp running in step", "activemask.b32 %x;"},
                                 {"a loop whose rounding depends on how ptxas unrolls it",
                                  repeated(sum + product, "100000") + store_sum}});
  check_limit(rewritten(kernel_text(repeated(repeated())), {}, {ptx::suspension::outer_loops}),
              slicing::in_loops, "an inner loop, and options.suspend_in is outer_loops");
}

TEST_CASE("a construct that keeps threads from being suspended is named, and blocks are sliced") {
  check_each(
      slicing::between_blocks,
      {{"the unknown instruction novel.u32", "novel.u32 %x, %x;"},
       {"the unknown instruction novel", call_of("f"), function_text("f", "novel %x;")},
       {"a named barrier for part of the block", "bar.sync 1, 32;"},
       {"a named barrier for part of the block", "bar.arrive 1, 64;"},
       {"a named barrier for part of the block", "bar.red.popc.u32 %x, 1, 32, %p0;"},
       {"the instruction barrier.cluster.wait", "barrier.cluster.wait;"},
       {"the instruction mbarrier.init", "mbarrier.init.shared.b64 [%r0], 1;"},
       {"the instruction cp.async.bulk", "cp.async.bulk.commit_group;"},
       {"the instruction wgmma", "wgmma.fence.sync.aligned;"},
       {"the instruction alloca", "alloca.u64 %d0, 16;"},
       {"the instruction shfl.up", "shfl.up.b32 %x, %x, 1, 0;"},
       {"a use of %smid", "mov.u32 %x, %smid;"},
       {"a use of %warpid", "mov.u32 %x, %warpid;"},
       {"a __grid_constant__ parameter", "mov.u64 %d1, n; cvta.param.u64 %d0, %d1;" + store_wide},
       {"a carry flag", "add.cc.u32 %x, %x, 1;" + repeated() + "addc.u32 %x, %x, 0;"},
       {"a register of the type .b128",
        ".reg .b128 %w; ld.global.b128 %w, [%in];" + repeated() + "st.global.b128 [%out], %w;"},
       {"a warp operation whose mask is an expression", "bar.warp.sync 1 | 2;"},
       {"a product that ptxas may fuse into a sum across barriers",
        product + "bar.warp.sync 1; bar.warp.sync 1;" + sum + store_sum},
       {"an exit" + in_recursion, call_of("f"), recursive("@%p0 exit;")},
       {"bar.sync" + in_recursion, call_of("f"), recursive("bar.sync 0;")}});
  check_limit(rewritten(kernel_text(repeated()), {}, {ptx::suspension::never, true, 0, "a cause"}),
              slicing::between_blocks, "a cause");
}

TEST_CASE("a kernel that may wait for another block and cannot be suspended is one launch") {
  const auto waiting_in = [](const std::string& space) {
    return rewritten(kernel_text("mov.u32 %x, %smid; w: ld.volatile." + space +
                                 ".u32 %r0, [%in]; setp.eq.u32 %p0, %r0, 0; @%p0 bra w;"));
  };
  check_limit(waiting_in("global"), slicing::not_at_all,
              "%smid, which a resume would change, and a loop that may wait for another block");
  check_limit(waiting_in("shared"), slicing::between_blocks, "%smid");
}

TEST_CASE("what the rewriter does not know is named, and the kernel is one launch") {
  check_each(slicing::not_at_all,
             {{"the unknown directive .novel", ".novel 1;"},
              {"the unknown directive .novel", "", ".novel 1;"},
              {"the unknown directive .novel", "", "", ".novel 1, 2"},
              {"the unknown directive .novel", call_of("f"), function_text("f", ".novel;")},
              {"the unknown directive .b256", ".reg .b256 %w;"},
              {"the unknown directive .texref", "", ".global .texref image;"},
              {"the unknown directive .pragma \"novel\"", ".pragma \"novel\";"},
              {"the unknown special register %novel.x", "mov.u32 %x, %novel.x;"},
              {"the unknown special register %envreg3", "mov.u32 %x, %envreg3;"},
              {"the unknown special register %gridid", "mov.u64 %d0, %gridid;" + store_wide}});
  const std::string plain = kernel_text(repeated());
  check_limit(rewritten(plain, "-O3 --novel=1"), slicing::not_at_all, "the ptxas option novel");
  check_limit(rewritten(plain, "--opt-level 9"), slicing::not_at_all, "the ptxas option opt-level");
  check_limit(rewritten(replaced(plain, "size 64", "size 32")), slicing::not_at_all,
              ".address_size 32");
}

TEST_CASE("what cannot move to another module is named, and the kernel is one launch") {
  const std::string no_argument = ".param .b32 r; call (r), f, ();";
  check_each(
      slicing::not_at_all,
      {{"the instruction cvta.to.const", "cvta.to.const.u64 %d0, %in;" + store_wide},
       {"a computed pointer into constant memory", "cvta.const.u64 %d0, %in;" + store_wide},
       {"the instruction isspacep.const", "isspacep.const %p0, %in; @%p0 exit;"},
       {"the instruction setmaxnreg", "setmaxnreg.inc.sync.aligned.u32 64;"},
       {"variable that a function declares", ".global .u32 g;"},
       {"an index on the name g", "ld.global.u32 %x, g[1];", ".global .u32 g[2];"},
       {"the variable c of a file with no PTX", "ld.const.u32 %x, [c];", ".extern .const .u32 c;"},
       {"a call of f, which has no PTX", call_of("f"), declaration_of("f")},
       {"a call of a kernel", "call k;", ".entry k() { ret; }"},
       {"a pointer to f, which is no virtual function", "mov.u64 %d0, f;" + store_wide,
        function_text("f", "")},
       {"a call through a pointer to no known function", call_of("%in")},
       {"a call through a pointer with arguments in registers", "call %in, (%x);"},
       {"arguments are not its callee's", no_argument, function_text("f", "bar.sync 0;")},
       {"a call that passes a register for a .param", ".param .b32 r; call (r), f, (%x);",
        function_text("f", "bar.sync 0;")},
       {"a call through a pointer with an argument over 4 KiB",
        ".param .b8 a[5000]; call %in, (a);",
        ".func f(.param .b8 a[5000]) { ret; } .global .u64 _ZTV = f;"},
       {"%ctaid.x" + in_recursion, call_of("f"), recursive("mov.u32 %x, %ctaid.x;")},
       {"a possible wait, atom.exch.b32," + in_recursion, call_of("f"),
        recursive("atom.exch.b32 %x, [%x], 1;")}});
}

TEST_CASE("a kernel beyond one of the rewriter's limits is one launch") {
  const auto nested = [](int depth) {
    std::string body = churn;
    for (int i = 0; i < depth; ++i) body = repeated(body.insert(0, churn), "2");
    return body;
  };
  // The strips of a loop are one more level.
  CHECK(rewritten(kernel_text(nested(63))).slicing == slicing::in_loops);
  check_each(slicing::not_at_all,
             {{"loops nested over 64 deep", nested(65)},
              {"over 1000 global variables", numbered(1001, "mov.u64 %d0, g#;" + store_wide),
               numbered(1001, ".global .u32 g#;")},
              {"a stack of over 512 KiB", call_of("f"),
               function_text("f", ".local .b8 a[600000]; st.local.u32 [a], %x; bar.sync 0;")}});
  check_limit(rewritten(ptx_header + ".entry main(.param .b8 all[32764]) { ret; }"),
              slicing::not_at_all, "parameters that leave no room for one more");
}

TEST_CASE("a kernel with clusters is refused") {
  for (const char* const directive : {".explicitcluster", ".reqnctapercluster 2, 1, 1"}) {
    check_misuse("thread block clusters", [&] { rewritten(kernel_text("", "", directive)); });
  }
}

TEST_CASE("a kernel that launches others is refused, but not one beside it") {
  for (const char* const launch :
       {"cudaLaunchDeviceV2", "__cudaCDP2LaunchDeviceV2", "cudaGraphLaunch"}) {
    const std::string launcher = declaration_of(launch) + function_text("f", call_of(launch));
    check_misuse("launches other kernels from the device",
                 [&] { rewritten(kernel_text(call_of("f"), launcher)); });
    CHECK(rewritten(kernel_text(repeated(), launcher)).slicing == slicing::in_loops);
  }
}

}  // namespace
}  // namespace test::obstacles_tests
