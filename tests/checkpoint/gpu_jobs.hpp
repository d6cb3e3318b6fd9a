#pragma once

#include <chunked/chunked.hpp>

#include <cstdint>

// Jobs for checkpoint/runtime_gpu_test.cpp.

namespace test {

/// Adds 1 to each counter, in 100 steps through shared memory. With `crowded`, the kernel is given
/// so little shared memory that a multiprocessor holds few of its blocks.
chunked::report count_in_shared(unsigned* counters, unsigned blocks, cudaStream_t stream,
                                const chunked::options& options, bool crowded = false);

/// Queues a kernel that adds 1 to each counter of the range.
void count_on_stream(unsigned* counters, std::uint64_t begin, std::uint64_t end,
                     cudaStream_t stream);

/// Queues a kernel that waits, and then sets a value.
void write_after(chunked::duration wait, unsigned* target, unsigned value, cudaStream_t stream);

/// The host's stand-in for a __device__ array of 4, and its address on the device.
unsigned* device_variable();
unsigned* address_of_device_variable();

/// A job in which one block writes far outside any allocation.
chunked::report write_out_of_bounds(unsigned* counters, unsigned blocks, unsigned bad_block,
                                    const chunked::options& options);

}  // namespace test
