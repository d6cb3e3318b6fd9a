// A program of the runtime API.

#include <launcher/programs/kernels.cuh>
#include <launcher/programs/scenario.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

using namespace kernels;
using scenario::blocks;
using scenario::check;
using scenario::threads;

volatile std::sig_atomic_t signals = 0;

unsigned* zeros() {
  void* memory = nullptr;
  const std::vector<unsigned> values(scenario::words);
  check(cudaMalloc(&memory, sizeof(unsigned) * values.size()));
  check(cudaMemcpy(memory, values.data(), sizeof(unsigned) * values.size(), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  return static_cast<unsigned*>(memory);
}

void print(const unsigned* on_device) {
  std::vector<unsigned> values(scenario::words);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(values.data(), on_device, sizeof(unsigned) * values.size(), cudaMemcpyDefault));
  scenario::print_checksum(values);
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void in_order(int trips) {
  unsigned* const values = zeros();
  mix<<<blocks, threads>>>(values, trips);
  add<<<blocks, threads>>>(values, 5);
  mix<<<blocks, threads>>>(values, trips + 1);
  print(values);
}

void on_threads(int trips) {
  const std::vector<unsigned*> all{zeros(), zeros(), zeros()};
  std::vector<std::thread> running;
  running.reserve(all.size());
  for (unsigned* const values : all) {
    running.emplace_back([=] {
      mix<<<blocks, threads, 0, values == all[0] ? nullptr : new_stream()>>>(values, trips);
      check(cudaDeviceSynchronize());
    });
  }
  for (std::thread& one : running) one.join();
  for (const unsigned* const values : all) print(values);
}

void cooperative(int trips) {
  unsigned* values = zeros();
  void* arguments[] = {static_cast<void*>(&values), &trips};
  check(cudaLaunchCooperativeKernel(exchange, blocks, threads, arguments));
  print(values);
}

template <class Launch>
cudaGraph_t capture(cudaStream_t stream, const Launch& launch) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void launch_graph(cudaGraph_t graph, cudaStream_t stream, int times) {
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiateWithFlags(&instance, graph, 0));
  for (int i = 0; i < times; ++i) check(cudaGraphLaunch(instance, stream));
}

void captured(int trips) {
  unsigned* const values = zeros();
  cudaStream_t stream = new_stream();
  launch_graph(capture(stream,
                       [&] {
                         mix<<<blocks, threads, 0, stream>>>(values, trips);
                         add<<<blocks, threads, 0, stream>>>(values, 5);
                       }),
               stream, 2);
  print(values);
}

void cloned(int trips) {
  unsigned* const values = zeros();
  cudaStream_t stream = new_stream();
  cudaGraph_t copy = nullptr;
  check(cudaGraphClone(&copy, capture(stream, [&] { mix<<<1, 1, 0, stream>>>(values, trips); })));
}

/// Only the addresses change, and then a number.
void repeated(int trips) {
  const std::vector<unsigned*> both{zeros(), zeros()};
  for (unsigned i = 0; i < 20; ++i) {
    mix<<<blocks, threads>>>(both[i % 2], 10);
    add<<<blocks, threads>>>(both[0], i);
    check(cudaDeviceSynchronize());
  }
  mix<<<blocks, threads>>>(both[0], trips);
  print(both[0]);
}

/// Only a number changes that decides nothing, and then the one that does.
void seeded(int trips) {
  unsigned* const values = zeros();
  for (unsigned i = 0; i < 20; ++i) {
    mix_with<<<blocks, threads>>>(values, i < 19 ? 500 : trips, i);
    check(cudaDeviceSynchronize());
  }
  print(values);
}

/// The same launch is short, and then twice long. The pauses are those of a notebook.
void by_data(int trips) {
  unsigned* const values = zeros();
  auto* const told = reinterpret_cast<int*>(zeros());
  for (const int now : {10, 2 * trips, 2 * trips}) {
    check(cudaMemcpy(told, &now, sizeof now, cudaMemcpyDefault));
    mix_as_told<<<blocks, threads>>>(values, told);
    print(values);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  }
}

void with_attribute(int trips) {
  unsigned* const values = zeros();
  cudaLaunchAttribute priority{cudaLaunchAttributePriority, {}, {}};
  const cudaLaunchConfig_t config{blocks, threads, 0, nullptr, &priority, 1};
  check(cudaLaunchKernelEx(&config, mix, values, 2 * trips));
  print(values);
}

void without_ptx(int trips) {
  unsigned* const values = zeros();
  for (int i = 0; i < 2; ++i)
    churn<<<blocks, threads>>>(reinterpret_cast<float*>(values), 4 * trips);
  print(values);
}

void wrong_launch(int trips) {
  unsigned* const values = zeros();
  mix<<<blocks, 2000>>>(values, trips);
  std::printf("the launch gave %d\n", cudaGetLastError());
  in_order(trips);
}

void fault(int trips) {
  mix<<<blocks, threads>>>(nullptr, trips);
  std::printf("the launch gave %d\n", cudaGetLastError());
  check(cudaDeviceSynchronize());
}

void reset(int trips) {
  in_order(trips);
  check(cudaDeviceReset());
  in_order(trips);
}

/// The first kernel ends only after the second has run.
void producer_last(int trips) {
  unsigned* const values = zeros();
  cudaFuncAttributes loaded{};
  check(cudaFuncGetAttributes(&loaded, mix));
  cudaStream_t other = new_stream();
  await_word<<<1, 1, 0, new_stream()>>>(values);
  mix<<<1, threads, 0, other>>>(values, trips);
  print(values);
}

/// The same, where the second has run before, but needs another sliced form.
void known_producer_last(int /*trips*/) {
  unsigned* const values = zeros();
  cudaStream_t other = new_stream();
  mix_rounds<<<1, threads, 0, other>>>(zeros(), 3, 2);
  check(cudaDeviceSynchronize());
  await_word<<<1, 1, 0, new_stream()>>>(values);
  mix_rounds<<<1, threads, 0, other>>>(values, 3, 20'000);
  print(values);
}

/// In one stream no two kernels overlap, whichever comes first. Each adds to what it has read.
void in_one_stream(int trips) {
  unsigned* const values = zeros();
  add<<<blocks, threads>>>(values, 1);
  std::thread other([=] { add_slowly<<<blocks, threads>>>(values, trips); });
  for (int i = 0; i < 100; ++i) {
    add<<<blocks, threads>>>(values, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  other.join();
  print(values);
}

/// It traps what a simulation would, and waits for a signal as a server does.
void particular(int trips) {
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

void forked(int trips) {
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
void endless(int trips) {
  unsigned* const values = zeros();
  await_word<<<1, 1>>>(values);
  std::puts("running");
  mix<<<blocks, threads>>>(values, trips);
  print(values);
}

/// It sets its handler only after its first launch, as a notebook does.
void survive(void (*launch_endless)(), int trips) {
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

void handled(int trips) {
  survive([] { await_word<<<1, 1>>>(zeros()); }, trips);
}

void handled_in_graph(int trips) {
  survive(
      [] {
        const unsigned* const values = zeros();
        cudaStream_t stream = new_stream();
        launch_graph(capture(stream, [&] { await_word<<<1, 1, 0, stream>>>(values); }), stream, 2);
      },
      trips);
}

}  // namespace

int main(int count, char** arguments) {
  return scenario::run(count, arguments,
                       {{"in_order", in_order},
                        {"on_threads", on_threads},
                        {"cooperative", cooperative},
                        {"captured", captured},
                        {"cloned", cloned},
                        {"repeated", repeated},
                        {"seeded", seeded},
                        {"by_data", by_data},
                        {"with_attribute", with_attribute},
                        {"without_ptx", without_ptx},
                        {"wrong_launch", wrong_launch},
                        {"fault", fault},
                        {"reset", reset},
                        {"producer_last", producer_last},
                        {"forked", forked},
                        {"known_producer_last", known_producer_last},
                        {"in_one_stream", in_one_stream},
                        {"particular", particular},
                        {"endless", endless},
                        {"handled", handled},
                        {"handled_in_graph", handled_in_graph}});
}
