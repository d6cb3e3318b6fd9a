// The calls of the CUDA runtime that the engine makes, as calls of the driver. Nothing outside this
// library sees them.
//
// A second runtime in the process would need a driver as new as itself, could create a context of
// its own, and would shut down at exit while the program still launches. The two interfaces share
// their handles, and number their flags, attributes and errors alike.

#include "system/driver.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>

namespace {

using chunked_run::as_device_address;

cudaError_t status(CUresult result) { return static_cast<cudaError_t>(result); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(readability-named-parameter)

// Errors. The program's own last error is in its own runtime.

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }

const char* cudaGetErrorName(cudaError_t code) {
  const char* name = nullptr;
  CHUNKED_RUN_DRIVER(cuGetErrorName)(static_cast<CUresult>(code), &name);
  return name != nullptr ? name : "no name";
}

const char* cudaGetErrorString(cudaError_t code) {
  const char* meaning = nullptr;
  CHUNKED_RUN_DRIVER(cuGetErrorString)(static_cast<CUresult>(code), &meaning);
  return meaning != nullptr ? meaning : "unknown error";
}

// The device of the current context.

cudaError_t cudaDriverGetVersion(int* version) {
  return status(CHUNKED_RUN_DRIVER(cuDriverGetVersion)(version));
}

cudaError_t cudaGetDeviceCount(int* count) {
  return status(CHUNKED_RUN_DRIVER(cuDeviceGetCount)(count));
}

cudaError_t cudaGetDevice(int* device) {
  return status(CHUNKED_RUN_DRIVER(cuCtxGetDevice)(device));
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return status(CHUNKED_RUN_DRIVER(cuCtxGetFlags)(flags));
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  return status(CHUNKED_RUN_DRIVER(cuDeviceGetAttribute)(
      value, static_cast<CUdevice_attribute>(which), device));
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit which) {
  return status(CHUNKED_RUN_DRIVER(cuCtxGetLimit)(value, static_cast<CUlimit>(which)));
}

cudaError_t cudaDeviceSetLimit(cudaLimit which, std::size_t value) {
  return status(CHUNKED_RUN_DRIVER(cuCtxSetLimit)(static_cast<CUlimit>(which), value));
}

cudaError_t cudaDeviceSynchronize() { return status(CHUNKED_RUN_DRIVER(cuCtxSynchronize)()); }

// Memory.

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return status(CHUNKED_RUN_DRIVER(cuMemAlloc_v2)(reinterpret_cast<CUdeviceptr*>(memory), bytes));
}

cudaError_t cudaFree(void* memory) {
  return status(CHUNKED_RUN_DRIVER(cuMemFree_v2)(as_device_address(memory)));
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuMemHostAlloc)(memory, bytes, flags));
}

cudaError_t cudaFreeHost(void* memory) { return status(CHUNKED_RUN_DRIVER(cuMemFreeHost)(memory)); }

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuMemHostRegister_v2)(memory, bytes, flags));
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* mapped, unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuMemHostGetDevicePointer_v2)(
      reinterpret_cast<CUdeviceptr*>(on_device), mapped, flags));
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return status(CHUNKED_RUN_DRIVER(cuMemGetInfo_v2)(free, total));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuMemcpyAsync)(as_device_address(to), as_device_address(from),
                                                  bytes, stream));
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuMemsetD8Async)(
      as_device_address(memory), static_cast<unsigned char>(value), bytes, stream));
}

// Streams.

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  return status(CHUNKED_RUN_DRIVER(cuCtxGetStreamPriorityRange)(lowest, highest));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return status(CHUNKED_RUN_DRIVER(cuStreamCreateWithPriority)(stream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuStreamDestroy_v2)(stream));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return status(CHUNKED_RUN_DRIVER(cuStreamGetId)(stream, id));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* capture) {
  return status(CHUNKED_RUN_DRIVER(cuStreamIsCapturing)(
      stream, reinterpret_cast<CUstreamCaptureStatus*>(capture)));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuStreamQuery)(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuStreamSynchronize)(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuStreamWaitEvent)(stream, event, flags));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return status(CHUNKED_RUN_DRIVER(cuThreadExchangeStreamCaptureMode)(
      reinterpret_cast<CUstreamCaptureMode*>(mode)));
}

// Events.

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuEventCreate)(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return status(CHUNKED_RUN_DRIVER(cuEventDestroy_v2)(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuEventRecord)(event, stream));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return status(CHUNKED_RUN_DRIVER(cuEventQuery)(event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return status(CHUNKED_RUN_DRIVER(cuEventSynchronize)(event));
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t earlier, cudaEvent_t later) {
  return status(CHUNKED_RUN_DRIVER(cuEventElapsedTime)(milliseconds, earlier, later));
}

// Graphs.

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuGraphCreate)(graph, flags));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return status(CHUNKED_RUN_DRIVER(cuGraphDestroy)(graph));
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID which,
                                            const cudaKernelNodeAttrValue* value) {
  return status(CHUNKED_RUN_DRIVER(cuGraphKernelNodeSetAttribute)(
      node, static_cast<CUkernelNodeAttrID>(which),
      reinterpret_cast<const CUkernelNodeAttrValue*>(value)));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph,
                                          unsigned long long flags) {
  return status(CHUNKED_RUN_DRIVER(cuGraphInstantiateWithFlags)(instance, graph, flags));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return status(CHUNKED_RUN_DRIVER(cuGraphExecDestroy)(instance));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return status(CHUNKED_RUN_DRIVER(cuGraphLaunch)(instance, stream));
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* argument, cudaHostFn_t release,
                                 unsigned references, unsigned flags) {
  return status(
      CHUNKED_RUN_DRIVER(cuUserObjectCreate)(object, argument, release, references, flags));
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  return status(CHUNKED_RUN_DRIVER(cuGraphRetainUserObject)(graph, object, count, flags));
}

// The engine needs these only for kernels that it knows by an address on the host, for checkpoints,
// and for a thread without a context.

cudaError_t cudaSetDevice(int) { return cudaErrorNotSupported; }
cudaError_t cudaGetFuncBySymbol(cudaFunction_t*, const void*) { return cudaErrorNotSupported; }
cudaError_t cudaGetSymbolAddress(void**, const void*) { return cudaErrorNotSupported; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp*, int) { return cudaErrorNotSupported; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) {
  return cudaErrorNotSupported;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes*, const void*) {
  return cudaErrorNotSupported;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int*, const void*, int, std::size_t) {
  return cudaErrorNotSupported;
}

cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t, cudaStream_t) {
  return cudaErrorNotSupported;
}

cudaError_t cudaLaunchCooperativeKernel(const void*, dim3, dim3, void**, std::size_t,
                                        cudaStream_t) {
  return cudaErrorNotSupported;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*,
                                   std::size_t, const cudaKernelNodeParams*) {
  return cudaErrorNotSupported;
}

// NOLINTEND(readability-named-parameter)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
