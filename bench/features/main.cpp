#include "protein_search.hpp"

#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (argc != 1 && argc != 3) {
      std::cerr << "usage: feature_benchmarks [QUERY.fa DB.fa] [--benchmark_...]\n";
      return 2;
    }
    cudaDeviceProp device{};
    if (const cudaError_t status = cudaGetDeviceProperties(&device, 0); status != cudaSuccess) {
      std::cerr << "feature_benchmarks: no usable GPU: " << cudaGetErrorString(status) << '\n';
      return 1;
    }
    benchmark::AddCustomContext("gpu", device.name);
    if (argc == 3) bench::register_protein_search(argv[1], argv[2]);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    return 0;
  } catch (const std::exception& problem) {
    std::cerr << "feature_benchmarks: " << problem.what() << '\n';
    return 1;
  }
}
