// Stands in for the CUDA runtime, which starts only on a driver that has NVIDIA's private
// interfaces. It reaches the driver as the real one does: by dlsym and cuGetProcAddress, with the
// fat binary's wrapper, and with CUkernels. With STAND_IN_PER_THREAD set, it launches as for a
// program that is built with --default-stream per-thread.

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(readability-named-parameter,bugprone-reserved-identifier)
namespace {

struct fat_binary {
  const void* wrapper;
  CUlibrary loaded{};
};

struct registered {
  fat_binary* in;
  const char* name;
  CUkernel kernel{};
};

thread_local cudaLaunchConfig_t next_launch{};
thread_local cudaError_t last_error = cudaSuccess;

std::map<const void*, registered>& kernels() {
  static std::map<const void*, registered> all;
  return all;
}

template <class Function>
Function* find(const char* name) {
  using look_up = decltype(&cuGetProcAddress_v2);
  static const look_up get = [] {
    const auto first =
        reinterpret_cast<look_up>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
    void* second = nullptr;
    first("cuGetProcAddress", &second, CUDA_VERSION, 0, nullptr);
    return reinterpret_cast<look_up>(second);
  }();
  void* found = nullptr;
  get(name, &found, CUDA_VERSION,
      std::getenv("STAND_IN_PER_THREAD") != nullptr ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                    : 0,
      nullptr);
  return reinterpret_cast<Function*>(found);
}

template <class Function, class... Arguments>
cudaError_t call(const char* name, Arguments... arguments) {
  CUcontext primary = nullptr;
  find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")(&primary, 0);
  find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent")(primary);
  const auto status = static_cast<cudaError_t>(find<Function>(name)(arguments...));
  if (status != cudaSuccess) last_error = status;
  return status;
}

#define CHUNKED_CALL(name, ...) call<decltype(name)>(#name, __VA_ARGS__)

CUfunction kernel_for(const void* address) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  auto& [in, name, kernel] = kernels().at(address);
  if (in->loaded == nullptr)
    CHUNKED_CALL(cuLibraryLoadData, &in->loaded, in->wrapper, nullptr, nullptr, 0U, nullptr,
                 nullptr, 0U);
  if (kernel == nullptr) CHUNKED_CALL(cuLibraryGetKernel, &kernel, in->loaded, name);
  return reinterpret_cast<CUfunction>(kernel);
}

CUdeviceptr as_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace

extern "C" {

// What nvcc's code calls.

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(new fat_binary{wrapper});
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }
void __cudaRegisterVar(void**, char*, char*, const char*, int, std::size_t, int, int) {}

void __cudaRegisterFunction(void** in, const char* address, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  kernels()[address] = {reinterpret_cast<fat_binary*>(in), name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     CUstream stream) {
  next_launch = {grid, block, shared_bytes, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       void* stream) {
  *grid = next_launch.gridDim;
  *block = next_launch.blockDim;
  *shared_bytes = next_launch.dynamicSmemBytes;
  *static_cast<CUstream*>(stream) = next_launch.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* address) {
  *kernel = address;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, CUstream stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

// What the tests' program calls.

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, CUstream stream) {
  return CHUNKED_CALL(cuLaunchKernel, kernel_for(kernel), grid.x, grid.y, grid.z, block.x, block.y,
                      block.z, static_cast<unsigned>(shared_bytes), stream, arguments, nullptr);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_bytes, CUstream stream) {
  return CHUNKED_CALL(cuLaunchCooperativeKernel, kernel_for(kernel), grid.x, grid.y, grid.z,
                      block.x, block.y, block.z, static_cast<unsigned>(shared_bytes), stream,
                      arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  const dim3 grid = config->gridDim;
  const dim3 block = config->blockDim;
  const CUlaunchConfig same{grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            static_cast<unsigned>(config->dynamicSmemBytes),
                            config->stream,
                            reinterpret_cast<CUlaunchAttribute*>(config->attrs),
                            config->numAttrs};
  return CHUNKED_CALL(cuLaunchKernelEx, &same, kernel_for(kernel), arguments, nullptr);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void* kernel) {
  CUfunction function = nullptr;
  return CHUNKED_CALL(cuKernelGetFunction, &function,
                      reinterpret_cast<CUkernel>(kernel_for(kernel)));
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaDeviceSynchronize() { return call<CUresult()>("cuCtxSynchronize"); }
cudaError_t cudaDeviceReset() { return CHUNKED_CALL(cuDevicePrimaryCtxReset, 0); }

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return CHUNKED_CALL(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(memory), bytes);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind) {
  return CHUNKED_CALL(cuMemcpyAsync, as_address(to), as_address(from), bytes, nullptr);
}

cudaError_t cudaStreamCreateWithFlags(CUstream* made, unsigned flags) {
  return CHUNKED_CALL(cuStreamCreateWithPriority, made, flags, 0);
}

cudaError_t cudaStreamSynchronize(CUstream stream) {
  return CHUNKED_CALL(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamBeginCapture(CUstream stream, cudaStreamCaptureMode mode) {
  return CHUNKED_CALL(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}

cudaError_t cudaStreamEndCapture(CUstream stream, CUgraph* made) {
  return CHUNKED_CALL(cuStreamEndCapture, stream, made);
}
cudaError_t cudaGraphClone(CUgraph* copy, CUgraph graph) {
  return CHUNKED_CALL(cuGraphClone, copy, graph);
}

cudaError_t cudaGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph,
                                          unsigned long long flags) {
  return CHUNKED_CALL(cuGraphInstantiateWithFlags, made, graph, flags);
}

cudaError_t cudaGraphLaunch(CUgraphExec instance, CUstream stream) {
  return CHUNKED_CALL(cuGraphLaunch, instance, stream);
}

}  // extern "C"
// NOLINTEND(readability-named-parameter,bugprone-reserved-identifier)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
