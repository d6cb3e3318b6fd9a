#pragma once

#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>

namespace test {

inline std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  return free;
}

}  // namespace test
