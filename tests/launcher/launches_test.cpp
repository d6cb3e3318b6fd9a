// Each way to launch a kernel, and those that are left alone.

#include <launcher/launcher_shell.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdint>
#include <string>

namespace {

using Catch::Matchers::ContainsSubstring;

/// Each launch of the kernel has been cut into several, and none of those is over the budget.
void check_sliced(const test::launcher_shell& sh, const std::string& command,
                  const std::string& kernel, std::uint64_t launches, int status = 0) {
  const std::string printed = sh.compare("--summary", command, status);
  INFO(printed);
  const test::summary_line line = test::summary_of(kernel, printed);
  CHECK(line.launches == launches);
  CHECK(line.sliced == launches);
  CHECK(line.slices >= 2 * launches);
  if (sh.is_stand_in) CHECK(sh.longest_launch() <= 16);
}

}  // namespace

TEST_CASE("long launches are sliced and keep their order, and nothing is printed") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.runtime("in_order"), "kernels::mix(", 2);
  CHECK(sh.compare("--only mix", sh.runtime("in_order")).empty());
  if (!sh.is_stand_in) return;
  REQUIRE(sh.plain(sh.runtime("in_order")).status == 0);
  CHECK(sh.longest_launch() > 32);
}

TEST_CASE("launches of several threads and streams are sliced") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.runtime("on_threads"), "kernels::mix(", 3);
}

TEST_CASE("a launch on the per-thread stream is sliced on that stream", "[stand-in]") {
  const test::launcher_shell sh;
  check_sliced(sh, "env STAND_IN_PER_THREAD=1 " + sh.runtime("in_order"), "kernels::mix(", 2);
  CHECK(sh.run("cut -d' ' -f1 launches | sort -u").out == "0x2\n");
}

TEST_CASE("a program with the shared runtime and per-thread streams is sliced", "[gpu]") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.program("with_shared_runtime", "in_order"), "kernels::mix(", 2);
  check_sliced(sh, sh.program("with_shared_runtime", "on_threads"), "kernels::mix(", 3);
}

TEST_CASE("a cooperative launch is sliced", "[gpu]") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.runtime("cooperative"), "kernels::exchange(", 1);
}

TEST_CASE("a captured launch becomes a job in the graph") {
  const test::launcher_shell sh;
  const std::string options = GENERATE("--summary", "--summary --duty 0.5");
  const test::summary_line line =
      test::summary_of("kernels::mix(", sh.compare(options, sh.runtime("captured")));
  CHECK(line.sliced == 1);
  CHECK_THAT(line.rest, ContainsSubstring("1 in graphs"));
  if (sh.is_stand_in) CHECK(sh.longest_launch() <= 16);
}

TEST_CASE("a graph that cannot be cloned because of a job gets an explanation") {
  const test::launcher_shell sh;
  CHECK_THAT(sh.launched("", sh.runtime("cloned")).err,
             ContainsSubstring("cloning a graph has failed") && ContainsSubstring("--only"));
}

TEST_CASE("under a watchdog a launch blocks and is sliced", "[stand-in]") {
  const test::launcher_shell sh;
  const std::string watched = "env STAND_IN_WATCHDOG=1 ";
  check_sliced(sh, watched + sh.runtime("cooperative"), "kernels::exchange(", 1);
  CHECK_THAT(sh.read("launches"), !ContainsSubstring("steer"));
}

TEST_CASE("launches are sliced again after the device is reset") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.runtime("reset"), "kernels::mix(", 4);
}

TEST_CASE("a program may fork and start others, and has one summary") {
  const test::launcher_shell sh;
  const std::string printed = sh.compare("--summary --interrupt", sh.runtime("forked"), 7);
  CHECK(printed.find("the kernels of") == printed.rfind("the kernels of"));
  check_sliced(sh, "sh -c \"" + sh.runtime("in_order") + " | cat\"", "kernels::mix(", 2);
}

TEST_CASE("a module that takes the place of another runs its own code") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.program("with_driver", "reloaded"), "churn", 3);
}

TEST_CASE("a library's kernel is sliced in each context, and after one is destroyed") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.program("with_driver", "in_contexts"), "churn", 4);
}

TEST_CASE("machine code from NVRTC and nvJitLink is sliced, and rounds as it did") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.program("with_driver", "from_nvrtc"), "churn", 3);
  check_sliced(sh, sh.program("with_driver", "from_nvjitlink"), "churn", 2);
}

TEST_CASE("code from the driver's linker, or with its options, is sliced and rounds as it did",
          "[gpu]") {
  const test::launcher_shell sh;
  check_sliced(sh, sh.program("with_driver", GENERATE("from_driver_link", "unoptimised")), "churn",
               1);
}

TEST_CASE("a kernel with no PTX runs whole, with one line for its overruns") {
  const test::launcher_shell sh;
  if (sh.is_stand_in) REQUIRE(sh.plain(sh.program("with_driver", "unoptimised")).status == 0);
  const std::string printed =
      sh.compare("", sh.runtime(GENERATE("without_ptx", "late_without_ptx")));
  CHECK_THAT(printed,
             ContainsSubstring("churn ran as one launch for longer than the budget of 16 ms, "
                               "because it has no PTX (a build with -gencode arch=compute_"));
  CHECK(printed.find('\n') == printed.size() - 1);
}

TEST_CASE("a launch with an unknown attribute runs whole") {
  const test::launcher_shell sh;
  CHECK_THAT(sh.compare("", sh.runtime("with_attribute")),
             ContainsSubstring("because its launch has the attribute 8 of CUlaunchAttributeID"));
}

TEST_CASE("a wrong launch gets the driver's own error") {
  const test::launcher_shell sh;
  CHECK(sh.compare("--only mix", sh.runtime("wrong_launch")).empty());
}

TEST_CASE("a fault reaches the program when it waits", "[gpu]") {
  const test::launcher_shell sh;
  CHECK(sh.compare(GENERATE("", "--duty 0.5", "--limit 10s"), sh.runtime("fault"), 1).empty());
}

TEST_CASE("a kernel that waits for a later launch gets it") {
  const test::launcher_shell sh;
  // Without the launcher the stand-in, which runs one launch at a time, would never end.
  if (!sh.is_stand_in) static_cast<void>(sh.compare("", sh.runtime("producer_last")));
  const auto [status, out, printed] = sh.launched("--summary", sh.runtime("producer_last"));
  CHECK(status == 0);
  CHECK(test::summary_of("kernels::await_word(", printed).sliced == 1);
  CHECK_THAT(test::summary_of("kernels::mix(", printed).rest,
             ContainsSubstring("may be waiting for it"));
}

TEST_CASE("a launch passes if its code makes it short, or if it was short with the same numbers") {
  const test::launcher_shell sh;
  const std::string printed = sh.compare("--summary", sh.runtime("repeated"));
  INFO(printed);
  const test::summary_line mix = test::summary_of("kernels::mix(", printed);
  const test::summary_line add = test::summary_of("kernels::add(", printed);
  CHECK(add.launches == 20);
  CHECK(add.sliced == 0);
  CHECK(mix.launches == 21);
  CHECK(mix.sliced <= 2);
  CHECK(mix.slices > mix.sliced);
  // Without --summary, most of them take the quick way.
  static_cast<void>(sh.compare("", sh.runtime("repeated")));
  if (sh.is_stand_in) CHECK(sh.longest_launch() <= 16);
}

TEST_CASE("a launch that its data has made long overruns once, and is sliced from then on") {
  const test::launcher_shell sh;
  const std::string printed = sh.compare("--summary", sh.runtime("by_data"));
  CHECK(test::summary_of("kernels::mix_as_told(", printed).sliced == 2);
  const bool follows_new = GENERATE(false, true);
  CHECK_THAT(follows_new ? sh.compare("--only as_told", sh.runtime("by_data_after_new"))
                         : sh.compare("", sh.runtime("by_data")),
             ContainsSubstring("because it had been short"));
  if (sh.is_stand_in) CHECK(sh.run("awk '$2 > 16' launches | wc -l").out == "1\n");
}

TEST_CASE("a number that decides no branch does not make a launch a new one") {
  const test::launcher_shell sh;
  const test::summary_line line =
      test::summary_of("kernels::mix_with(", sh.compare("--summary", sh.runtime("seeded")));
  CHECK(line.launches == 20);
  CHECK(line.sliced <= 2);
  CHECK(line.slices > line.sliced);
}

TEST_CASE("a kernel that waits also gets a launch that needs a second sliced form") {
  const test::launcher_shell sh;
  const test::command_result result = sh.launched("--summary", sh.runtime("known_producer_last"));
  CHECK(result.status == 0);
  CHECK_THAT(test::summary_of("kernels::mix_rounds(", result.err).rest,
             ContainsSubstring("may be waiting for it"));
}

TEST_CASE("a kernel that is left alone and waits gets a later launch, behind many like it",
          "[gpu]") {
  const test::launcher_shell sh;
  CHECK_THAT(sh.compare("--only 'mix[(]'", sh.runtime("producer_after_many")),
             ContainsSubstring("may be waiting for it"));
}

TEST_CASE("no launch of another thread comes between the slices of one that blocks") {
  const test::launcher_shell sh;
  const std::string scenario = GENERATE("in_one_stream", "graph_in_one_stream");
  const std::string watched = sh.is_stand_in ? "env STAND_IN_WATCHDOG=1 " : "";
  static_cast<void>(sh.compare(GENERATE("", "--duty 0.5"), watched + sh.runtime(scenario)));
}

TEST_CASE("a program may trap floating-point errors, and wait for a signal", "[stand-in]") {
  const test::launcher_shell sh;
  CHECK(
      sh.compare("--interrupt --limit 1min --progress", sh.runtime("particular")).find("chunked") ==
      std::string::npos);
}

TEST_CASE("a program that edits a graph is refused the node of a job, and told why", "[gpu]") {
  const test::launcher_shell sh;
  const test::command_result result = sh.launched("", sh.program("with_driver", "edited_graph"));
  CHECK(result.out == "error 801\n");
  CHECK_THAT(result.err, ContainsSubstring("using a graph's node has failed"));
  static_cast<void>(sh.compare("--only nothing", sh.program("with_driver", "edited_graph")));
}

TEST_CASE("a program that updates a graph, or else instantiates it anew, gets the new arguments",
          "[gpu]") {
  const test::launcher_shell sh;
  CHECK(
      test::summary_of("churn", sh.compare("--summary", sh.program("with_driver", "updated_graph")))
          .sliced == 2);
}
