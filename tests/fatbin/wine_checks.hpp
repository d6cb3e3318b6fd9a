#pragma once

#include <support/matchers.hpp>

namespace test {

/// Part of the one case that runs under Wine, which has no library to decompress with.
template <class Wine>
void check_fat_binaries(const Wine& windows) {
  CHECK_THAT(
      windows.output("\"$PROGRAMS/fatbin/windows_probe.exe\""),
      Catch::Matchers::StartsWith("1003\nchunked: the program's device code is compressed") &&
          ContainsSubstring("is in none of the fat binaries"));
}

}  // namespace test
