// Ordinary kernels, of every shape that the rewriter must handle. shape_list.hpp says how to launch
// each. They give the same bits in every launch, if `out` starts as zeros.
//
// Under CHUNKED_TEST_WITHOUT_LIBRARIES, those that are slow to compile are left out.

#include "shape_kernels.hpp"
#include "shapes/barriers.cuh"
#include "shapes/callees.cuh"
#include "shapes/control_flow.cuh"
#include "shapes/hardware.cuh"
#include "shapes/jumps.cuh"
#include "shapes/programs.cuh"
#include "shapes/rounding.cuh"
#include "shapes/shared_memory.cuh"
#include "shapes/thread_state.cuh"
#include "shapes/variables.cuh"
#include "shapes/waits.cuh"
#include "shapes/warps.cuh"
#include "shapes/workloads.cuh"

#ifndef CHUNKED_TEST_WITHOUT_LIBRARIES
#include "shapes/libraries.cuh"
#endif

#include <cstring>

namespace unedited {

shape_kernel find_kernel(const char* name) {
  for (const listed_kernel* entry = listed_kernel::last; entry != nullptr; entry = entry->before) {
    if (std::strcmp(entry->name, name) == 0) return entry->kernel;
  }
  return nullptr;
}

bool has_debug_kernels() {
#ifdef __CUDACC_DEBUG__
  return true;
#else
  return false;
#endif
}

bool has_library_kernels() {
#ifdef CHUNKED_TEST_WITHOUT_LIBRARIES
  return false;
#else
  return true;
#endif
}

}  // namespace unedited
