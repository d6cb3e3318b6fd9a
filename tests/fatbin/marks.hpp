#pragma once

#include <string>

namespace test {

/// The marks of kernels.cu in some sources, as in "1001+1002 1003" for one of two units and
/// another.
template <class Sources>
std::string marks_of(const Sources& sources) {
  std::string marks;
  for (const auto& source : sources) {
    const char* separator = marks.empty() ? "" : " ";
    for (const std::string& unit : source.units) {
      const std::size_t at = unit.find(", 100");
      marks += separator + (at == std::string::npos ? "unmarked" : unit.substr(at + 2, 4));
      separator = "+";
    }
  }
  return marks;
}

}  // namespace test
