#include <support/forked.hpp>
#include <support/matchers.hpp>
#include <support/observer.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/control/signal_counter.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <csignal>
#include <future>
#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::outcome;

bool is_cancelled(const chunked::options& options) {
  return chunked::for_each_cpu(1, options, [](auto) {}).outcome == outcome::cancelled;
}

void send(int number) { static_cast<void>(std::raise(number)); }

TEST_CASE("a signal cuts the running slice short, and wakes a paused job") {
  const int number = GENERATE(SIGINT, SIGTERM);
  const bool paused = GENERATE(false, true);
  const chunked::options options = quiet(1h);
  const chunked::cancel_on_signals guard(options.control);
  std::atomic<bool> runs{false};
  auto job = std::async(std::launch::async, [&] {
    return chunked::for_each_cpu(UINT64_MAX, options, [&](auto) { runs = true; });
  });
  while (!runs) std::this_thread::yield();
  if (paused) options.control.pause();
  send(number);
  CHECK(job.get().outcome == outcome::cancelled);
}

TEST_CASE("a signal counts from the moment it arrives, and only once") {
  const chunked::options options = quiet(1s);
  const chunked::cancel_on_signals guard(options.control);
  for (int turn = 0; turn < 50; ++turn) {
    send(SIGTERM);
    if (turn % 2 == 0) REQUIRE(is_cancelled(options));
    options.control.reset();
    REQUIRE(!is_cancelled(options));
  }
}

volatile std::sig_atomic_t own_calls = 0;
void own_handler(int /*number*/) { own_calls = own_calls + 1; }

TEST_CASE("guards may overlap, and the last one restores the program's handlers") {
  const int number = GENERATE(SIGINT, SIGTERM);
  const auto original = std::signal(number, own_handler);
  own_calls = 0;
  const chunked::options early = quiet(1s);
  const chunked::options late = quiet(1s);
  const chunked::options later = quiet(1s);
  auto first = std::make_unique<chunked::cancel_on_signals>(early.control);
  {
    const chunked::cancel_on_signals second(late.control);
    first.reset();
    send(number);
    // Each guard grants another first Ctrl-C.
    const chunked::cancel_on_signals third(later.control);
    CHECK(!is_cancelled(later));
    send(number);
  }
  CHECK(!is_cancelled(early));
  CHECK(is_cancelled(late));
  CHECK(is_cancelled(later));
  CHECK(own_calls == 0);
  send(number);
  CHECK(own_calls == 1);
  static_cast<void>(std::signal(number, original));
}

TEST_CASE("a guard takes the signals that it names and no others") {
  const auto original = std::signal(SIGTERM, own_handler);
  const auto original_user = std::signal(SIGUSR1, own_handler);
  own_calls = 0;
  const chunked::options named = quiet(1s);
  const chunked::options usual = quiet(1s);
  {
    const chunked::cancel_on_signals guard(named.control, {SIGUSR1, SIGUSR2, SIGUSR1});
    send(SIGTERM);
    CHECK(own_calls == 1);
    const chunked::cancel_on_signals other(usual.control);
    const bool is_named = GENERATE(false, true);
    send(is_named ? SIGUSR1 : SIGTERM);
    CHECK(is_cancelled(named) == is_named);
    CHECK(is_cancelled(usual) == !is_named);
  }
  send(SIGUSR1);
  CHECK(own_calls == 2);
  static_cast<void>(std::signal(SIGTERM, original));
  static_cast<void>(std::signal(SIGUSR1, original_user));
}

TEST_CASE("a signal that no program survives is refused, and no handler changes") {
  const int number = GENERATE(SIGKILL, SIGSTOP, SIGSEGV, 0, -1, NSIG);
  const auto original = std::signal(SIGUSR1, own_handler);
  check_misuse("cannot take signal " + std::to_string(number),
               [&] { const chunked::cancel_on_signals guard({}, {SIGUSR1, number}); });
  check_misuse("was given no signal", [] { const chunked::cancel_on_signals guard({}, {}); });
  CHECK(std::signal(SIGUSR1, original) == own_handler);
}

using chunked::detail::signal_counter;

void wait_out_the_request() { std::this_thread::sleep_for(signal_counter::same_request + 1ms); }

TEST_CASE("the same signal a second time ends the process") {
  // By default, the system does nothing about SIGWINCH, and only stops a process for SIGTSTP.
  const auto [number, end] = GENERATE(table<int, int>({{SIGINT, -SIGINT},
                                                       {SIGTERM, -SIGTERM},
                                                       {SIGUSR1, -SIGUSR1},
                                                       {SIGXCPU, 0},
                                                       {SIGWINCH, 128 + SIGWINCH},
                                                       {SIGTSTP, 128 + SIGTSTP}}));
  const int requests = GENERATE(1, 2);
  forked child([&, own = number] {
    const chunked::cancel_on_signals guard({}, {own, SIGUSR2});
    send(SIGUSR2);
    for (int request = 0; request < requests; ++request) {
      wait_out_the_request();
      send(own);
    }
    return 0;
  });
  CHECK(child.wait() == (requests == 2 ? end : 0));
}

TEST_CASE("a signal that comes again at once is the same request") {
  const std::chrono::steady_clock::time_point first;
  signal_counter counter;
  CHECK_FALSE(counter.note_arrival(first));
  CHECK_FALSE(counter.note_arrival(first + 30ms));
  CHECK(counter.note_arrival(first + 60ms));
}

TEST_CASE("after a reset any signal but Ctrl-C is a first one again") {
  const int number = GENERATE(SIGINT, SIGTERM);
  forked child([&] {
    const chunked::control control;
    const chunked::cancel_on_signals guard(control);
    send(number);
    control.reset();
    wait_out_the_request();
    send(number);
    return 0;
  });
  CHECK(child.wait() == (number == SIGINT ? -SIGINT : 0));
}

TEST_CASE("a child that is forked under a guard may leave it, and cancels only itself") {
  const auto original = std::signal(SIGTERM, own_handler);
  const chunked::options options = quiet(1s);
  auto guard = std::make_unique<chunked::cancel_on_signals>(options.control);
  forked child([&] {
    send(SIGTERM);
    if (!chunked::detail::access::contents(options.control)->is_cancelled()) return 1;
    guard.reset();
    return std::signal(SIGTERM, SIG_DFL) == own_handler ? 0 : 2;
  });
  CHECK(child.wait() == 0);
  CHECK(!is_cancelled(options));
  send(SIGTERM);
  CHECK(is_cancelled(options));
  guard.reset();
  static_cast<void>(std::signal(SIGTERM, original));
}

}  // namespace
}  // namespace test
