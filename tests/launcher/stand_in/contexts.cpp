// The stand-in driver's look-ups, contexts, memory, streams and events.

#include <launcher/stand_in/context.hpp>

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(readability-named-parameter,performance-no-int-to-ptr)
namespace stand_in {
namespace {

struct event {
  std::atomic<unsigned> unreached{};
  std::atomic<double> seconds{};
};

context*& primary() {
  static context* one = nullptr;
  return one;
}

context& as_context(CUcontext handle) { return *reinterpret_cast<context*>(handle); }
event& as_event(CUevent handle) { return *reinterpret_cast<event*>(handle); }
void* as_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace

CHUNKED_STAND_IN(cuGetProcAddress_v2, const char* name, void** found, int, cuuint64_t flags,
                 CUdriverProcAddressQueryResult*) {
  const bool is_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  for (const char* const suffix : {is_per_thread ? "_ptsz" : "_v2", "_v2", ""}) {
    const auto known = exported().find(name + std::string(suffix));
    if (known != exported().end()) return give(found, known->second);
  }
  return give(found, nullptr);
}

CHUNKED_STAND_IN(cuInit, unsigned) { return CUDA_SUCCESS; }

/// The tables are NVIDIA's private interfaces. NVRTC does without them, and the runtime does not.
CHUNKED_STAND_IN(cuGetExportTable, const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }

CHUNKED_STAND_IN(cuDriverGetVersion, int* version) {
  const char* const given = std::getenv("STAND_IN_VERSION");
  return give(version, given != nullptr ? std::stoi(given) : 13000);
}

CHUNKED_STAND_IN(cuDeviceGetCount, int* count) { return give(count, 1); }

CHUNKED_STAND_IN(cuDeviceGetAttribute, int* value, CUdevice_attribute which, CUdevice) {
  if (which == CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)
    return give(value, std::getenv("STAND_IN_WATCHDOG") != nullptr ? 1 : 0);
  if (which == CU_DEVICE_ATTRIBUTE_TCC_DRIVER) return give(value, 0);
  if (which == CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) return give(value, 1);
  return on_device(
      [&](auto& cuda, auto&) { *value = cuda.attribute(static_cast<cudaDeviceAttr>(which)); });
}

// Contexts.

CHUNKED_STAND_IN(cuCtxCreate_v2, CUcontext* made, unsigned, CUdevice) {
  return give(made, reinterpret_cast<CUcontext>(context_stack().emplace_back(new context)));
}

CHUNKED_STAND_IN(cuCtxDestroy_v2, CUcontext handle) {
  as_context(handle).destroy();
  if (context_stack().back() == &as_context(handle)) context_stack().pop_back();
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuDevicePrimaryCtxRetain, CUcontext* found, CUdevice) {
  if (primary() == nullptr) primary() = new context;
  return give(found, reinterpret_cast<CUcontext>(primary()));
}

CHUNKED_STAND_IN(cuDevicePrimaryCtxReset_v2, CUdevice) {
  std::exchange(primary(), nullptr)->destroy();
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuCtxGetCurrent, CUcontext* found) {
  return give(found, reinterpret_cast<CUcontext>(context_stack().back()));
}

CHUNKED_STAND_IN(cuCtxSetCurrent, CUcontext handle) {
  return give(&context_stack().back(), &as_context(handle));
}

CHUNKED_STAND_IN(cuCtxPushCurrent_v2, CUcontext handle) {
  context_stack().push_back(&as_context(handle));
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuCtxPopCurrent_v2, CUcontext* popped) {
  cuCtxGetCurrent(popped);
  context_stack().pop_back();
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuCtxGetId, CUcontext handle, unsigned long long* id) {
  const context* const of = handle != nullptr ? &as_context(handle) : context_stack().back();
  return of == nullptr || of->id == 0 ? CUDA_ERROR_INVALID_CONTEXT : give(id, of->id.load());
}

CHUNKED_STAND_IN(cuCtxGetDevice, CUdevice* device) { return give(device, 0); }
CHUNKED_STAND_IN(cuCtxGetFlags, unsigned* flags) { return give(flags, 0U); }

CHUNKED_STAND_IN(cuCtxSynchronize, void) {
  current().await_all();
  return CUDA_SUCCESS;
}

// Memory.

CHUNKED_STAND_IN(cuMemAlloc_v2, CUdeviceptr* made, std::size_t bytes) {
  return on_device(
      [&](auto& cuda, auto&) { *made = reinterpret_cast<CUdeviceptr>(cuda.allocate(bytes)); });
}

CHUNKED_STAND_IN(cuMemHostAlloc, void** made, std::size_t bytes, unsigned) {
  return on_device([&](auto& cuda, auto&) { *made = cuda.allocate_mapped(bytes); });
}

CHUNKED_STAND_IN(cuMemHostRegister_v2, void*, std::size_t, unsigned) { return CUDA_SUCCESS; }

CHUNKED_STAND_IN(cuMemHostGetDevicePointer_v2, CUdeviceptr* found, void* mapped, unsigned) {
  return give(found, reinterpret_cast<CUdeviceptr>(mapped));
}

CHUNKED_STAND_IN(cuMemGetInfo_v2, std::size_t* free, std::size_t* total) {
  return on_device([&](auto& cuda, auto&) {
    *free = cuda.device_memory_size().free;
    *total = cuda.device_memory_size().total;
  });
}

CHUNKED_STAND_IN(cuPointerGetAttribute, void*, CUpointer_attribute, CUdeviceptr address) {
  return current().with_device([&](auto& cuda, auto&) {
    return cuda.bytes_after(as_pointer(address)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

/// It has copied when it returns, as CUDA has from memory that is not pinned.
CHUNKED_STAND_IN(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                 CUstream stream) {
  current().await(stream);
  return on_device([&](auto&, auto&) { std::memcpy(as_pointer(to), as_pointer(from), bytes); });
}

CHUNKED_STAND_IN(cuMemsetD8Async, CUdeviceptr to, unsigned char value, std::size_t bytes,
                 CUstream stream) {
  current().queue(stream, [=](auto&) { std::memset(as_pointer(to), value, bytes); });
  return CUDA_SUCCESS;
}

// Streams.

CHUNKED_STAND_IN(cuCtxGetStreamPriorityRange, int* lowest, int* highest) {
  return give(lowest, *highest = 0);
}

CHUNKED_STAND_IN(cuStreamCreateWithPriority, CUstream* made, unsigned, int) {
  return give(made, reinterpret_cast<CUstream>(new char));
}

CHUNKED_STAND_IN(cuStreamGetId, CUstream stream, unsigned long long* id) {
  return give(id, reinterpret_cast<std::uintptr_t>(stream));
}

CHUNKED_STAND_IN(cuStreamGetCtx, CUstream, CUcontext* found) { return cuCtxGetCurrent(found); }
CHUNKED_STAND_IN(cuStreamQuery, CUstream) { return CUDA_ERROR_NOT_READY; }

CHUNKED_STAND_IN(cuStreamSynchronize, CUstream stream) {
  current().await(stream);
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuStreamWaitEvent, CUstream, CUevent awaited, unsigned) {
  return cuEventSynchronize(awaited);
}

CHUNKED_STAND_IN(cuStreamWriteValue32_v2, CUstream stream, CUdeviceptr to, cuuint32_t value,
                 unsigned flags) {
  if (flags != CU_STREAM_WRITE_VALUE_DEFAULT) return CUDA_ERROR_INVALID_VALUE;
  current().queue(stream,
                  [=](auto&) { *static_cast<volatile cuuint32_t*>(as_pointer(to)) = value; });
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode own = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::swap(*mode, own);
  return CUDA_SUCCESS;
}

// Events.

CHUNKED_STAND_IN(cuEventCreate, CUevent* made, unsigned) {
  return give(made, reinterpret_cast<CUevent>(new event));
}

CHUNKED_STAND_IN(cuEventRecord, CUevent handle, CUstream stream) {
  event& own = as_event(handle);
  ++own.unreached;
  current().queue(stream, [&own](test::interpreted_cuda& cuda) {
    own.seconds = cuda.host_time().count();
    --own.unreached;
  });
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuEventQuery, CUevent handle) {
  return as_event(handle).unreached == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CHUNKED_STAND_IN(cuEventSynchronize, CUevent handle) {
  while (as_event(handle).unreached != 0) pause();
  return CUDA_SUCCESS;
}

#undef cuEventElapsedTime
CHUNKED_STAND_IN(cuEventElapsedTime, float* milliseconds, CUevent earlier, CUevent later) {
  return give(milliseconds,
              static_cast<float>(1e3 * (as_event(later).seconds - as_event(earlier).seconds)));
}

}  // namespace stand_in
// NOLINTEND(readability-named-parameter,performance-no-int-to-ptr)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
