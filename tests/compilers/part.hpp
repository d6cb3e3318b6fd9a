#pragma once

#include <chunked/chunked.hpp>

/// What one source file gets when it names no stream.
struct part {
  chunked::launch_shape shape;
  chunked::items items;
  /// Runs a job that adds one to the value.
  chunked::report (*increment)(unsigned* value, const chunked::options& options);
  /// Runs a loop of 100 iterations that keeps shared memory.
  chunked::report (*count_in_shared)(unsigned* value, const chunked::options& options);
  /// Runs ranges whose launches have too many threads.
  chunked::report (*launch_badly)();
};

// part.cu is compiled once for each, into a shared library with its own static CUDA runtime.
part legacy_part();
/// Built with -G too.
part per_thread_part();
