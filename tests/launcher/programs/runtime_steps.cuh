#pragma once

#include <launcher/programs/kernels.cuh>
#include <launcher/programs/scenario.hpp>

#include <vector>

// What the scenarios of the runtime API are made of.
namespace scenario {

using namespace kernels;

inline unsigned* zeros() {
  void* memory = nullptr;
  const std::vector<unsigned> values(words);
  check(cudaMalloc(&memory, sizeof(unsigned) * values.size()));
  check(cudaMemcpy(memory, values.data(), sizeof(unsigned) * values.size(), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  return static_cast<unsigned*>(memory);
}

inline void print(const unsigned* on_device) {
  std::vector<unsigned> values(words);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(values.data(), on_device, sizeof(unsigned) * values.size(), cudaMemcpyDefault));
  print_checksum(values);
}

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline void in_order(int trips) {
  unsigned* const values = zeros();
  mix<<<blocks, threads>>>(values, trips);
  add<<<blocks, threads>>>(values, 5);
  mix<<<blocks, threads>>>(values, trips + 1);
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

inline void launch_graph(cudaGraph_t graph, cudaStream_t stream, int times) {
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiateWithFlags(&instance, graph, 0));
  for (int i = 0; i < times; ++i) check(cudaGraphLaunch(instance, stream));
}

}  // namespace scenario
