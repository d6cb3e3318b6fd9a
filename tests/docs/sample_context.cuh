#pragma once

// The headers and names that the samples of the manual take for granted.

#include <chunked/chunked.cuh>

#include <cooperative_groups.h>
#include <curand_kernel.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <future>
#include <string>
#include <utility>
#include <vector>

using pixel = uchar4;

__device__ inline float trace(int sample) { return static_cast<float>(sample); }
