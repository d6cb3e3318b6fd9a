#pragma once

#include <device_array.hpp>

#include <chunked/chunked.hpp>

#include <cuda_runtime_api.h>

#include <charconv>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

namespace example {

inline void check_finished(const chunked::report& report) {
  if (report.outcome == chunked::outcome::cancelled) throw std::runtime_error("cancelled");
}

inline int positive_argument(const std::string& name, const std::string& text) {
  int value = 0;
  const char* const last = text.data() + text.size();
  if (std::from_chars(text.data(), last, value).ptr != last || value <= 0) {
    throw std::runtime_error(name + " is a positive whole number, not '" + text + "'");
  }
  return value;
}

/// Runs an example on the GPU. `run` returns whether its result matched the reference.
template <class Run>
int exit_status(const Run& run) {
  try {
    int devices = 0;
    check(cudaGetDeviceCount(&devices), "this example needs a GPU");
    if (run()) return 0;
    std::cerr << "the result differs from the reference\n";
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
  }
  return 1;
}

}  // namespace example
