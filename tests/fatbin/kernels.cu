// Built many times. Each build has a number, MARK, by which the tests know its PTX, and a kernel of
// its own, named OWN. The other kernels have the same name in every build.

#ifndef MARK
#define MARK 1000
#define OWN own
#endif

// NOLINTBEGIN(misc-use-anonymous-namespace): there, names would differ by file
static __global__ void twin(int* out) { *out = MARK; }

extern "C" __attribute__((visibility("default"))) __global__ void OWN(float* values) {
  values[0] = values[1] * values[2];
}

#ifdef DEVICE_RUNTIME
static __global__ void asks_device(int* out) { cudaGetDevice(out); }
#endif

#ifdef EVERY_KIND
namespace {
__global__ void unnamed(int* out) { *out = MARK; }
}  // namespace

template <class T>
__global__ void generic(T* out) {
  *out = MARK;
}
#endif

#ifdef FOREIGN
extern "C" __attribute__((visibility("default"))) __global__ void FOREIGN(float* values);
#endif

/// A device link keeps only the kernels that host code uses.
[[gnu::used]] static void launch_all() {
  twin<<<1, 1>>>(nullptr);
  OWN<<<1, 1>>>(nullptr);
#ifdef DEVICE_RUNTIME
  asks_device<<<1, 1>>>(nullptr);
#endif
#ifdef EVERY_KIND
  unnamed<<<1, 1>>>(nullptr);
  generic<int><<<1, 1>>>(nullptr);
#endif
#ifdef FOREIGN
  // In code for a fixed address, this gives a shared library's kernel an address in the program.
  const void* volatile address = reinterpret_cast<const void*>(FOREIGN);
  static_cast<void>(address);
#endif
}
// NOLINTEND(misc-use-anonymous-namespace)
