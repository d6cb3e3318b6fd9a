// A source file that does without the library, or that includes its HEADER. With that it may also
// make a CALL, with or without OPTIONS, of a kernel that is edited or else REWRITTEN.

#ifdef HEADER
#include HEADER
#endif

// NOLINTBEGIN(misc-use-internal-linkage): or nothing would be compiled
#ifdef CALL
#ifdef REWRITTEN
__global__ void scale(float* values) { values[blockIdx.x] *= 2; }
#else
__global__ void scale(float* values, chunked::slice slice = {}) {
  slice.enter();
  values[blockIdx.x] *= 2;
}
#endif

void run(float* values, unsigned count) {
#ifdef OPTIONS
  chunked_launch({count, 1}, chunked::options{chunked::duration{0.016}}, scale, values);
#else
  chunked_launch({count, 1}, scale, values);
#endif
}
#else
__global__ void scale(float* values) { values[blockIdx.x] *= 2; }

void run(float* values, unsigned count) { scale<<<count, 1>>>(values); }
#endif
// NOLINTEND(misc-use-internal-linkage)
