#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace chunked {

/// The kind of an error.
enum class failure {
  misuse,        ///< A mistake in the call or in the kernel.
  no_device,     ///< There is no usable GPU or driver.
  timeout,       ///< A watchdog killed a launch. The process must restart.
  kernel_fault,  ///< This kernel, or earlier work on the device, faulted. The same holds.
  cuda,          ///< Any other CUDA error.
  checkpoint,    ///< The path cannot be used, or its file is damaged, newer or another job's.
  participant,   ///< Another participant threw, dropped its handle, or has another release.
};

/// What the library throws. The message names the cause and the remedy.
class error : public std::runtime_error {
 public:
  /// what() is `message`, after "chunked: ".
  error(failure kind, const std::string& message, cudaError_t code = cudaSuccess)
      : std::runtime_error("chunked: " + message), kind_(kind), code_(code) {}

  /// What to branch on. The wording of a message may change in any release.
  [[nodiscard]] failure kind() const noexcept { return kind_; }

  /// The status of the CUDA call that failed, or cudaSuccess if none did.
  [[nodiscard]] cudaError_t code() const noexcept { return code_; }

 private:
  failure kind_;
  cudaError_t code_;
};

}  // namespace chunked
