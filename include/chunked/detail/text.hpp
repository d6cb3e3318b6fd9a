#pragma once

#include <chunked/duration.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <string>

namespace chunked::detail {

inline std::string to_text(double number) {
  std::array<char, 32> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%.4g", number));
  return text.data();
}

inline std::string to_text(duration time) { return to_text(time.count() * 1e3) + " ms"; }

/// The shortest text that reads back as the same number, in any locale.
template <class Real>
std::string exact_text(Real number) {
  std::array<char, 48> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

inline std::string to_hex(std::uint64_t number) {
  std::array<char, 17> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%016" PRIx64, number));
  return text.data();
}

inline std::string to_text(dim3 size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

/// A line break or an escape sequence in a user's text would wreck the line that quotes it.
inline std::string without_controls(std::string text) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  std::replace_if(text.begin(), text.end(), is_control, ' ');
  return text;
}

}  // namespace chunked::detail
