#pragma once

#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/control/signal_counter.hpp>
#include <chunked/detail/platform/signal_actions.hpp>
#include <chunked/detail/platform/windows_calls.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#include <semaphore.h>
#endif

namespace chunked::detail {

inline void check_signals(const std::vector<int>& numbers) {
  if (numbers.empty()) {
    throw error(failure::misuse,
                "cancel_on_signals was given no signal. Name some, or leave the list out for "
                "SIGINT and SIGTERM.");
  }
  for (const int number : numbers) {
    if (can_survive(number)) continue;
    throw error(failure::misuse,
                "cancel_on_signals cannot take signal " + std::to_string(number) +
                    ": the system has no such signal, lets no program catch it, or sends it after "
                    "a fault. Name one such as SIGTERM.");
  }
}

/// Handles each signal for as long as any guard names it.
class signal_relay {
 public:
  /// Never destroyed, since a signal may come while the process exits.
  static signal_relay& of_process() {
    static auto* const instance = new signal_relay;
    return *instance;
  }

  /// `guard` is the key for remove().
  void add(const void* guard, control_state& control, const std::vector<int>& numbers) {
    check_signals(numbers);
    std::vector<followed_signal> followed;
    followed.reserve(numbers.size());
    // However often a program resets its control, the keyboard can end it.
    for (const int number : numbers) {
      followed.push_back({guard, &slot_of(number).counter, number != SIGINT});
    }
    entry fresh{guard, &control, numbers};

    const std::scoped_lock changing(change_mutex_);
    std::unique_lock lock(list_mutex_);
    entries_.reserve(entries_.size() + 1);
    start_listening();
    control.follow_signals(followed);
    entries_.push_back(std::move(fresh));
    for (const int number : numbers) {
      slot& own = slot_of(number);
      own.counter.forget_request();
      const signal_action old = set_handler(number, handle);
      if (own.guards++ == 0) own.original = old;
    }
    lock.unlock();
    follow_console();
  }

  void remove(const void* guard) {
    const std::scoped_lock changing(change_mutex_);
    {
      const std::scoped_lock lock(list_mutex_);
      const auto gone = std::find_if(entries_.begin(), entries_.end(),
                                     [guard](const entry& one) { return one.guard == guard; });
      for (const int number : gone->numbers) {
        if (slot& own = slot_of(number); --own.guards == 0) restore_action(number, own.original);
      }
      if (gone->control != nullptr) gone->control->unfollow_signals(guard);
      entries_.erase(gone);
    }
    follow_console();
    if (entries_.empty()) stop_listening();
  }

 private:
  struct entry {
    const void* guard;
    /// Null in a forked child, where a thread that is gone may have left the control locked, and
    /// where its jobs are the parent's.
    control_state* control;
    std::vector<int> numbers;
  };

  struct slot {
    signal_counter counter;
    std::atomic<unsigned> guards{};
    signal_action original{};
  };

  slot& slot_of(int number) { return slots_[static_cast<std::size_t>(number)]; }

  /// The handler itself ends the process at a second request, however stuck its threads are.
  void note_arrival(int number) {
    const bool is_second = slot_of(number).counter.note_arrival(std::chrono::steady_clock::now());
    if (is_second && !is_repeated_by_system(number)) die_of_signal(number);
  }

  void tell_controls() {
    const std::scoped_lock lock(list_mutex_);
    for (const entry& one : entries_) {
      if (one.control != nullptr) one.control->look_for_signals();
    }
  }

#ifdef _WIN32
  /// Windows runs it on a new thread, so it may lock.
  static void handle(int number) {
    signal_relay& relay = of_process();
    relay.note_arrival(number);
    {
      const std::scoped_lock lock(relay.list_mutex_);
      if (relay.slot_of(number).guards != 0) set_handler(number, handle);
    }
    relay.tell_controls();
  }

  /// The console's closing stands in for SIGTERM, which Windows never sends. The process ends when
  /// this returns, so it does not: the program has until Windows loses patience.
  static int __stdcall handle_console(windows::dword event) {
    signal_relay& relay = of_process();
    // Not every C library turns this event into SIGBREAK.
    if (event == windows::ctrl_break_event && relay.slot_of(SIGBREAK).guards != 0) {
      relay.note_arrival(SIGBREAK);
      relay.tell_controls();
      return 1;
    }
    if (event != windows::ctrl_close_event && event != windows::ctrl_shutdown_event) return 0;
    relay.is_closing_ = true;
    if (relay.slot_of(SIGTERM).guards == 0) return 0;
    relay.note_arrival(SIGTERM);
    relay.tell_controls();
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }

  /// Puts handle_console() ahead of the C library's handler, which would take the closing for
  /// Ctrl-Break and return. The caller must not hold list_mutex_, which a running handler needs.
  void follow_console() {
    // A change of handlers may wait for the one that is running.
    if (is_closing_) return;
    windows::SetConsoleCtrlHandler(handle_console, 0);
    if (slot_of(SIGTERM).guards + slot_of(SIGBREAK).guards != 0)
      windows::SetConsoleCtrlHandler(handle_console, 1);
  }

  void start_listening() {}
  void stop_listening() {}

  std::atomic<bool> is_closing_{};
#else
  signal_relay() {
    sem_init(&arrivals_, 0, 0);
    if (pthread_atfork(before_fork, after_fork, after_fork_in_child) != 0) throw std::bad_alloc();
  }

  /// A handler may neither lock nor call CUDA, so a thread cuts the running slices for it.
  static void handle(int number) {
    const int old_errno = errno;
    of_process().note_arrival(number);
    sem_post(&of_process().arrivals_);
    errno = old_errno;
  }

  static void follow_console() {}

  void start_listening() {
    if (listener_.joinable()) return;
    quit_ = false;
    listener_ = std::thread([this] {
      while (!quit_) {
        if (sem_wait(&arrivals_) == 0) tell_controls();
      }
    });
  }

  void stop_listening() {
    if (!listener_.joinable()) return;
    quit_ = true;
    sem_post(&arrivals_);
    listener_.join();
  }

  static void before_fork() {
    of_process().change_mutex_.lock();
    of_process().list_mutex_.lock();
  }

  static void after_fork() {
    of_process().list_mutex_.unlock();
    of_process().change_mutex_.unlock();
  }

  static void after_fork_in_child() {
    signal_relay& relay = of_process();
    // The thread is not in this process, so it can be neither joined nor detached.
    new (&relay.listener_) std::thread;
    sem_init(&relay.arrivals_, 0, 0);
    for (entry& one : relay.entries_) one.control = nullptr;
    for (slot& one : relay.slots_) one.counter.forget_request();
    after_fork();
  }

  sem_t arrivals_{};
  std::atomic<bool> quit_{};
  std::thread listener_;
#endif

  std::array<slot, NSIG> slots_{};
  std::mutex change_mutex_;  ///< Held throughout add() and remove().
  std::mutex list_mutex_;    ///< Also held to change the entries and the slots' guards.
  std::vector<entry> entries_;
};

}  // namespace chunked::detail
