// Stands in for both the runtime and the driver, of the version in FAKE_DRIVER, on a GPU of sm_90.
// It learns kernels' names and modules from the compilers' own registration code, and prints the
// calls that have an effect.

#include "fake_cuda.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)

struct CUfunc_st {
  const void* address;
  const char* name;
  CUmodule owner;
};
struct CUmod_st {};
struct CUctx_st {
  unsigned long long id;
  bool is_alive;
};

namespace {

CUfunc_st kernels[1000];
std::size_t registered = 0;
CUmod_st modules[100];
std::size_t module_count = 0;
CUctx_st context;
CUcontext current = nullptr;
int settings[2] = {49152, -1};

int version() {
  const char* const text = std::getenv("FAKE_DRIVER");
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 12040;
}

bool is_function(CUfunction function) { return function->name != nullptr; }

CUresult succeed() { return CUDA_SUCCESS; }

CUresult get_version(int* found) {
  *found = version();
  return CUDA_SUCCESS;
}

CUresult get_context(CUcontext* found) {
  *found = current;
  return CUDA_SUCCESS;
}

CUresult get_context_id(CUcontext of, unsigned long long* id) {
  *id = of->id;
  return of->is_alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult get_name(const char** name, CUfunction function) {
  *name = function->name;
  return is_function(function) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult get_module(CUmodule* found, CUfunction function) {
  *found = function->owner;
  return is_function(function) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult count_functions(unsigned* count, CUmodule of) {
  *count = 0;
  for (const CUfunc_st& kernel : kernels) *count += kernel.owner == of ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult list_functions(CUfunction* functions, unsigned /*count*/, CUmodule of) {
  for (CUfunc_st& kernel : kernels) {
    if (kernel.owner == of) *functions++ = &kernel;
  }
  return CUDA_SUCCESS;
}

/// Any other attribute is 100 more than its number.
CUresult get_attribute(int* value, CUfunction_attribute which, CUfunction /*function*/) {
  *value = 100 + which;
  if (which == CU_FUNC_ATTRIBUTE_PTX_VERSION || which == CU_FUNC_ATTRIBUTE_BINARY_VERSION)
    *value = 90;
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) *value = settings[0];
  if (which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) *value = settings[1];
  return CUDA_SUCCESS;
}

CUresult set_attribute(CUfunction /*function*/, CUfunction_attribute which, int value) {
  settings[which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ? 1 : 0] = value;
  return CUDA_SUCCESS;
}

/// It knows PTX 8.4 only, and no word "nonsense".
CUresult load(CUmodule* loaded, const char* ptx, unsigned count, CUjit_option* options,
              void** values) {
  const auto value_of = [&](CUjit_option wanted) {
    for (unsigned index = 0; index < count; ++index) {
      if (options[index] == wanted) return values[index];
    }
    std::abort();
  };
  std::printf("compile at level %zu: %s\n",
              reinterpret_cast<std::uintptr_t>(value_of(CU_JIT_OPTIMIZATION_LEVEL)), ptx);
  if (std::strstr(ptx, ".version 8.4") == nullptr) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (std::strstr(ptx, "nonsense") != nullptr) {
    std::snprintf(static_cast<char*>(value_of(CU_JIT_ERROR_LOG_BUFFER)),
                  reinterpret_cast<std::uintptr_t>(value_of(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)),
                  "line 1; syntax error\n");
    return CUDA_ERROR_INVALID_PTX;
  }
  *loaded = &modules[module_count++];
  return CUDA_SUCCESS;
}

CUresult unload(CUmodule /*loaded*/) {
  std::puts("unload");
  return CUDA_SUCCESS;
}

CUresult get_function(CUfunction* found, CUmodule /*of*/, const char* name) {
  *found = kernels;
  return std::strcmp(name, "present") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult get_variable(CUdeviceptr* address, std::size_t* bytes, CUmodule /*of*/, const char* name) {
  *address = 0x1000;
  *bytes = 12;
  return std::strcmp(name, "present") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

template <bool IsCooperative>
CUresult launch(CUfunction /*function*/, unsigned x, unsigned y, unsigned z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                void** arguments) {
  std::printf("%s %u %u %u, %u %u %u, %u bytes, stream %p, argument %d\n",
              IsCooperative ? "cooperative launch" : "launch", x, y, z, block_x, block_y, block_z,
              shared, static_cast<void*>(stream), *static_cast<int*>(arguments[0]));
  return CUDA_SUCCESS;
}

}  // namespace

std::size_t fake_cuda::kernel_count() { return registered; }
const void* fake_cuda::kernel_address(std::size_t index) { return kernels[index].address; }
void fake_cuda::destroy_context() { context.is_alive = false; }

extern "C" {

CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int cudaVersion, cuuint64_t /*flags*/,
                             CUdriverProcAddressQueryResult* /*symbolStatus*/) {
  *pfn = nullptr;
  const auto offer = [&](const char* name, auto* function) {
    if (std::strcmp(symbol, name) == 0) *pfn = reinterpret_cast<void*>(function);
  };
  offer("cuDriverGetVersion", get_version);
  offer("cuCtxGetCurrent", get_context);
  offer("cuCtxGetId", get_context_id);
  offer("cuFuncGetName", get_name);
  offer("cuFuncGetModule", get_module);
  offer("cuModuleGetFunctionCount", count_functions);
  offer("cuModuleEnumerateFunctions", list_functions);
  offer("cuFuncGetAttribute", get_attribute);
  offer("cuFuncSetAttribute", set_attribute);
  offer("cuModuleLoadDataEx", load);
  offer("cuModuleUnload", unload);
  offer("cuModuleGetFunction", get_function);
  offer("cuModuleGetGlobal", get_variable);
  offer("cuLaunchKernel", launch<false>);
  offer("cuLaunchCooperativeKernel", launch<true>);
  offer("cuCtxPushCurrent", succeed);
  offer("cuCtxPopCurrent", succeed);
  offer("cuPointerGetAttribute", succeed);
  offer("cuFuncLoad", succeed);
  offer("cuOccupancyMaxActiveBlocksPerMultiprocessor", succeed);
  offer("cuThreadExchangeStreamCaptureMode", succeed);
  return cudaVersion > version() ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

void* __cudaRegisterFatBinary(void* /*wrapper*/) { return &modules[module_count++]; }

void __cudaRegisterFunction(CUmodule owner, const void* address, char* /*symbol*/,
                            const char* name) {
  kernels[registered++] = {address, name, owner};
}

void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}

// The compilers' code refers to these, but launches nothing here.
void __cudaInitModule() { std::abort(); }
void __cudaPushCallConfiguration() { std::abort(); }
void __cudaPopCallConfiguration() { std::abort(); }
void __cudaGetKernel() { std::abort(); }
void __cudaLaunchKernel() { std::abort(); }
cudaError_t cudaLaunchKernel(const void* /*func*/, dim3 /*gridDim*/, dim3 /*blockDim*/,
                             void** /*args*/, std::size_t /*sharedMem*/, cudaStream_t /*stream*/) {
  std::abort();
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* functionPtr, const void* symbolPtr) {
  // The last of those that share an address, which is that of the library that was loaded last.
  for (CUfunc_st& kernel : kernels) {
    if (kernel.address == symbolPtr) *functionPtr = &kernel;
  }
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*device*/) {
  std::puts("new context");
  context = {context.id + 1, true};
  current = &context;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(std::size_t* /*pValue*/, cudaLimit /*limit*/) { std::abort(); }
cudaError_t cudaDeviceSetLimit(cudaLimit /*limit*/, std::size_t /*value*/) { std::abort(); }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "fake error"; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "cudaErrorFake"; }

}  // extern "C"

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
