#include <interpreter/interpreted_cuda.hpp>

#include <chunked/detail/cuda/event_watcher.hpp>

#include <catch2/catch_test_macros.hpp>

#include <pthread.h>

#include <chrono>
#include <csignal>

namespace test::event_watcher_tests {
namespace {

TEST_CASE("the thread that waits for a slice takes none of the program's signals") {
  interpreted_cuda cuda;
  sigset_t blocked{};
  cuda.on_synchronize_in = [&] { pthread_sigmask(SIG_SETMASK, nullptr, &blocked); };
  int event = 0;
  chunked::detail::event_watcher watcher;
  watcher.wait_until(cuda, reinterpret_cast<cudaEvent_t>(&event), {},
                     std::chrono::steady_clock::now());
  watcher.finish();
  CHECK(sigismember(&blocked, SIGTERM) == 1);
  CHECK(sigismember(&blocked, SIGUSR1) == 1);
}

}  // namespace
}  // namespace test::event_watcher_tests
