// Lanes wait for another of their warp by calling a function, which a job's kernel has inlined.
// They hang if the inlined copy does not let that lane run.

#include "job_checks.hpp"

#include <generator/compile_to_ptx.hpp>

#include <string>

namespace unedited {
namespace {

/// Lane 0 of each block works, and passes its result to the block's other threads.
constexpr const char* relay_source = R"(
  extern "C" __global__ void relay(unsigned* out, unsigned* flags, int n) {
    __shared__ unsigned result;
    if (threadIdx.x == 0) prepare();
    __syncthreads();
    if (threadIdx.x == 0) {
      unsigned x = blockIdx.x;
      for (int i = 0; i < n; ++i) x = (x ^ (x >> 15)) * 747796405 + 1;
      result = x;
      __threadfence_block();
      announce(flags);
    } else {
      while (!is_announced(flags)) {}
      __threadfence_block();
    }
    __syncwarp();
    out[blockIdx.x * blockDim.x + threadIdx.x] = result;
  }
)";

/// @param signal Defines prepare, announce and is_announced.
void check_relay(const std::string& signal, const std::string& architecture) {
  const chunked::ptx_kernel kernel(
      test::compile_to_ptx({signal + relay_source}, {"--gpu-architecture=" + architecture}),
      "relay");
  words expected;
  for (unsigned block = 0; block < test_blocks; ++block) {
    unsigned x = block;
    for (int i = 0; i < test_steps; ++i) x = (x ^ (x >> 15U)) * 747'796'405 + 1;
    expected.insert(expected.end(), test_threads, x);
  }
  const device_words out{words(all_threads)};
  const device_words flags{words(test_blocks)};
  check_sliced(chunked_launch({test_blocks, test_threads}, test::stressed(), kernel, out.data(),
                              flags.data(), test_steps));
  check_same(out.to_vector(), expected);
}

TEST_CASE_METHOD(on_gpu, "a wait ends whose callee reads through the L1 cache", "[yields]") {
  check_relay(R"(
    __device__ void prepare() {}
    __device__ void announce(unsigned* flags) { __stwb(flags + blockIdx.x, 1); }
    __device__ __noinline__ bool is_announced(const unsigned* flags) {
      return __ldca(flags + blockIdx.x) != 0;
    })",
              "compute_75");
}

TEST_CASE_METHOD(on_gpu, "a wait ends whose callee tests an mbarrier", "[yields]") {
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), "cannot ask the GPU");
  if (major < 8) SKIP("mbarrier needs compute capability 8.0");
  check_relay(R"(
    __shared__ unsigned long long gate;
    __device__ void prepare() { asm volatile("mbarrier.init.b64 [%0], 1;" ::"l"(&gate) : "memory"); }
    __device__ void announce(unsigned*) {
      asm volatile("mbarrier.arrive.b64 _, [%0];" ::"l"(&gate) : "memory");
    }
    __device__ __noinline__ bool is_announced(const unsigned*) {
      unsigned is_open;
      asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                   : "=r"(is_open) : "l"(&gate) : "memory");
      return is_open != 0;
    })",
              "compute_80");
}

}  // namespace
}  // namespace unedited
