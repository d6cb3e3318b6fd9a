// Needs relocatable device code.

#include "special_kernels.hpp"

namespace unedited {
namespace {

[[maybe_unused]] __global__ void child(unsigned* out) { out[1] = 1; }

__global__ void parent(unsigned* out, const unsigned* /*in*/, int /*n*/) {
  out[0] = 1;
#ifndef __clang_analyzer__  // clang-tidy reads this without relocatable device code.
  child<<<1, 1>>>(out);
#endif
}

}  // namespace

shape_kernel kernel_that_launches() { return parent; }

}  // namespace unedited
