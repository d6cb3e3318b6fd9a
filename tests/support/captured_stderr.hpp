#pragma once

#include <catch2/catch_test_macros.hpp>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace test {

template <class Action>
void with_stderr_at(int descriptor, const Action& action) {
  const int original = dup(STDERR_FILENO);
  dup2(descriptor, STDERR_FILENO);
  action();
  dup2(original, STDERR_FILENO);
  close(original);
}

inline std::string read_to_end(int descriptor) {
  std::string text;
  for (char byte = 0; read(descriptor, &byte, 1) == 1;) text += byte;
  return text;
}

/// What `action` writes to a stderr that is a file.
template <class Action>
std::string capture_stderr(const Action& action) {
  std::FILE* file = std::tmpfile();
  REQUIRE(file != nullptr);
  with_stderr_at(fileno(file), action);
  lseek(fileno(file), 0, SEEK_SET);
  std::string text = read_to_end(fileno(file));
  CHECK(std::fclose(file) == 0);
  return text;
}

/// What `action` writes to a stderr that is a terminal. It must be under 4 KiB.
template <class Action>
std::string capture_terminal(unsigned short columns, const Action& action) {
  const int outside = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((outside >= 0 && grantpt(outside) == 0 && unlockpt(outside) == 0));
  const int inside = open(ptsname(outside), O_RDWR | O_NOCTTY);
  termios mode{};
  REQUIRE(tcgetattr(inside, &mode) == 0);
  cfmakeraw(&mode);
  const winsize size{24, columns, 0, 0};
  REQUIRE((tcsetattr(inside, TCSANOW, &mode) == 0 && ioctl(inside, TIOCSWINSZ, &size) == 0));
  with_stderr_at(inside, action);
  close(inside);
  std::string text = read_to_end(outside);
  close(outside);
  return text;
}

}  // namespace test
