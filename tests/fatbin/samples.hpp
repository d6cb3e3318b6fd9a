#pragma once

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace test {

/// A file that this folder's CMakeLists.txt builds. Skips the test if its compiler is missing.
inline std::string built_file(const std::string& name) {
  const std::ifstream file(CHUNKED_TEST_PROGRAMS "/fatbin/" + name, std::ios::binary);
  if (!file) SKIP("there is no compiler for " << name);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

template <class Number>
std::string with_number(std::string bytes, std::size_t offset, Number number) {
  std::memcpy(&bytes.at(offset), &number, sizeof number);
  return bytes;
}

/// A fat binary that has only this PTX, after its .version.
inline std::string fat_ptx(const std::string& code, const std::string& options = "",
                           std::uint32_t architecture = 90) {
  const std::string text = ".version 8.0\n" + code;
  std::string entry = with_number(std::string(72, '\0') + options, 0, std::uint16_t{1});
  entry = with_number(entry, 4, static_cast<std::uint32_t>(entry.size()));
  entry = with_number(entry, 8, std::uint64_t{text.size()});
  entry = with_number(entry, 20, std::uint32_t{64});
  entry = with_number(entry, 28, architecture);
  entry = with_number(entry, 64, std::uint32_t{72});
  entry = with_number(entry, 68, static_cast<std::uint32_t>(options.size())) + text;
  const std::string header = with_number(std::string(16, '\0'), 0, 0x0010'0001'BA55'ED50ULL);
  return with_number(header, 8, std::uint64_t{entry.size()}) + entry;
}

}  // namespace test
