// The passes that change a kernel's loops and blocks.

#include <ptx/assembler.hpp>
#include <ptx/job_comparison.hpp>
#include <ptx/loop_form.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace test::passes_tests {
namespace {

using namespace std::chrono_literals;

std::size_t polls_in(const std::string& body, ptx::suspension suspends = {}) {
  return occurrences(rewritten(kernel_text(body), {}, {suspends}).text, "\n$poll");
}

/// A thread for each pair of a start and a bound, in four words of the input, with which the loop
/// soon ends. Returns their trips.
words add_edge_cases(const loop_form& form, kernel_case& kernel) {
  words trips;
  kernel.input.clear();
  for (const std::uint64_t bound : form.edges()) {
    for (const std::int64_t steps : {-1, 0, 1, 8, 9, 20}) {
      for (const std::uint64_t start : {form.before(bound, steps), form.before(bound + 1, steps)}) {
        const auto count = form.trips(start, bound);
        if (!count) continue;
        trips.push_back(*count);
        for (const std::uint64_t word : {start, start >> 32U, bound, bound >> 32U}) {
          kernel.input.push_back(static_cast<unsigned>(word));
        }
      }
    }
  }
  kernel.config.block.x = static_cast<unsigned>(trips.size());
  kernel.output_words = trips.size();
  return trips;
}

TEST_CASE("a counted loop in strips makes the same trips, with bounds at its type's limits") {
  assembler outputs(8);
  for (const loop_form& form : all_loop_forms()) {
    CAPTURE(form.type, form.relation, form.step);
    kernel_case kernel = main_kernel(1, 1, 0);
    const words trips = add_edge_cases(form, kernel);
    const std::string first = "mov.u32 %x, 0; mad.wide.u32 %in, %t, 16, %in; ld.global.v2.u64 " +
                              std::string("{%d0, %d1}, [%in]; cvt.") + form.type +
                              ".u64 %i, %d0; cvt." + form.type + ".u64 %bound, %d1;";
    // An atomic operation counts as so costly that a strip has at most 16 iterations.
    const std::string body = "red.global.add.u32 [%mine], 1;";
    job_comparison jobs(kernel_text(form.text(first, "%bound", body)), kernel, test_gpu(),
                        &outputs);
    REQUIRE(jobs.expected() == trips);
    CHECK(jobs.check_job(quiet(1s)) == 1);
    CHECK(jobs.check_job(stressed()) > 1);
    // The strips have a bound of their own, and no counter.
    CHECK(occurrences(jobs.last_loaded, "selp.b" + form.type.substr(1) + " %r") +
              occurrences(jobs.last_loaded, "min.u" + form.type.substr(1) + " %r") !=
          0);
  }
  outputs.check();
}

TEST_CASE("a counted loop in strips goes on after its index has wrapped") {
  for (const loop_form& form : all_loop_forms()) {
    for (const auto& [start, bound] : form.wrapping_cases()) {
      const std::string first =
          "mov.u32 %x, 0;" + form.setting("%i", start) + form.setting("%bound", bound);
      CAPTURE(first, form.relation, form.step);
      const std::string body = "add.u32 %x, %x, 1; setp.eq.u32 %p1, %x, %n; @%p1 bra $out;";
      job_comparison jobs(kernel_text(form.text(first, "%bound", body) + "$out:"),
                          main_kernel(1, 1, 40));
      REQUIRE(jobs.expected() == words{40});
      jobs.check_job(quiet(1s));
      jobs.check_job(stressed());
    }
  }
}

TEST_CASE("a loop that fuses between iterations has no shorter strip where its index wraps") {
  const auto clamps_bound = [](const std::string& product) {
    const std::string body = "add.f32 %f0, %f0, %f1;" + product + " %f1, %f0, %f0;";
    const std::string first = "mov.u32 %i, %id; mov.b32 %f0, %x; mov.b32 %f1, %n;";
    const std::string loop = loop_form{"u32", "ge", -3}.text(first, "%n", body);
    return occurrences(rewritten(kernel_text(loop + "mov.b32 %x, %f0;")).text, "max.u32 %r") != 0;
  };
  CHECK(clamps_bound("mul.rn.f32"));
  CHECK(!clamps_bound("mul.f32"));
}

TEST_CASE("a loop that includes its bound makes one trip if it starts there") {
  for (const loop_form& form : {loop_form{"s32", "le", 1}, loop_form{"s32", "ge", -1}}) {
    CAPTURE(form.relation);
    job_comparison jobs(kernel_text(form.text("mov.s32 %i, 5;", "%n", "add.u32 %x, %x, 1;")),
                        main_kernel(1, 1, 5));
    REQUIRE(jobs.expected() == words{2});
    jobs.check_job(quiet(1s));
  }
}

TEST_CASE("each loop that may be long gets one poll") {
  const std::string wait = "w: atom.exch.b32 %x, [%in], 1; setp.ne.u32 %p0, %x, 0; @%p0 bra w;";
  CHECK(polls_in(repeated(churn, "100")) == 0);
  CHECK(polls_in(repeated() + repeated()) == 2);
  CHECK(polls_in(repeated(repeated(churn, "100"), "1000")) == 1);
  CHECK(polls_in(repeated(repeated())) == 2);
  CHECK(polls_in("endless: bra endless;") == 1);
  CHECK(polls_in("@%p0 bra b; a:" + churn + "b:" + churn + "@%p1 bra a;") == 1);
  CHECK(polls_in(repeated(repeated()), ptx::suspension::outer_loops) == 1);
  CHECK(polls_in(repeated(churn + wait), ptx::suspension::outer_loops) == 2);
  CHECK(polls_in(repeated(), ptx::suspension::never) == 0);
}

TEST_CASE("a guard moves above a product that is fused across its barrier or shuffle") {
  const auto check_guard = [](const std::string& meeting, const std::string& guard) {
    CAPTURE(meeting);
    const auto text_with = [&](const std::string& product) {
      return kernel_text(repeated() + "cvt.rn.f32.u32 %f0, %x;" + product + " %f1, %f0, %f0;" +
                         meeting + "add.f32 %f2, %f1, %f0; mov.b32 %x, %f2;");
    };
    const std::string rounded = rewritten(text_with("mul.rn.f32")).text;
    CHECK(rounded.find("mul.rn.f32") < rounded.find(guard));

    job_comparison jobs(text_with("mul.f32"), main_kernel(1, 32, 20));
    CHECK(jobs.check_job(stressed()) > 1);
    const std::string& text = jobs.last_loaded;
    const std::size_t product = text.find("mul.f32");
    CHECK(text.find(guard) < product);
    const std::string between = text.substr(product, text.find("add.f32") - product);
    CHECK(occurrences(between, "$") == 0);
    CHECK(occurrences(between, ".sync") == 1);
  };
  check_guard("bar.sync 0;", "bra $barrier_guard");
  check_guard("shfl.sync.bfly.b32 %r0, %x, 1, 31, -1;", "bra $warp_guard");
}

TEST_CASE("a product that a call kept from a sum stays rounded when the call is inlined") {
  const std::string body =
      "mul.f32 %f1, %f0, %f0;" + call_of("f") + "add.f32 %f2, %f1, %f0; st.global.f32 [%in], %f2;";
  const std::string text = rewritten(kernel_text(body, function_text("f", "bar.sync 0;"))).text;
  CHECK(occurrences(text, "call") == 0);
  CHECK(occurrences(text, "mul.rn.f32") == 1);
}

TEST_CASE("ptxas's options set the level of optimisation, and whether sums are fused") {
  const std::string text =
      kernel_text("mul.f32 %f1, %f0, %f0; add.f32 %f2, %f1, %f0; mov.b32 %x, %f2;");
  const auto fuses = [](const ptx::rewritten_kernel& made) {
    return occurrences(made.text, "add.f32") == 1;
  };
  CHECK(rewritten(text).optimisation == 3);
  CHECK(rewritten(text, "-O1").optimisation == 1);
  CHECK(rewritten(text, "--opt-level=2 -maxrregcount 32 -v").optimisation == 2);
  CHECK(fuses(rewritten(text, "--fmad true --generate-line-info")));
  CHECK(fuses(rewritten(text, "--fmad false --fmad true")));
  CHECK(fuses(rewritten(text, "-Ofc max -Ofc 0")));
  for (const char* const options : {"--fmad false", "-fmad=false", "-O0", "-g", "-g --fmad true",
                                    "--fmad true --fmad false", "-Ofc max --fmad true"}) {
    CAPTURE(options);
    CHECK(occurrences(rewritten(text, options).text, "add.rn.f32") == 1);
  }
  const ptx::rewritten_kernel debug = rewritten(replaced(text, "sm_75", "sm_75, debug"));
  CHECK(debug.optimisation == 0);
  CHECK(!fuses(debug));
  CHECK(occurrences(debug.text, "add.rn.f32") == 1);
}

TEST_CASE("what follows from parameters and indices is computed again, and not saved") {
  const auto record_bytes = [](const std::string& source) {
    return rewritten(kernel_text(source + repeated() + "add.u32 %x, %x, %r0;")).warp_record_bytes;
  };
  const std::uint64_t plain = record_bytes("");
  CHECK(record_bytes("mad.lo.u32 %r0, %n, %id, 5;") == plain);
  CHECK(record_bytes("ld.global.u32 %r0, [%in];") > plain);
  CHECK(record_bytes("mov.u32 %r0, %clock;") > plain);
}

TEST_CASE("the cap on registers replaces the kernel's own, and its other directives stay") {
  const std::string text = kernel_text(repeated(), "", ".maxntid 64, 1, 1 .minnctapersm 4");
  const std::string made = rewritten(text, {}, {ptx::suspension::every_loop, true, 40}).text;
  CHECK(occurrences(made, ".maxntid 64, 1, 1\n.maxnreg 40\n") == 1);
  CHECK(occurrences(made, ".minnctapersm") == 0);
}

}  // namespace
}  // namespace test::passes_tests
