#pragma once

#include "system/symbols.hpp"

#include <chunked/detail/platform/blocked_signals.hpp>

#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace chunked_run {

/// Puts a handler of its own around whichever one the program has for SIGINT, and hides that from
/// the program. The handler wakes a thread, and then calls the program's. All of this is safe in a
/// signal handler, and ready before any constructor has run.
class signal_wrapper {
 public:
  // How many signals have arrived, been reported on stderr, and been passed to the program.
  static inline std::atomic<std::uint64_t> arrived{};
  static inline std::atomic<std::uint64_t> told_of{};  ///< The thread raises this one.
  static inline std::atomic<std::uint64_t> passed_on{};

  static void start() {
    sem_init(&arrivals, 0, 0);
    owner = getpid();
    change(true, [] { return 0; });
  }

  /// Sleeps until a signal arrives. The thread of `interrupts` calls it.
  static void await_arrival() {
    while (sem_wait(&arrivals) != 0) {
    }
  }

  /// Returns what `set()` does, which is a call of the program's that gets or sets the action.
  /// @param is_new Whether the call sets an action. If not, a handler that was installed without
  /// the hooks stays unwrapped, since it may itself call the wrapper.
  template <class Set>
  static auto change(bool is_new, const Set& set) -> decltype(set()) {
    if (owner == 0) return set();
    const turn alone;
    struct sigaction current{};
    system_sigaction(SIGINT, nullptr, &current);
    const bool was_wrapped = current.sa_sigaction == handle;
    if (was_wrapped) system_sigaction(SIGINT, &programs, nullptr);
    const auto result = set();
    const int error = errno;
    if (alone.is_owner && (is_new || was_wrapped)) wrap();
    errno = error;
    return result;
  }

  static int system_sigaction(int number, const struct sigaction* action, struct sigaction* old) {
    static std::atomic<void*> found{};
    if (found == nullptr) found = system_dlsym(RTLD_NEXT, "sigaction");
    return reinterpret_cast<decltype(&sigaction)>(found.load())(number, action, old);
  }

 private:
  /// Holds the lock on `programs`. A child has neither the thread nor the GPU, and after vfork it
  /// shares this memory, so it only reads.
  struct turn {
    turn() {
      while (is_owner && is_locked.exchange(true)) sched_yield();
    }
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn() {
      if (is_owner) is_locked = false;
    }

    chunked::detail::blocked_signals blocked;
    bool is_owner = getpid() == owner;
  };

  /// A signal that the program ignores cancels nothing. Process 1 ignores it by default.
  static void wrap() {
    struct sigaction action{};
    system_sigaction(SIGINT, nullptr, &action);
    if (action.sa_handler == SIG_IGN || (action.sa_handler == SIG_DFL && owner == 1)) return;
    programs = action;
    action.sa_sigaction = handle;
    action.sa_flags |= SA_SIGINFO;
    system_sigaction(SIGINT, &action, nullptr);
  }

  static void handle(int number, siginfo_t* information, void* context) {
    const int error = errno;
    const struct sigaction action = [] {
      const turn alone;
      return programs;
    }();
    if (getpid() == owner) wake_thread();
    errno = error;
    if (action.sa_handler == SIG_DFL) {
      system_sigaction(number, &action, nullptr);
      static_cast<void>(raise(number));
    } else if ((action.sa_flags & SA_SIGINFO) != 0) {
      action.sa_sigaction(number, information, context);
    } else {
      action.sa_handler(number);
    }
    if (getpid() == owner) passed_on = arrived.load();
  }

  /// The program's handler may end the process, so the message comes first. But the thread may need
  /// a lock that this one has, so the wait for it is short.
  static void wake_thread() {
    const std::uint64_t own = ++arrived;
    sem_post(&arrivals);
    const timespec pause{0, 200'000};
    for (int pauses = 0; pauses < 100 && told_of < own; ++pauses) nanosleep(&pause, nullptr);
  }

  static inline std::atomic<pid_t> owner{};  ///< 0 before start().
  static inline std::atomic<bool> is_locked{};
  static inline struct sigaction programs{};
  static inline sem_t arrivals{};
};

}  // namespace chunked_run
