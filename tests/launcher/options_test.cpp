// What each option of the command does.

#include <launcher/launcher_shell.hpp>
#include <support/child_process.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <chrono>
#include <csignal>
#include <string>

namespace {

using Catch::Matchers::ContainsSubstring;

/// Sends SIGINT once the program says that its kernel is running, and returns its status.
int interrupt(const test::launcher_shell& sh, const std::string& options,
              const std::string& command) {
  test::child_process program(sh, sh.under(options, command));
  REQUIRE(program.await([&] { return sh.read("out").find("running") != std::string::npos; }));
  const auto until = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  program.send(SIGINT);
  program.await([&] { return std::chrono::steady_clock::now() > until; });
  return program.end_with(SIGKILL);
}

}  // namespace

TEST_CASE("the option --only leaves the other kernels alone, and says nothing of them") {
  const test::launcher_shell sh;
  const std::string printed =
      sh.compare("--summary --only '^kernels::(add|other)'", sh.runtime("in_order"));
  CHECK(test::summary_of("kernels::mix(", printed).sliced == 0);
  CHECK_THAT(printed,
             ContainsSubstring("does not match --only") && !ContainsSubstring("ran as one"));
}

TEST_CASE("the options --every-launch and --stress and --duty also slice short launches") {
  const test::launcher_shell sh;
  const std::string option = GENERATE("--every-launch", "--stress", "--duty 0.9");
  const std::string printed = sh.compare("--summary " + option, sh.runtime("repeated"));
  INFO(printed);
  const test::summary_line mix = test::summary_of("kernels::mix(", printed);
  CHECK(mix.sliced == 21);
  CHECK(test::summary_of("kernels::add(", printed).sliced == 20);
  if (option == "--stress") CHECK(mix.slices > 3 * mix.sliced);
}

TEST_CASE("the budget sets the length of a slice, and the environment overrides it", "[stand-in]") {
  const test::launcher_shell sh;
  const std::string program = sh.runtime("in_order");
  const bool is_overridden = GENERATE(false, true);
  REQUIRE(sh.run(is_overridden ? "CHUNKED_BUDGET_MS=30 " + sh.under("", program)
                               : sh.under("--budget 0.03s --outer-loops", program))
              .status == 0);
  CHECK(sh.longest_launch() > 16);
  CHECK(sh.longest_launch() <= 30);
}

TEST_CASE("the option --interrupt shortens the default budget", "[stand-in]") {
  const test::launcher_shell sh;
  const bool interrupts = GENERATE(false, true);
  REQUIRE(sh.plain(sh.launcher + (interrupts ? " --interrupt " : " ") + sh.runtime("in_order"))
              .status == 0);
  CHECK((sh.longest_launch() <= 30) == interrupts);
}

TEST_CASE("the option --limit ends the program with status 124 and names the kernel") {
  const test::launcher_shell sh;
  const std::string options = GENERATE("", "--only nothing", "--duty 0.5");
  const test::command_result result =
      sh.launched("--limit 0.3s --summary " + options, sh.runtime("endless"));
  CHECK(result.status == 124);
  CHECK_THAT(result.err, ContainsSubstring("kernels::await_word(unsigned int const volatile*) has "
                                           "run for longer than the limit of 0.3 s") &&
                             ContainsSubstring("the kernels of"));
}

TEST_CASE("the options --limit and --progress reach a job in a graph") {
  const test::launcher_shell sh;
  const test::command_result result =
      sh.launched("--limit 1.5s --progress", sh.runtime("handled_in_graph"));
  CHECK(result.status == 124);
  CHECK_THAT(result.err,
             ContainsSubstring("await_word(unsigned int const volatile*): 0:01 elapsed"));
}

TEST_CASE("the option --limit lets a program end whose kernels are shorter") {
  const test::launcher_shell sh;
  CHECK(sh.compare("--only mix --limit 1min", sh.runtime("in_order")).empty());
}

TEST_CASE("the option --progress shows a kernel that runs for long") {
  const test::launcher_shell sh;
  test::child_process program(
      sh, sh.under(GENERATE("--progress", "--progress --duty 0.9"), sh.runtime("handled")));
  CHECK(program.await(
      [&] { return sh.read("err").find("volatile*): 0:01 elapsed") != std::string::npos; }));
}

TEST_CASE(
    "the option --interrupt cancels, says so and reaches the handler, and later kernels run") {
  const test::launcher_shell sh;
  const std::string later = sh.plain(sh.runtime("in_order")).out;
  CHECK(interrupt(sh, "--interrupt", sh.runtime(GENERATE("handled", "handled_in_graph"))) == 0);
  CHECK(sh.read("out") == "running, and sees its own handlers: yes\nsignals: 1\n" + later);
  CHECK_THAT(sh.without_slow_slices(sh.read("err")),
             ContainsSubstring("results are incomplete") && !ContainsSubstring("mix"));
}

TEST_CASE("a launch after Ctrl-C does not lift the cancel of those before it") {
  const test::launcher_shell sh;
  const std::string later = sh.plain(sh.runtime("in_order")).out;
  const auto [options, scenario] = GENERATE(table<std::string, std::string>(
      {{"--interrupt", "replayed"}, {"--interrupt --duty 0.9", "behind"}}));
  CHECK(interrupt(sh, options, sh.runtime(scenario)) == 0);
  CHECK(sh.read("out") == "running\n" + later);
}

TEST_CASE("with --interrupt a program that has no handler still dies of the signal") {
  const test::launcher_shell sh;
  CHECK(interrupt(sh, "--interrupt", sh.runtime("endless")) == -SIGINT);
  CHECK(sh.read("out") == "running\n");
}

TEST_CASE("without --interrupt a signal cancels nothing") {
  const test::launcher_shell sh;
  CHECK(interrupt(sh, "--limit 1s", sh.runtime("handled")) == 124);
  CHECK_THAT(sh.read("err"), !ContainsSubstring("Ctrl-C"));
}
