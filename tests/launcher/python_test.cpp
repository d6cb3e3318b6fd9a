// Python's frameworks. A test is skipped if its framework is not installed.

#include <launcher/launcher_shell.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <string>

namespace {

void check_framework(const std::string& package, const std::string& framework) {
  const test::launcher_shell sh;
  if (sh.run("python3 -c 'import importlib.util as u; exit(not u.find_spec(\"" + package + "\"))'")
          .status != 0)
    SKIP("no " << package);
  const std::string script = "python3 '" + sh.folder + "/frameworks.py' " + framework;
  const test::command_result plain = sh.plain(script + " finite");
  INFO(plain.err);
  REQUIRE(plain.status == 0);

  const test::command_result got =
      sh.launched("--interrupt --summary --limit 10s", script + " endless");
  INFO(got.err);
  CHECK(got.status == 0);
  std::string expected;
  for (int i = 0; i < 5; ++i) expected += "KeyboardInterrupt\n";
  CHECK(got.out == expected + plain.out);
  CHECK_THAT(got.err, Catch::Matchers::ContainsSubstring("so its results are incomplete"));
  CHECK(test::summary_of(framework == "numba" ? "__main__::" : "churn", got.err).sliced >= 6);
}

}  // namespace

TEST_CASE("Ctrl-C ends an endless raw kernel of CuPy, and the next has the same bits", "[gpu]") {
  check_framework("cupy", "cupy");
}

TEST_CASE("Ctrl-C ends an endless kernel of Numba, and the next has the same bits", "[gpu]") {
  check_framework("numba", "numba");
}

TEST_CASE("Ctrl-C ends an endless kernel of Triton, and the next has the same bits", "[gpu]") {
  check_framework("triton", "triton");
}

TEST_CASE("a kernel of Triton that fuses nothing keeps its bits too", "[gpu]") {
  check_framework("triton", "triton_unfused");
}

TEST_CASE("Ctrl-C ends an endless kernel of a PyTorch extension, and the next has the same bits",
          "[gpu]") {
  check_framework("torch", "torch");
}
