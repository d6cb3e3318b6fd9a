#include "library_job.hpp"

#include "special_kernels.hpp"

#include <chunked/launch.hpp>

namespace unedited {

chunked::report run_in_library(unsigned blocks, unsigned threads, const chunked::options& options,
                               unsigned* out, const unsigned* in, int n) {
  return chunked_launch({blocks, threads}, options, second_same_name(), out, in, n);
}

}  // namespace unedited
