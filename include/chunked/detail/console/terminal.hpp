#pragma once

#ifdef _WIN32
#include <io.h>
#else
#include <sys/ioctl.h>
#include <unistd.h>
#endif

#include <cstddef>
#include <optional>

namespace chunked::detail {

/// The width of the terminal that stderr goes to, or nothing if it goes elsewhere.
inline std::optional<std::size_t> terminal_columns() {
  constexpr std::size_t usual = 80;
#ifdef _WIN32
  if (_isatty(2) == 0) return std::nullopt;
  return usual;
#else
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col != 0 ? size.ws_col : usual;
#endif
}

}  // namespace chunked::detail
