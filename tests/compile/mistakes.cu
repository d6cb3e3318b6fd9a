// Each MISTAKE is one wrong call. Without one, the file compiles.

#include <chunked/chunked.cuh>

// NOLINTBEGIN(misc-use-internal-linkage): an unused internal kernel draws a warning

__global__ void sliced(int* /*data*/, int /*count*/ = 1, chunked::slice slice = {}) {
  slice.enter();
}
__global__ void plain(int* /*data*/) {}
__global__ void bare() {}
__global__ void slice_first(chunked::slice /*slice*/, int* /*data*/) {}
__global__ void by_reference(const int& /*count*/, chunked::slice slice = {}) { slice.enter(); }

struct takes_pointer {
  __device__ void operator()(int* /*data*/) const {}
};

void call([[maybe_unused]] int* data) {
#if MISTAKE == 1
  chunked_launch({1, 1}, plain, 0);
#elif MISTAKE == 2
  chunked_launch({1, 1}, {}, bare, data);
#elif MISTAKE == 3
  chunked_launch({1, 1}, slice_first, data);
#elif MISTAKE == 4
  chunked_launch({1, 1}, sliced, data);
#elif MISTAKE == 5
  chunked_launch({1, 1}, sliced, data, 1, chunked::slice{});
#elif MISTAKE == 6
  chunked_launch({1, 1}, sliced, 0, 1);
#elif MISTAKE == 7
  chunked_launch({1, 1}, sliced, static_cast<const int*>(data), "one");
#elif MISTAKE == 8
  chunked_launch({2.5, 1}, sliced, data, 1);
#elif MISTAKE == 9
  chunked::for_each_cpu(1, [](int*) {});
#elif MISTAKE == 10
  chunked_launch({1, 1}, by_reference, 5);
#elif MISTAKE == 11
  chunked::for_each(1, takes_pointer{});
#elif MISTAKE == 12
  chunked::for_each(1, plain);
#elif MISTAKE == 13
  chunked::for_each_range(1, [](std::uint64_t) {});
#elif MISTAKE == 14
  chunked::checkpoint{}.keep(static_cast<const int*>(data), 1);
#elif MISTAKE == 15
  chunked::checkpoint{}.keep(&data, 1);
#else
  chunked_launch({1, 1}, plain, data);
  chunked_launch({1, 1}, {}, bare);
  chunked_launch({1, 1}, by_reference, *data);
  enum : unsigned char { threads = 64 };
  chunked_launch({{2, 2}, threads, 0, nullptr}, sliced, data, 1L);
  chunked_launch({1U, dim3(8, 8)}, {std::chrono::milliseconds(16)}, sliced, nullptr, 1);
#endif
}
// NOLINTEND(misc-use-internal-linkage)
