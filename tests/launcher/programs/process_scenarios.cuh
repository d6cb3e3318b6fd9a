#pragma once

#include <launcher/programs/runtime_steps.cuh>

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

// The scenarios with signals and other processes.
namespace scenario {

inline volatile std::sig_atomic_t signals = 0;

/// It traps what a simulation would, and waits for a signal as a server does.
inline void particular(int trips) {
  unsigned* const values = zeros();
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  mix<<<blocks, threads>>>(values, trips);
  print(values);
  sigset_t wanted{};
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGTERM);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  int number = 0;
  check(sigwait(&wanted, &number));
}

inline void forked(int trips) {
  in_order(trips);
  const pid_t child = fork();
  if (child == 0) std::exit(3);
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("the child gave %d\n", WEXITSTATUS(status));
  // NOLINTNEXTLINE(bugprone-command-processor)
  check(std::system("echo from a shell"));
  std::exit(7);
}

/// The second kernel has yet to be loaded, which waits for the first.
inline void endless(int trips) {
  unsigned* const values = zeros();
  await_word<<<1, 1>>>(values);
  std::puts("running");
  mix<<<blocks, threads>>>(values, trips);
  print(values);
}

/// It sets its handler only after its first launch, as a notebook does.
inline void survive(void (*launch_endless)(), int trips) {
  launch_endless();
  const sighandler_t handler = [](int /*number*/) { signals = signals + 1; };
  const bool had_default = std::signal(SIGINT, handler) == SIG_DFL;
  struct sigaction now{};
  sigaction(SIGINT, nullptr, &now);
  std::printf("running, and sees its own handlers: %s\n",
              had_default && now.sa_handler == handler ? "yes" : "no");
  check(cudaDeviceSynchronize());
  std::printf("signals: %d\n", signals);
  in_order(trips);
}

inline void handled(int trips) {
  survive([] { await_word<<<1, 1>>>(zeros()); }, trips);
}

inline void handled_in_graph(int trips) {
  survive(
      [] {
        const unsigned* const values = zeros();
        cudaStream_t stream = new_stream();
        launch_graph(capture(stream, [&] { await_word<<<1, 1, 0, stream>>>(values); }), stream, 2);
      },
      trips);
}

inline void await_signal() {
  static_cast<void>(std::signal(SIGINT, [](int /*number*/) { signals = 1; }));
  std::puts("running");
  while (signals == 0) std::this_thread::yield();
}

/// After the signal it launches a kernel and a graph, while endless graphs are still queued.
inline void replayed(int trips) {
  unsigned* const values = zeros();
  const unsigned* const never = zeros();
  cudaStream_t stream = new_stream();
  cudaGraph_t finite = capture(stream, [&] { mix<<<blocks, threads, 0, stream>>>(values, trips); });
  launch_graph(capture(stream, [&] { await_word<<<1, 1, 0, stream>>>(never); }), stream, 20);
  await_signal();
  add<<<blocks, threads, 0, stream>>>(values, 0);
  launch_graph(finite, stream, 1);
  add<<<blocks, threads, 0, stream>>>(values, 5);
  mix<<<blocks, threads, 0, stream>>>(values, trips + 1);
  print(values);
}

/// Two threads launch an endless kernel on one stream, and each launches again once that returns.
inline void behind(int trips) {
  unsigned* const never = zeros();
  add<<<blocks, threads>>>(never, 0);
  const auto launch = [=] {
    await_word<<<1, 1>>>(never);
    add<<<blocks, threads>>>(never, 0);
  };
  std::thread first(launch);
  std::thread second(launch);
  std::this_thread::sleep_for(std::chrono::seconds(1));
  await_signal();
  first.join();
  second.join();
  in_order(trips);
}

}  // namespace scenario
