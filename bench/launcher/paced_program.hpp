#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace launcher_bench {

/// A program that stops between the parts of its work: it prints `ready`, and waits for a line on
/// stdin. So two of them can take turns, and the host's changing speed then affects both alike.
class paced_program {
 public:
  explicit paced_program(std::string command) : command_(std::move(command)) {}

  paced_program(const paced_program&) = delete;
  paced_program& operator=(const paced_program&) = delete;
  ~paced_program() { finish(); }

  /// Runs it up to its next stop, or to its end.
  void take_turn() {
    const auto began = std::chrono::steady_clock::now();
    turns_ms_.empty() ? start() : resume();
    if (!read_up_to_stop() && finish() != 0) throw std::runtime_error(command_ + " has failed");
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
    turns_ms_.push_back(took.count());
  }

  [[nodiscard]] bool has_ended() const { return !turns_ms_.empty() && output_ == nullptr; }

  /// The first turn is its start, and the last its exit.
  [[nodiscard]] const std::vector<double>& turns_ms() const { return turns_ms_; }

  /// All but the lines that say `ready`.
  [[nodiscard]] const std::string& printed() const { return printed_; }

 private:
  void start() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    input_ = ends[1];
    fcntl(input_, F_SETFD, FD_CLOEXEC);
    const std::string line = command_ + " </dev/fd/" + std::to_string(ends[0]);
    output_ = popen(line.c_str(), "re");  // NOLINT(bugprone-command-processor)
    close(ends[0]);
    if (output_ == nullptr) throw std::runtime_error(command_ + " cannot be started");
  }

  void resume() const {
    if (write(input_, "\n", 1) != 1) throw std::runtime_error(command_ + " takes no input");
  }

  bool read_up_to_stop() {
    for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), output_) != nullptr;) {
      if (line.data() == std::string("ready\n")) return true;
      printed_ += line.data();
    }
    return false;
  }

  /// Returns its status.
  int finish() {
    if (input_ >= 0) close(std::exchange(input_, -1));
    return output_ == nullptr ? 0 : pclose(std::exchange(output_, nullptr));
  }

  std::string command_;
  int input_ = -1;
  std::FILE* output_{};
  std::vector<double> turns_ms_;
  std::string printed_;
};

}  // namespace launcher_bench
