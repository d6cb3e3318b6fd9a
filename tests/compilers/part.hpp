#pragma once

#include <chunked/chunked.hpp>

/// What one source file gets when it names no stream.
struct part {
  chunked::launch_shape shape;
  chunked::items items;
  /// Runs a job that adds one to the value.
  chunked::report (*increment)(unsigned* value, const chunked::options& options);
};

// part.cu is compiled once for each. They are all that their shared library exports.
__attribute__((visibility("default"))) part legacy_part();
__attribute__((visibility("default"))) part per_thread_part();
