#pragma once

// How a plain C++ file reaches the kernels of shapes.cu.

namespace unedited {

using shape_kernel = void (*)(unsigned* out, const unsigned* in, int n);

/// Null if this build of shapes.cu has no such kernel.
shape_kernel find_kernel(const char* name);

/// Whether shapes.cu was built with -G.
bool has_debug_kernels();

/// Whether it was built with the shapes that need CUB, cuRAND or <mma.h>.
bool has_library_kernels();

}  // namespace unedited
