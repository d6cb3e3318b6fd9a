#pragma once

#include <chunked/chunked.hpp>

#include <atomic>
#include <chrono>
#include <functional>
#include <random>
#include <thread>

namespace test {

/// While it lives, a thread pauses a control at random moments, calls `while_paused`, and resumes.
class meddler {
 public:
  meddler(
      const chunked::control& control, unsigned seed, std::chrono::microseconds longest_wait,
      const std::function<void()>& while_paused = [] {})
      : thread_([=, &done = done_] {
          std::mt19937 random(seed);
          while (!done) {
            std::this_thread::sleep_for(longest_wait * static_cast<int>(random() % 100) / 100);
            const auto began = std::chrono::steady_clock::now();
            control.pause();
            const auto took = std::chrono::steady_clock::now() - began;
            while_paused();
            control.resume();
            // Under a sanitizer a launch takes so long that every slice would be cut at its start.
            if (took > longest_wait) std::this_thread::sleep_for(4 * took);
          }
        }) {}

  meddler(const meddler&) = delete;
  meddler& operator=(const meddler&) = delete;

  ~meddler() {
    done_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> done_{false};
  std::thread thread_;
};

}  // namespace test
