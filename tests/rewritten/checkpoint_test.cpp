// Which job a rewritten kernel's checkpoint belongs to, and what it saves undeclared.

#include <ptx/restarts.hpp>
#include <rewritten/interpreted_program.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace test::checkpoint_tests {
namespace {

const kernel_case three_blocks = main_kernel(3, 5, 60);

/// Leaves the file of one kernel, and returns whether another goes on from it to the right end.
bool goes_on(const std::string& first, const std::string& second,
             const kernel_case& later = three_blocks) {
  const scratch_folder folder;
  job_comparison writer(first, three_blocks);
  writer.module.run_job(three_blocks, saving_to(folder.path("c"), 2));
  job_comparison reader(second, later);
  return reader.job_matches(saving_to(folder.path("c"))) && reader.module.report().restored;
}

TEST_CASE("a kernel's code and its number arguments are part of its identity") {
  const std::string ptx = kernel_text(repeated());
  CHECK(goes_on(ptx, ptx));
  check_error(chunked::failure::checkpoint, "hash of the kernel's PTX",
              [&] { goes_on(ptx, replaced(ptx, "1664525", "1664527")); });
  check_error(chunked::failure::checkpoint, "hash of the kernel's PTX",
              [&] { goes_on(ptx, replaced(ptx, "add.u32 %x", "sub.u32 %x")); });
  check_error(chunked::failure::checkpoint, R"(value of argument 3 is "60" in the file and "61")",
              [&] { goes_on(ptx, ptx, main_kernel(3, 5, 61)); });
}

TEST_CASE("a callee's code is part of the identity, and what a rebuild renames is not") {
  const std::string ptx = kernel_text(repeated(call_of("step_1")), function_text("step_1", churn));
  check_error(chunked::failure::checkpoint, "hash of the kernel's PTX",
              [&] { goes_on(ptx, replaced(ptx, "1664525", "1664527")); });
  const std::string rebuilt = replaced(replaced(ptx, "step_1", "step_2"), "$again", "$L__BB7_1");
  CHECK(
      goes_on(ptx, replaced(rebuilt, "$end:", "// a remark\n$end:") + function_text("other", "")));
}

/// Its sum passes through a variable in each iteration.
std::string tallying_kernel() {
  return kernel_text(
      "mov.u64 %d0, tally; mad.wide.u32 %d0, %id, 4, %d0;" +
          repeated(churn + "atom.global.add.u32 %r0, [%d0], %x; xor.b32 %x, %x, %r0;"),
      ".global .u32 tally[15];");
}

TEST_CASE("a variable that the kernel writes is saved without being declared") {
  const scratch_folder folder;
  interpreted_program plain(tallying_kernel(), "main");
  interpreted_program first(tallying_kernel(), "main");
  interpreted_program second(tallying_kernel(), "main");
  plain.launch(3, 5, plain.upload(words(15)), nullptr, 60);
  const auto run = [&](interpreted_program& own, std::uint64_t slices) {
    unsigned* const out = own.upload(words(15));
    observer seen;
    chunked::options options = saving_to(folder.path("c"), slices);
    options.on_warning = seen.options(options.budget).on_warning;
    options.checkpoint.ignore(out, 15);
    const chunked::report report =
        own.run_job(3, 5, options, out, static_cast<const unsigned*>(nullptr), 60);
    CHECK(seen.said(chunked::warning_cause::checkpoint_buffers).empty());
    return report;
  };
  run(first, 4);
  CHECK(run(second, UINT64_MAX).restored);
  CHECK(words(second.variable("tally"), second.variable("tally") + 15) ==
        words(plain.variable("tally"), plain.variable("tally") + 15));
}

TEST_CASE(
    "a variable that is declared with ignore() is not saved, and its file then needs that too") {
  const scratch_folder folder;
  job_comparison jobs(tallying_kernel(), three_blocks);
  chunked::options options = saving_to(folder.path("c"), 2);
  options.checkpoint.ignore(jobs.module.variable("tally"), 15);
  jobs.module.run_job(three_blocks, options);
  CHECK(snapshot_at(folder.path("c"))
            .work.rewritten.value_or(chunked::detail::rewritten_work{})
            .variables.empty());
  check_error(chunked::failure::checkpoint, "lacks the variable tally",
              [&] { jobs.module.run_job(three_blocks, saving_to(folder.path("c"))); });
}

TEST_CASE("two running jobs cannot both save one variable") {
  const scratch_folder folder;
  job_comparison jobs(tallying_kernel(), three_blocks);
  chunked::options outer = saving_to(folder.path("outer"));
  outer.on_progress = [&](const chunked::progress& /*now*/) {
    jobs.module.run_job(three_blocks, saving_to(folder.path("inner")));
  };
  check_misuse("another running job saves too", [&] { jobs.module.run_job(three_blocks, outer); });
  CHECK_NOTHROW(jobs.module.run_job(three_blocks, saving_to(folder.path("inner"))));
}

TEST_CASE("a store through an argument that is not declared is refused") {
  const scratch_folder folder;
  interpreted_program program(kernel_text(repeated()), "main");
  unsigned* const out = program.upload(words(15));
  check_misuse("a store through its argument 1",
               [&] { program.run_job(3, 5, saving_to(folder.path("c")), out, out, 60); });
  // As a CUdeviceptr, it is a number.
  const auto number = reinterpret_cast<std::uintptr_t>(out);
  check_misuse("a store through its argument 1",
               [&] { program.run_job(3, 5, saving_to(folder.path("c")), number, number, 60); });
}

struct block_of_settings {
  unsigned* out;
  std::array<const unsigned*, 2> sources;
  const unsigned* idle;
  std::array<unsigned, 4> factors;
};

/// Runs a kernel `main(settings)` in two programs, with a change between them, to a checked end.
template <class Change>
void restart_with(const std::string& body, const Change& change) {
  const std::string ptx = ptx_header +
                          ".visible .entry main(.param .align 8 .b8 settings[48]) {"
                          ".reg .b32 %x, %n, %r<2>; .reg .b64 %d<5>, %out, %base; .reg .pred %p; "
                          ".local .align 8 .b8 copy[8];"
                          ".shared .align 8 .b8 tile[8]; mov.u32 %x, %tid.x; ld.param.u32 %n, "
                          "[settings+44]; mov.u64 %base, settings; ld.param.u64 %out, [settings];" +
                          body + "red.global.add.u32 [%out], %x; ret; }";
  const scratch_folder folder;
  interpreted_program first(ptx, "main");
  interpreted_program second(ptx, "main");
  for (interpreted_program* const own : {&first, &second}) {
    const unsigned* const source = own->upload(words(100, 3));
    block_of_settings settings{
        own->upload(words(1)), {source, nullptr}, own->upload(words(1)), {2, 3, 5, 42}};
    change(settings, own == &second);
    chunked::options options = saving_to(folder.path("c"), own == &first ? 2 : UINT64_MAX);
    options.checkpoint.keep(settings.out, 1);
    if (!own->run_job(1, 2, options, settings).restored) continue;
    const unsigned found = std::exchange(*settings.out, 0);
    own->launch(1, 2, settings);
    CHECK(found == *settings.out);
    return;
  }
  FAIL_CHECK("the job was not restored");
}

void as_it_is(block_of_settings& /*settings*/, bool /*is_later*/) {}

TEST_CASE("numbers in an argument count however they are read, and an idle pointer does not") {
  const std::string use = churn + "add.u32 %x, %x, %r0;";
  const std::string idle = "ld.param.u64 %d2, [settings+24]; st.shared.u64 [tile], %d2;";
  for (const std::string& body :
       {repeated(
            "and.b32 %r1, %i, 3; mad.wide.u32 %d0, %r1, 4, %base; ld.param.u32 %r0, [%d0+32];" +
            use),
        repeated("rem.s32 %r1, %i, 2; mad.wide.s32 %d0, %r1, 8, %base; ld.param.u64 %d1, [%d0+32]; "
                 "cvt.u32.u64 %r0, %d1;" +
                 use),
        "ld.param.u64 %d0, [settings+40]; st.local.u64 [copy], %d0;" +
            repeated("ld.local.u32 %r0, [copy];" + use)}) {
    CAPTURE(body);
    const std::string own = idle + body;
    restart_with(own, as_it_is);
    check_error(chunked::failure::checkpoint, "of argument 1", [&] {
      restart_with(own, [](block_of_settings& settings, bool is_later) {
        settings.factors[2] += is_later ? 1 : 0;
      });
    });
  }
}

TEST_CASE("a null in an argument's array of pointers stays null, and has to be null again") {
  const std::string body =
      "and.b32 %r1, %x, 1; mad.wide.u32 %d0, %r1, 8, %base; ld.param.u64 %d1, [%d0+8];" +
      repeated(churn +
               "setp.ne.u64 %p, %d1, 0; mov.u32 %r0, 1; @%p ld.u32 %r0, [%d1]; @%p add.u64 %d1, "
               "%d1, 4; add.u32 %x, %x, %r0;");
  restart_with(body, as_it_is);
  check_error(chunked::failure::checkpoint, "of argument 1", [&] {
    restart_with(body, [](block_of_settings& settings, bool is_later) {
      settings.sources[1] = is_later ? settings.sources[0] : nullptr;
    });
  });
}

TEST_CASE("an index that wraps in a byte or two may reach all of an array") {
  const std::string read =
      "mad.wide.u32 %d0, %r1, 4, %base; ld.param.u32 %r0, [%d0+32]; add.u32 %x, %x, %r0;" + churn;
  // Each counts from 3 on, and then wraps to 2.
  const std::string in_byte =
      "st.local.u8 [copy], 3;" +
      repeated("ld.local.u8 %r1, [copy];" + read +
               "add.u32 %r0, %r1, 255; setp.eq.u32 %p, %r1, 3; @%p st.local.u8 [copy], %r0;");
  const std::string in_half = "{ .reg .b16 %h; mov.b16 %h, 3;" +
                              repeated("cvt.u32.u16 %r1, %h;" + read +
                                       "setp.eq.u32 %p, %r1, 3; @%p add.u16 %h, %h, 65535;") +
                              "}";
  for (const std::string& body : {in_byte, in_half}) {
    CAPTURE(body);
    check_error(chunked::failure::checkpoint, "of argument 1", [&] {
      restart_with(body, [](block_of_settings& settings, bool is_later) {
        settings.factors[2] += is_later ? 1 : 0;
      });
    });
  }
}

TEST_CASE("a pointer that ended a declared buffer has to end it again") {
  const std::string body = "ld.param.u64 %d0, [settings+8];" +
                           repeated(churn + "ld.u8 %r0, [%d0+-1]; add.u32 %x, %x, %r0;");
  check_error(chunked::failure::checkpoint, "offset in kept buffer 1", [&] {
    restart_with(body, [](block_of_settings& settings, bool is_later) {
      settings.sources[0] = settings.out + (is_later ? 0 : 1);
    });
  });
}

TEST_CASE("a pointer that is only tested may move, but not become null") {
  const std::string body = "ld.param.u64 %d0, [settings+24]; setp.eq.u64 %p, %d0, 0;" +
                           repeated(churn + "@%p not.b32 %x, %x;");
  restart_with(body, as_it_is);
  check_error(chunked::failure::checkpoint, "pointer at byte 24", [&] {
    restart_with(body, [](block_of_settings& settings, bool is_later) {
      settings.idle = is_later ? nullptr : settings.idle;
    });
  });
}

TEST_CASE("pointers whose order matters lie in one buffer, and keep their distance") {
  const std::string body =
      "ld.param.u64 %d0, [settings+8]; ld.param.u64 %d1, [settings+16]; $a: ld.u32 %r0, [%d0]; "
      "ld.u32 %r1, [%d1+-4];" +
      churn +
      "mad.lo.u32 %x, %r0, %r1, %x; add.u64 %d0, %d0, 4; sub.u64 %d1, %d1, 4; setp.lt.u64 %p, %d0, "
      "%d1; @%p bra $a;";
  const auto ending_at = [](std::ptrdiff_t first, std::ptrdiff_t later) {
    return [=](block_of_settings& settings, bool is_later) {
      settings.sources[1] = settings.sources[0] + (is_later ? later : first);
    };
  };
  for (const std::string& own : {body, replaced(body, "setp.lt", "setp.ne")}) {
    restart_with(own, ending_at(100, 100));
    check_error(chunked::failure::checkpoint, "distance from the pointer",
                [&] { restart_with(own, ending_at(100, 90)); });
  }
  check_misuse("the distance or the order of addresses", [&] {
    restart_with(body, [](block_of_settings& settings, bool /*is_later*/) {
      settings.sources[1] = settings.idle;
    });
  });
}

TEST_CASE("a thread is saved in an endless loop that does nothing") {
  const scratch_folder folder;
  interpreted_cuda cuda(test_gpu());
  interpreted_module module(
      cuda, kernel_text("bra $b; $a: add.u32 %r0, %r0, 1; $b: add.u32 %r0, %r0, 2; bra $a;"));
  for (const bool is_second : {false, true}) {
    module.run_job(main_kernel(1, 1, 1), saving_to(folder.path("c"), 2));
    CHECK(module.report().restored == is_second);
  }
}

TEST_CASE("each construct that a checkpoint cannot restore is named") {
  const scratch_folder folder;
  const auto check_refused = [&](const std::string& cause, const std::string& body,
                                 const std::string& declarations = {}) {
    interpreted_cuda cuda(test_gpu());
    interpreted_module module(cuda, kernel_text(body, declarations));
    check_misuse(cause, [&] { module.run_job(three_blocks, saving_to(folder.path("c"))); });
    CHECK(cuda.launches().empty());
  };
  const std::string stack = ".local .align 8 .b8 stack[16];";
  check_refused("uses the device's heap",
                "{ .param .b64 a; .param .b64 r; st.param.b64 [a], 8; call (r), malloc, (a); }",
                ".extern .func (.param .b64 r) malloc(.param .b64 a);");
  check_refused("bits of an address (mov.b64)", "mov.b64 {%x, %r0}, %mine;");
  check_refused("bits of an address (cvt.u64.u32)",
                "cvt.u32.u64 %r0, %mine; cvt.u64.u32 %d0, %r0; ld.u32 %x, [%d0];");
  check_refused("bits of an address (and.b64)", "and.b64 %d0, %mine, 4095; cvt.u32.u64 %x, %d0;");
  check_refused("bits of an address (add.s64)", "add.s64 %d0, %mine, %in; ld.u32 %x, [%d0];");
  check_refused("makes from numbers", "mov.u64 %d0, 0x7f0000000000; st.global.u32 [%d0], %x;");
  check_refused("reads an address in pieces",
                stack + "st.local.u64 [stack], %mine; ld.local.u32 %x, [stack+4];");
  check_refused("a pointer and a number",
                stack + "st.local.u64 [stack], %mine; st.local.u64 [stack], 5;" + repeated());
  check_refused("a part of an address",
                "ld.global.u32 %r0, [%in]; mad.wide.u32 %d2, %r0, 4, %out; not.b64 %d0, %d2;" +
                    repeated() + "add.s64 %d1, %d0, %mine; cvt.u32.u64 %x, %d1;");
  check_refused("a pointer in a variable that it also writes",
                "ld.global.u64 %d0, [next]; ld.u32 %x, [%d0]; st.global.u64 [next], 0;",
                ".global .u64 next;");
  check_refused("runs as one launch, because it has the unknown special register",
                "mov.u32 %x, %total_smem_size;");
}

}  // namespace
}  // namespace test::checkpoint_tests
