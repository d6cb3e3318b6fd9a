#pragma once

#include "workload.hpp"

#include <memory>

namespace bench {

/// The first GPU, or null if there is none that CUDA can use.
std::unique_ptr<machine> find_gpu();

std::unique_ptr<machine> simulate_gpu();

}  // namespace bench
