#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What the two programs that the launcher's tests run have in common. Neither knows of chunked.
// Each takes the name of a scenario, and the trips that make a loop last for some budgets of 16 ms.
namespace scenario {

inline constexpr unsigned blocks = 2;
inline constexpr unsigned threads = 2;
inline constexpr unsigned words = blocks * threads;

/// For a status of the runtime, the driver or a compiler.
inline void check(int status) {
  if (status == 0) return;
  std::printf("error %d\n", status);
  std::exit(1);
}

inline void print_checksum(const std::vector<unsigned>& values) {
  std::uint64_t sum = 0;
  for (const unsigned value : values) sum = sum * 1'000'003 + value;
  std::printf("checksum %s\n", std::to_string(sum).c_str());
}

using named = std::pair<std::string_view, void (*)(int trips)>;

inline int run(int count, char** arguments, std::initializer_list<named> all) {
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  for (const auto& [name, play] : all) {
    if (count != 3 || name != arguments[1]) continue;
    play(static_cast<int>(std::strtol(arguments[2], nullptr, 10)));
    return 0;
  }
  return 2;
}

}  // namespace scenario
