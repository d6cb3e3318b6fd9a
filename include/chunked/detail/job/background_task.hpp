#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

namespace chunked::detail {

/// A function on a thread of its own. It is not std::async, because <future> declares std::launch,
/// which makes a user's launch() ambiguous after `using namespace std`.
class background_task {
 public:
  explicit background_task(std::function<void()> work)
      : work_(std::move(work)), thread_([this] { run(); }) {}

  background_task(const background_task&) = delete;
  background_task& operator=(const background_task&) = delete;

  ~background_task() {
    if (thread_.joinable()) thread_.join();
  }

  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Waits, and returns what the function has thrown. Call it once.
  [[nodiscard]] std::exception_ptr finish() {
    thread_.join();
    return failure_;
  }

 private:
  void run() noexcept {
    try {
      work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    has_ended_ = true;
  }

  std::function<void()> work_;
  std::exception_ptr failure_;
  std::atomic<bool> has_ended_{};
  std::thread thread_;  ///< After all that it uses.
};

}  // namespace chunked::detail
