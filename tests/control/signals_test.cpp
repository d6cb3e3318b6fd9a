#include <support/observer.hpp>

#include <chunked/chunked.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sys/wait.h>
#include <unistd.h>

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

TEST_CASE("a second Ctrl-C ends the process") {
  const int presses = GENERATE(1, 2);
  const pid_t child = fork();
  if (child == 0) {
    const chunked::cancel_on_signals guard{chunked::control{}};
    send(SIGTERM);
    for (int press = 0; press < presses; ++press) send(SIGINT);
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK((WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status)) ==
        (presses == 2 ? SIGINT : 0));
}

}  // namespace
}  // namespace test
