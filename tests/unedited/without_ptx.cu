#include "special_kernels.hpp"

namespace unedited {
namespace {

__global__ void only_machine_code(unsigned* out, const unsigned* /*in*/, int n) {
  out[threadIdx.x] = static_cast<unsigned>(n);
}

}  // namespace

shape_kernel kernel_without_ptx() { return only_machine_code; }

}  // namespace unedited
