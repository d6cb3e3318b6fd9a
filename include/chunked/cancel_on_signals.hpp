#pragma once

#include <chunked/control.hpp>
#include <chunked/detail/access.hpp>
#include <chunked/detail/control/signal_relay.hpp>

namespace chunked {

/// While it lives, Ctrl-C and SIGTERM cancel a control, and a second Ctrl-C ends the process. The
/// last guard to go restores the program's own handlers.
class cancel_on_signals {
 public:
  explicit cancel_on_signals(const control& target) : target_(target) {
    detail::signal_relay::of_process().add(*detail::access::contents(target_));
  }

  cancel_on_signals(const cancel_on_signals&) = delete;
  cancel_on_signals& operator=(const cancel_on_signals&) = delete;

  ~cancel_on_signals() {
    detail::signal_relay::of_process().remove(*detail::access::contents(target_));
  }

 private:
  control target_;
};

}  // namespace chunked
