#pragma once

#include <chunked/options.hpp>
#include <chunked/report.hpp>

namespace unedited {

/// Runs second_same_name() from within a shared library, which has its own copy of that kernel, of
/// the engine and of the CUDA runtime.
chunked::report run_in_library(unsigned blocks, unsigned threads, const chunked::options& options,
                               unsigned* out, const unsigned* in, int n);

}  // namespace unedited
