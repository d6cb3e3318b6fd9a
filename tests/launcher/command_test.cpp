// The command itself, and programs that do not use CUDA.

#include <launcher/launcher_shell.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <string>

using Catch::Matchers::ContainsSubstring;

TEST_CASE("the help names every option", "[stand-in]") {
  const test::launcher_shell sh;
  const test::command_result help = sh.run(sh.launcher + " --help");
  CHECK(help.status == 0);
  for (const char* const option :
       {"--budget", "--duty", "--progress", "--stress", "--outer-loops", "--limit", "--interrupt",
        "--only", "--every-launch", "--summary"}) {
    CHECK_THAT(help.out, ContainsSubstring(option));
  }
}

TEST_CASE("a bad value is refused with its cause, and the program does not start", "[stand-in]") {
  const auto [options, cause] = GENERATE(table<std::string, std::string>({
      {"--budget 16", "--budget is \"16\", but a time is a positive number with a unit"},
      {"--budget 0ms", "--budget is \"0ms\""},
      {"--budget nanms", "--budget is \"nanms\""},
      {"--limit=-3s", "--limit is \"-3s\""},
      {"--limit 1e308h", "--limit is \"1e308h\""},
      {"--limit 3days", "--limit is \"3days\""},
      {"--duty 0", "--duty is \"0\", but it is a share above 0 and at most 1"},
      {"--duty 1.5", "--duty is \"1.5\""},
      {"--duty 50%", "--duty is \"50%\""},
      {"--only 'mix('", "--only is \"mix(\", which is no extended regular expression"},
      {"--faster", "--faster"},
  }));
  const test::launcher_shell sh;
  const test::command_result result = sh.launched(options, "echo started");
  CHECK(result.status == 125);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, ContainsSubstring(cause));
}

TEST_CASE("what keeps a program from starting has a message and a status", "[stand-in]") {
  const test::launcher_shell sh;
  sh.write("text", "");
  const auto [command, status, cause] = GENERATE_REF(table<std::string, int, std::string>({
      {sh.launcher, 125, "no program is named"},
      {sh.launcher + " -- ./missing", 127, "cannot run ./missing: No such file"},
      {sh.launcher + " -- ./text", 126, "cannot run ./text: Permission denied"},
      {"CHUNKED_BUDGET_MS=soon " + sh.launcher + " true", 125,
       "chunked-run: CHUNKED_BUDGET_MS is \"soon\""},
      {"mkdir -p bin && cp " + sh.launcher + " bin && bin/chunked-run true", 125, "is missing"},
  }));
  const test::command_result result = sh.run(command);
  CHECK(result.status == status);
  CHECK_THAT(result.err, ContainsSubstring(cause));
}

TEST_CASE("a program without CUDA keeps its arguments, its input and its status", "[stand-in]") {
  const test::launcher_shell sh;
  const std::string script = R"(sh -c 'echo "$0|$1"; echo piped | cat; exit 9' --summary "a b")";
  CHECK(sh.compare("--interrupt --summary --limit 1ms", script, 9).empty());
  // Also with no --, and through a link.
  CHECK(sh.run("ln -s " + sh.launcher + " link && echo in | ./link cat --number").out ==
        "     1\tin\n");
  CHECK(sh.run(sh.under("--interrupt", "sh -c 'kill -TERM $$'") + "; echo $?").out == "143\n");
}

TEST_CASE("dlsym finds what it finds without the launcher, and reports the same errors") {
  const test::launcher_shell sh;
  CHECK(sh.compare("", sh.program("with_driver", "look_ups")).empty());
}

TEST_CASE("the real runtime says the same of a driver that it cannot use", "[stand-in]") {
  const test::launcher_shell sh;
  CHECK(sh.compare("--summary", sh.program("with_static_runtime", "in_order"), 1).empty());
}

TEST_CASE("under an old driver the program runs as it is, and the user is told", "[stand-in]") {
  const test::launcher_shell sh;
  CHECK_THAT(sh.compare("", "env STAND_IN_VERSION=12020 " + sh.runtime("in_order")),
             ContainsSubstring("needs the driver of CUDA 12.4"));
}
