// A program of the runtime API.

#include <launcher/programs/process_scenarios.cuh>
#include <launcher/programs/runtime_steps.cuh>

#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

using namespace scenario;

namespace {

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
/// @tparam FollowsNew Whether a launch of another kernel, with a new number, comes before each.
template <bool FollowsNew>
void by_data(int trips) {
  unsigned* const values = zeros();
  auto* const told = reinterpret_cast<int*>(zeros());
  int round = 0;
  for (const int now : {10, 2 * trips, 2 * trips}) {
    check(cudaMemcpy(told, &now, sizeof now, cudaMemcpyDefault));
    if (FollowsNew) mix<<<blocks, threads>>>(values, ++round);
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

/// Each launch has a new number, and only the last, which follows a pause, is long.
void late_without_ptx(int trips) {
  auto* const values = reinterpret_cast<float*>(zeros());
  for (int i = 0; i < 80; ++i) churn<<<blocks, threads>>>(values, i);
  check(cudaDeviceSynchronize());
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  churn<<<blocks, threads>>>(values, 4 * trips);
  print(reinterpret_cast<unsigned*>(values));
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

/// The same, where the kernel that waits is queued behind launches like it, which do not.
void producer_after_many(int trips) {
  unsigned* const values = zeros();
  unsigned* const written = zeros();
  add<<<1, 1>>>(written, 1);
  cudaFuncAttributes loaded{};
  check(cudaFuncGetAttributes(&loaded, mix));
  check(cudaFuncGetAttributes(&loaded, await_word));
  check(cudaDeviceSynchronize());
  cudaStream_t waiting = new_stream();
  cudaStream_t other = new_stream();
  add_slowly<<<1, 1, 0, waiting>>>(written, trips);
  for (int i = 0; i <= 100; ++i) await_word<<<1, 1, 0, waiting>>>(i < 100 ? written : values);
  mix<<<1, threads, 0, other>>>(values, trips);
  print(values);
}

/// In one stream no two kernels overlap, whichever comes first. Each adds to what it has read.
template <bool InGraph>
void in_one_stream(int trips) {
  unsigned* const values = zeros();
  add<<<blocks, threads>>>(values, 1);
  cudaStream_t recording = new_stream();
  cudaGraphExec_t adding = nullptr;
  check(cudaGraphInstantiateWithFlags(
      &adding, capture(recording, [&] { add<<<blocks, threads, 0, recording>>>(values, 1); }), 0));
  std::thread other([=] { add_slowly<<<blocks, threads>>>(values, trips); });
  for (int i = 0; i < 100; ++i) {
    if (InGraph) {
      check(cudaGraphLaunch(adding, nullptr));
    } else {
      add<<<blocks, threads>>>(values, 1);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  other.join();
  print(values);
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
                        {"by_data", by_data<false>},
                        {"by_data_after_new", by_data<true>},
                        {"with_attribute", with_attribute},
                        {"without_ptx", without_ptx},
                        {"late_without_ptx", late_without_ptx},
                        {"wrong_launch", wrong_launch},
                        {"fault", fault},
                        {"reset", reset},
                        {"producer_last", producer_last},
                        {"producer_after_many", producer_after_many},
                        {"forked", forked},
                        {"known_producer_last", known_producer_last},
                        {"in_one_stream", in_one_stream<false>},
                        {"graph_in_one_stream", in_one_stream<true>},
                        {"replayed", replayed},
                        {"behind", behind},
                        {"particular", particular},
                        {"endless", endless},
                        {"handled", handled},
                        {"handled_in_graph", handled_in_graph}});
}
