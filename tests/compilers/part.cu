#include <compilers/part.hpp>

#include <chunked/chunked.cuh>

namespace {

__global__ void add_one(unsigned* value, chunked::slice slice = {}) {
  slice.enter();
  ++*value;
}

__global__ void count_up(unsigned* value, chunked::slice slice = {}) {
  slice.enter();
  __shared__ unsigned count;
  count = 0;
  slice.loop(0, 100, [](int /*i*/) { ++count; });
  *value = count;
}

chunked::report increment(unsigned* value, const chunked::options& options) {
  return chunked_launch({1, 1}, options, add_one, value);
}

chunked::report count_in_shared(unsigned* value, const chunked::options& options) {
  return chunked_launch({1, 1}, options, count_up, value);
}

chunked::report launch_badly() {
  return chunked::for_each_range(
      1, [](std::uint64_t /*begin*/, std::uint64_t /*end*/) { add_one<<<1, 4096>>>(nullptr); });
}

}  // namespace

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
part per_thread_part() { return {{1, 1}, 1, increment, count_in_shared, launch_badly}; }
#else
part legacy_part() { return {{1, 1}, 1, increment, count_in_shared, launch_badly}; }

// These keep the functions in the library, so that the test of its exports sees them.
template <class... Params>
using queuer = chunked::queued_job (*)(const chunked::launch_shape&, const chunked::options&,
                                       void (*)(Params...));
// NOLINTBEGIN(misc-use-internal-linkage): the compiler would drop them
queuer<> queue_unedited = chunked::enqueue;
queuer<chunked::slice> queue_edited = chunked::enqueue;
// NOLINTEND(misc-use-internal-linkage)
#endif
