#pragma once

#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/module_local.hpp>

#include <cuda_runtime_api.h>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

inline int current_device() {
  int device = 0;
  cuda_check(cudaGetDevice(&device), "finding the current device");
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute, int ordinal = current_device()) {
  int value = 0;
  cuda_check(cudaDeviceGetAttribute(&value, attribute, ordinal), "examining the device");
  return value;
}

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
