#pragma once

#include <chunked/detail/control/control_state.hpp>

#ifndef _WIN32
#include <semaphore.h>
#endif

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

namespace chunked::detail {

/// Handles SIGINT and SIGTERM for as long as any control follows them.
class signal_relay {
 public:
  /// Never destroyed, since a signal may come while the process exits.
  static signal_relay& of_process() {
    static auto* const instance = new signal_relay;
    return *instance;
  }

  void add(control_state& control) {
    const std::scoped_lock changing(change_mutex_);
    const bool is_first = controls_.empty();
    {
      const std::scoped_lock lock(list_mutex_);
      controls_.reserve(controls_.size() + 1);
      if (is_first) start();
      controls_.push_back(&control);
      control.follow_signals(count_);
    }
    install(is_first);
  }

  void remove(control_state& control) {
    const std::scoped_lock changing(change_mutex_);
    if (controls_.size() == 1) stop();
    const std::scoped_lock lock(list_mutex_);
    controls_.erase(std::find(controls_.begin(), controls_.end(), &control));
    control.unfollow_signals();
  }

 private:
  void tell_controls() {
    const std::scoped_lock lock(list_mutex_);
    for (control_state* const control : controls_) control->look_for_signals();
  }

#ifdef _WIN32
  // Windows runs the handler for Ctrl-C on a new thread, and first restores the default action.
  static void handle(int number) {
    if (number == SIGTERM) std::signal(SIGTERM, handle);
    ++of_process().count_;
    of_process().tell_controls();
  }

  void start() {}

  void install(bool is_first) {
    const auto interrupt = std::signal(SIGINT, handle);
    if (!is_first) return;
    old_interrupt_ = interrupt;
    old_terminate_ = std::signal(SIGTERM, handle);
  }

  void stop() {
    std::signal(SIGINT, old_interrupt_);
    std::signal(SIGTERM, old_terminate_);
  }

  void (*old_interrupt_)(int){};
  void (*old_terminate_)(int){};
#else
  signal_relay() { sem_init(&arrivals_, 0, 0); }

  /// A handler may neither lock nor call CUDA, so a thread cuts the running slices for it.
  static void handle(int /*number*/) {
    ++of_process().count_;
    sem_post(&of_process().arrivals_);
  }

  void start() {
    quit_ = false;
    listener_ = std::thread([this] {
      while (!quit_) {
        if (sem_wait(&arrivals_) == 0) tell_controls();
      }
    });
  }

  void install(bool is_first) {
    struct sigaction action{};
    action.sa_handler = handle;
    sigemptyset(&action.sa_mask);
    action.sa_flags = SA_RESTART;
    if (is_first) sigaction(SIGTERM, &action, &old_terminate_);
    // The system ends the process at the second Ctrl-C, however stuck its threads are.
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGINT, &action, is_first ? &old_interrupt_ : nullptr);
  }

  void stop() {
    sigaction(SIGINT, &old_interrupt_, nullptr);
    sigaction(SIGTERM, &old_terminate_, nullptr);
    quit_ = true;
    sem_post(&arrivals_);
    listener_.join();
  }

  sem_t arrivals_{};
  std::atomic<bool> quit_{};
  std::thread listener_;
  struct sigaction old_interrupt_{};
  struct sigaction old_terminate_{};
#endif

  std::atomic<unsigned> count_{};
  std::mutex change_mutex_;  ///< Held throughout add() and remove().
  std::mutex list_mutex_;    ///< Also held to change the list.
  std::vector<control_state*> controls_;
};

}  // namespace chunked::detail
