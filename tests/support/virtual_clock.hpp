#pragma once

#include <chunked/duration.hpp>

#include <utility>

namespace test {

/// The host's clock in a simulation. Whatever else is simulated on its thread can find it.
class virtual_clock {
 public:
  virtual_clock() : outer_(std::exchange(current_, this)) {}
  virtual_clock(const virtual_clock&) = delete;
  virtual_clock& operator=(const virtual_clock&) = delete;
  virtual ~virtual_clock() { current_ = outer_; }

  /// The newest on this thread, or null.
  static virtual_clock* current() { return current_; }

  [[nodiscard]] virtual chunked::duration host_time() const = 0;
  virtual void spend_on_host(chunked::duration time) = 0;

 private:
  static inline thread_local virtual_clock* current_ = nullptr;
  virtual_clock* outer_;
};

}  // namespace test
