#pragma once

// Jobs for control/control_gpu_test.cpp.

#include <chunked/chunked.hpp>

#include <cstdint>

namespace test {

enum class entry_point { slice, compact_slice, for_each, for_each_range };

/// Adds one to each of `size` counters, at about 0.4 microseconds each, or 10 by ranges.
chunked::report add_one(entry_point way, const chunked::options& options, cudaStream_t stream,
                        unsigned* counters, std::uint64_t size);

/// Sets the flag, and then runs for hours.
chunked::report run_for_hours(const chunked::launch_shape& shape, const chunked::options& options,
                              int* runs);

/// Queues a kernel that takes a tenth of a second.
void queue_delay(cudaStream_t stream);

}  // namespace test
