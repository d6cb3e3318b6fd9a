#pragma once

#include <chunked/control.hpp>

#include <csignal>
#include <initializer_list>

namespace chunked {

/// While it lives, signals cancel a control, and the same signal a second time ends the process.
/// The last guard of a signal to go restores the program's own handler. Guards may overlap.
///
/// These do not count as a second time:
/// - a repeat within 50 ms, as when `timeout` passes on a signal that the process group got too.
///   Open MPI's mpirun waits longer, so signal either it or its ranks, and not both;
/// - a repeat of SIGXCPU, which Linux sends each second;
/// - the first after a new guard for that signal was made;
/// - except for Ctrl-C, the first after reset() of a control that it cancels.
///
/// A signal handler may not call CUDA, so on POSIX systems the guards keep one sleeping thread. A
/// forked child inherits the guard, and a signal to it cancels only its own copy of the control. It
/// lacks that thread, so unless it makes a guard of its own, a signal neither cuts a slice short
/// nor wakes a paused job. A child that is forked in mid-job ends with exit, _exit or exec.
class cancel_on_signals {
 public:
  /// For Ctrl-C and SIGTERM. On Windows also for Ctrl-Break, and the console's closing counts as
  /// SIGTERM. Windows then ends the program, by default after 5 s, and a save that takes longer
  /// leaves the checkpoint before it.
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
  /// @param numbers Such as `{SIGINT, SIGTERM, SIGUSR1}`. Windows has SIGINT, SIGTERM and SIGBREAK.
  /// @throws error `misuse` if there is none, one that cannot be caught, or one of a fault:
  /// SIGSEGV, SIGBUS, SIGFPE, SIGILL or SIGABRT.
  cancel_on_signals(const control& target, std::initializer_list<int> numbers);

  cancel_on_signals(const cancel_on_signals&) = delete;
  cancel_on_signals& operator=(const cancel_on_signals&) = delete;
  ~cancel_on_signals();

 private:
  control target_;
};

}  // namespace chunked
