#pragma once

#include <chunked/control.hpp>

#include <csignal>
#include <initializer_list>

namespace chunked {

/// While it lives, signals cancel a control, and the same signal a second time ends the process.
/// The last guard of a signal to go restores the program's own handler.
class cancel_on_signals {
 public:
  /// For Ctrl-C and SIGTERM. On Windows also for Ctrl-Break, and the console's closing counts as
  /// SIGTERM.
  /// @param target The control to cancel. The guard keeps a copy.
#ifdef _WIN32
  explicit cancel_on_signals(const control& target)
      : cancel_on_signals(target, {SIGINT, SIGTERM, SIGBREAK}) {}
#else
  explicit cancel_on_signals(const control& target)
      : cancel_on_signals(target, {SIGINT, SIGTERM}) {}
#endif

  /// For these signals and no others.
  /// @param target The control to cancel. The guard keeps a copy.
  /// @param numbers Such as `{SIGINT, SIGTERM, SIGUSR1}`.
  /// @throws error `misuse` if there is none, or one that a program cannot catch and survive.
  cancel_on_signals(const control& target, std::initializer_list<int> numbers);

  cancel_on_signals(const cancel_on_signals&) = delete;
  cancel_on_signals& operator=(const cancel_on_signals&) = delete;
  ~cancel_on_signals();

 private:
  control target_;
};

}  // namespace chunked
