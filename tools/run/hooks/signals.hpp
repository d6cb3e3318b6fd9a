#pragma once

#include "system/symbols.hpp"
#include "watching/signal_wrapper.hpp"

#include <atomic>
#include <csignal>

// The hooks by which --interrupt keeps its handler around the program's.
namespace chunked_run {

template <class Set>
auto on_signal_change(int number, bool is_new, const Set& set) {
  return number == SIGINT ? signal_wrapper::change(is_new, set) : set();
}

inline sighandler_t set_handler(std::atomic<void*>& found, const char* name, int number,
                                sighandler_t handler) {
  if (found == nullptr) found = system_dlsym(RTLD_NEXT, name);
  return on_signal_change(number, true, [&] {
    return reinterpret_cast<sighandler_t (*)(int, sighandler_t)>(found.load())(number, handler);
  });
}

}  // namespace chunked_run

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-definitions-in-headers)
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

int sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept {
  return chunked_run::on_signal_change(number, action != nullptr, [&] {
    return chunked_run::signal_wrapper::system_sigaction(number, action, old);
  });
}

sighandler_t signal(int number, sighandler_t handler) noexcept {
  static std::atomic<void*> found{};
  return chunked_run::set_handler(found, "signal", number, handler);
}

/// What `signal` is in a program of strict C.
sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  static std::atomic<void*> found{};
  return chunked_run::set_handler(found, "__sysv_signal", number, handler);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
// NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-definitions-in-headers)
