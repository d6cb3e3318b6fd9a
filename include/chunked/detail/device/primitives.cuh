#pragma once

#include <cuda_runtime_api.h>

// All that the device protocol needs from the hardware. A compiler that is not a CUDA compiler
// sees only declarations, which the block simulator in the tests defines.

#ifdef __CUDA_ARCH__
#define CHUNKED_DETAIL_PRAGMA(text) _Pragma(#text)
#define CHUNKED_DETAIL_UNROLL(times) CHUNKED_DETAIL_PRAGMA(unroll times)
#else
#define CHUNKED_DETAIL_UNROLL(times)
#endif

// Inlining keeps a loop's variables in registers. Under -G it would only make the kernel so large
// that nvcc gives up on its debug information, with a warning that comes and goes between builds.
#ifdef __CUDACC_DEBUG__
#define CHUNKED_DETAIL_INLINE inline
#else
#define CHUNKED_DETAIL_INLINE __forceinline__
#endif

namespace chunked::detail {

/// The type of CUDA's 64-bit atomics.
using word = unsigned long long;

inline constexpr unsigned word_bits = 64;
inline constexpr unsigned warp_lanes = 32;

namespace gpu {

#ifdef __CUDACC__

__device__ inline dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
__device__ inline dim3 block_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
__device__ inline dim3 block_size() { return {blockDim.x, blockDim.y, blockDim.z}; }
__device__ inline dim3 grid_size() { return {gridDim.x, gridDim.y, gridDim.z}; }

/// Nanoseconds, the same on all multiprocessors.
__device__ inline word clock() {
  word now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// The multiprocessor's cycle counter, which is much quicker to read.
__device__ inline unsigned cycles() {
  unsigned now = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
  return now;
}

/// Lets other threads run for about this long.
__device__ inline void pause([[maybe_unused]] unsigned nanoseconds) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  __nanosleep(nanoseconds);
#endif
}

// Barriers for the whole block, all of whose threads must reach the same call.
__device__ inline void barrier_in_step() { __syncthreads(); }
/// Tells every thread whether any voted true.
__device__ inline bool vote_in_step(bool vote) { return __syncthreads_or(vote ? 1 : 0) != 0; }

// Barriers for those threads of the block that have not exited, which may come from different
// loops. The lanes of a warp must still execute one and the same instruction, so these are not
// inlined. PTX's unaligned `barrier.red` is no way out: on sm_90 it leaves out lanes of a divergent
// warp. They are static so that -rdc=true does not make callers reserve registers for an unknown
// function.
[[maybe_unused]] static __device__ __noinline__ bool vote_any(bool vote) {
  return __syncthreads_or(vote ? 1 : 0) != 0;
}
[[maybe_unused]] static __device__ __noinline__ unsigned count_threads() {
  return static_cast<unsigned>(__syncthreads_count(1));
}
__device__ inline void barrier() { vote_any(false); }

/// Like vote_any(), for the warp.
__device__ inline bool warp_vote_any(bool vote) { return __any_sync(~0U, vote ? 1 : 0) != 0; }

// Shared memory by its address in the shared window. A pointer from __cvta_shared_to_generic()
// makes nvcc 13.0 hang on a helper that is not inlined and takes the slice by reference.
__device__ inline void read_shared(unsigned address, unsigned char& value) {
  unsigned wide = 0;
  asm volatile("ld.shared.u8 %0, [%1];" : "=r"(wide) : "r"(address) : "memory");
  value = static_cast<unsigned char>(wide);
}
__device__ inline void read_shared(unsigned address, uint4& value) {
  asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "r"(address)
               : "memory");
}
__device__ inline void write_shared(unsigned address, unsigned char value) {
  asm volatile("st.shared.u8 [%0], %1;" : : "r"(address), "r"(unsigned{value}) : "memory");
}
__device__ inline void write_shared(unsigned address, uint4 value) {
  asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};"
               :
               : "r"(address), "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w)
               : "memory");
}

__device__ inline bool is_global(const void* address) { return __isGlobal(address) != 0; }

/// The same value, about which the compiler then knows nothing.
__device__ inline unsigned opaque(unsigned value) {
  asm("" : "+r"(value));
  return value;
}
__device__ inline word opaque(word value) {
  asm("" : "+l"(value));
  return value;
}

/// Fails the launch.
__device__ inline void trap() { __trap(); }

/// Ends the thread, however deep in calls it is.
[[noreturn]] __device__ inline void exit_thread() {
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

// For words that other blocks of the same launch change.
__device__ inline word load(const word& source) {
  return static_cast<const volatile word&>(source);
}
__device__ inline void store(word& target, word value) {
  static_cast<volatile word&>(target) = value;
}
__device__ inline word compare_and_swap(word& target, word expected, word value) {
  return atomicCAS(&target, expected, value);
}
__device__ inline word atomic_add(word& target, word value) { return atomicAdd(&target, value); }
__device__ inline void atomic_or(word& target, word value) { atomicOr(&target, value); }
__device__ inline void atomic_max(word& target, word value) { atomicMax(&target, value); }
__device__ inline void atomic_xor(word& target, word value) { atomicXor(&target, value); }
/// Whoever sees one of this thread's later writes also sees its earlier ones. Anywhere in a kernel,
/// it makes the compiler choose the slower form of all that kernel's atomics.
__device__ inline void fence() { __threadfence(); }

__device__ inline unsigned count_ones(word bits) { return static_cast<unsigned>(__popcll(bits)); }
/// The position of the highest set bit, counted from 1.
__device__ inline unsigned bit_width(word bits) {
  return 64U - static_cast<unsigned>(__clzll(static_cast<long long>(bits)));
}

#else

dim3 thread_index();
dim3 block_index();
dim3 block_size();
dim3 grid_size();
word clock();
unsigned cycles();
void pause(unsigned nanoseconds);
void barrier_in_step();
bool vote_in_step(bool vote);
bool vote_any(bool vote);
unsigned count_threads();
void barrier();
bool warp_vote_any(bool vote);
void read_shared(unsigned address, unsigned char& value);
void read_shared(unsigned address, uint4& value);
void write_shared(unsigned address, unsigned char value);
void write_shared(unsigned address, uint4 value);
bool is_global(const void* address);
template <class Bits>
Bits opaque(Bits value) {
  return value;
}
void trap();
[[noreturn]] void exit_thread();
word load(const word& source);
void store(word& target, word value);
word compare_and_swap(word& target, word expected, word value);
word atomic_add(word& target, word value);
void atomic_or(word& target, word value);
void atomic_max(word& target, word value);
void atomic_xor(word& target, word value);
void fence();
unsigned count_ones(word bits);
unsigned bit_width(word bits);

#endif

}  // namespace gpu
}  // namespace chunked::detail
