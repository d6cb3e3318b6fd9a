// A source file that does without the library, that INCLUDES it, or that also CALLS it.

#if defined(INCLUDES) || defined(CALLS)
#include <chunked/chunked.cuh>
#endif

// NOLINTBEGIN(misc-use-internal-linkage): or nothing would be compiled
#ifdef CALLS
__global__ void scale(float* values, chunked::slice slice = {}) {
  slice.enter();
  values[blockIdx.x] *= 2;
}

void run(float* values, unsigned count) { chunked_launch({count, 1}, scale, values); }
#else
__global__ void scale(float* values) { values[blockIdx.x] *= 2; }

void run(float* values, unsigned count) { scale<<<count, 1>>>(values); }
#endif
// NOLINTEND(misc-use-internal-linkage)
