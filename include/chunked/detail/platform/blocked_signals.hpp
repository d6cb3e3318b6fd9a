#pragma once

#ifndef _WIN32
#include <pthread.h>
#endif

#include <csignal>

namespace chunked::detail {

/// While it lives, this thread takes no signal, and one that it starts never does. So a program
/// that blocks a signal later, to wait for it, still gets it.
class blocked_signals {
 public:
  blocked_signals(const blocked_signals&) = delete;
  blocked_signals& operator=(const blocked_signals&) = delete;

#ifdef _WIN32
  blocked_signals() = default;
  ~blocked_signals() = default;
#else
  blocked_signals() {
    sigset_t all{};
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }

  ~blocked_signals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
#endif
};

}  // namespace chunked::detail
