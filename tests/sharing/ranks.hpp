#pragma once

#include <support/shell.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>

namespace test {

/// The command that runs one of the tests' programs on so many ranks. Skips the test without MPI,
/// so a test's first call stands outside any assertion, where a skip would be a failure.
inline std::string on_ranks(const shell& sh, int count, const std::string& program) {
  if (sh.run("test -x \"$PROGRAMS/on_ranks\"").status != 0) SKIP("no MPI");
  return "\"$PROGRAMS/on_ranks\" " + std::to_string(count) + " \"$PROGRAMS\"/" + program;
}

}  // namespace test
