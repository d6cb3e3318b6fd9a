#pragma once

#include <cstddef>

// Device algorithms of CUB and Thrust, which launch kernels that know nothing of the library. They
// throw if CUDA fails.
namespace test::foreign {

/// All three are in device memory.
struct buffers {
  const unsigned* in;
  int count;
  unsigned* out;  ///< Has room for count + 256 words.
  void* scratch;
  std::size_t scratch_bytes;
};

void cub_sort(const buffers& on);
void cub_scan(const buffers& on);
/// Sums floats, whose result depends on the order.
void cub_reduce(const buffers& on);
void cub_select(const buffers& on);
void cub_histogram(const buffers& on);

/// A merge sort, while cub_sort is a radix sort.
void thrust_sort(const buffers& on);
void thrust_scan(const buffers& on);
void thrust_reduce(const buffers& on);
void thrust_select(const buffers& on);

}  // namespace test::foreign
