#include <compilers/part.hpp>

#include <chunked/chunked.cuh>

namespace {

__global__ void add_one(unsigned* value, chunked::slice slice = {}) {
  slice.enter();
  ++*value;
}

chunked::report increment(unsigned* value, const chunked::options& options) {
  return chunked_launch({1, 1}, options, add_one, value);
}

}  // namespace

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
part per_thread_part() { return {{1, 1}, 1, increment}; }
#else
part legacy_part() { return {{1, 1}, 1, increment}; }
#endif
