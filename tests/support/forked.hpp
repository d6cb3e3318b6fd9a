#pragma once

#include <catch2/catch_test_macros.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

namespace test {

/// A copy of this process that calls a function, and exits with its result.
class forked {
 public:
  template <class Function>
  explicit forked(const Function& function) : id_(fork()) {
    // An exception must not carry the child on into the other tests.
    if (id_ == 0) {
      try {
        _exit(function());
      } catch (...) {
        std::abort();
      }
    }
    REQUIRE(id_ > 0);
  }

  /// Returns the exit status, or minus the number of the signal that ended the process.
  [[nodiscard]] int wait() const {
    int status = 0;
    REQUIRE(waitpid(id_, &status, 0) == id_);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  pid_t id_;
};

}  // namespace test
