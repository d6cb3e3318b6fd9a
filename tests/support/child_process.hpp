#pragma once

#include <support/shell.hpp>

#include <catch2/catch_test_macros.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <string>
#include <thread>

namespace test {

/// A command that runs beside the test, in a shell's folder, and writes to `out` and `err` there.
class child_process {
 public:
  child_process(const shell& sh, const std::string& command) {
    std::string name = "sh";
    std::string flag = "-c";
    std::string line = "cd '" + sh.path("") + "' && exec " + command + " </dev/null >out 2>err";
    const std::array<char*, 4> arguments{name.data(), flag.data(), line.data(), nullptr};
    REQUIRE(posix_spawnp(&id_, "sh", nullptr, nullptr, arguments.data(), environ) == 0);
  }
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() { end_with(SIGKILL); }

  /// Returns whether `condition` came to hold while the process was running.
  template <class Condition>
  bool await(const Condition& condition) {
    while (!has_ended(WNOHANG)) {
      if (condition()) return true;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return false;
  }

  void send(int signal) const {
    if (id_ != 0) kill(id_, signal);
  }

  /// Returns the exit status, or minus the number of the signal that ended the process.
  int end_with(int signal) {
    send(signal);
    has_ended(0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
  }

 private:
  bool has_ended(int flags) {
    if (id_ != 0 && waitpid(id_, &status_, flags) == id_) id_ = 0;
    return id_ == 0;
  }

  pid_t id_{};
  int status_{};
};

}  // namespace test
