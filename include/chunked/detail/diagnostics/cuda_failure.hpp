#pragma once

#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace chunked::detail {

/// What a code says by itself.
inline failure classify(cudaError_t code) {
  switch (code) {
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorDevicesUnavailable:
    case cudaErrorSystemNotReady:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return failure::no_device;
    case cudaErrorLaunchTimeout:
      return failure::timeout;
    case cudaErrorIllegalAddress:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
      return failure::kernel_fault;
    default:
      return failure::cuda;
  }
}

/// A CUDA call has failed. It carries the runtime's own texts, because the run loop, which explains
/// it, must link without the runtime.
class cuda_failure : public error {
 public:
  /// `doing` completes the sentence "... failed". The other texts are static.
  cuda_failure(cudaError_t status, const char* doing, const char* meaning, const char* name)
      : error(classify(status),
              doing + (" failed: " + join(meaning, name)) + "." + advice_for(classify(status)),
              status),
        meaning_(meaning),
        name_(name) {}

  [[nodiscard]] std::string reason() const { return join(meaning_, name_); }

 private:
  static std::string join(const char* meaning, const char* name) {
    return std::string(meaning) + " (" + name + ")";
  }

  static const char* advice_for(failure of) {
    switch (of) {
      case failure::no_device:
        return " No CUDA device is usable: check the driver with nvidia-smi, and "
               "CUDA_VISIBLE_DEVICES.";
      case failure::timeout:
        return " The watchdog killed earlier work on the device. The process must restart to use "
               "the device again.";
      case failure::kernel_fault:
        return " Earlier work on the device faulted: compute-sanitizer shows where. The process "
               "must restart to use the device again.";
      default:
        return "";
    }
  }

  const char* meaning_;
  const char* name_;
};

}  // namespace chunked::detail
