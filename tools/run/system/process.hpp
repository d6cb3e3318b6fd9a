#pragma once

#include "settings.hpp"

#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/platform/blocked_signals.hpp>
#include <chunked/detail/text.hpp>

#include <cfenv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

// What the preloaded library needs in order to run in a program without disturbing it.
namespace chunked_run {

using host_clock = std::chrono::steady_clock;

/// The process's one object of a class. It is never destroyed, since a program may launch from the
/// destructor of a static object.
template <class Object>
Object& the() {
  static auto* const instance = new Object;
  return *instance;
}

/// Nothing if the library was preloaded without the command. It then only passes calls on.
inline const std::optional<settings>& given_settings() {
  static const auto* const given = [] {
    const char* const text = std::getenv(settings_variable);
    return new std::optional(settings_from(text != nullptr ? text : ""));
  }();
  return *given;
}

/// For code that runs only if given_settings() has a value.
// NOLINTNEXTLINE(bugprone-unchecked-optional-access)
inline const settings& the_settings() { return *given_settings(); }

/// While it lives, the thread's calls of CUDA are the launcher's own, and pass the hooks untouched.
/// It also has the default floating-point environment, so the launcher's arithmetic neither raises
/// the program's traps nor sets its flags.
class own_calls {
 public:
  own_calls() : were_made_(std::exchange(are_made(), true)) {
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }

  own_calls(const own_calls&) = delete;
  own_calls& operator=(const own_calls&) = delete;

  ~own_calls() {
    std::fesetenv(&programs_);
    are_made() = were_made_;
  }

  static bool& are_made() {
    thread_local bool are = false;
    return are;
  }

 private:
  bool were_made_;
  std::fenv_t programs_{};
};

/// The thread runs until the process ends, and takes none of the program's signals.
template <class Run>
void start_thread(Run run) {
  const chunked::detail::blocked_signals inherited;
  std::thread([run] {
    const own_calls own;
    run();
  }).detach();
}

/// Writes one line to stderr.
inline void say(const std::string& text) {
  chunked::detail::status_line::of_process().print("chunked-run: " +
                                                   chunked::detail::without_controls(text));
}

/// Without the engine's name before it.
inline std::string message_of(const std::exception& failure) {
  constexpr std::string_view name = "chunked: ";
  const std::string_view text = failure.what();
  return std::string(text.substr(text.substr(0, name.size()) == name ? name.size() : 0));
}

/// For work without which the program's call is still right. A failure is told, and goes no
/// further.
template <class Work>
void attempt(const char* doing, const Work& work) {
  try {
    work();
  } catch (const std::exception& failure) {
    say(doing + (" failed: " + message_of(failure)));
  }
}

}  // namespace chunked_run
