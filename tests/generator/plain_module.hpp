#pragma once

#include "kernel_generator.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <stdexcept>
#include <string>

namespace test {

/// A generated kernel as the driver alone loads and launches it. The driver is found at run time,
/// so that the program starts without one. The thread has a current context.
class plain_module {
 public:
  plain_module(const std::string& ptx, const std::string& name) {
    call<decltype(cuModuleLoadData)>("cuModuleLoadData", &module_, ptx.c_str());
    call<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &function_, module_, name.c_str());
  }
  plain_module(const plain_module&) = delete;
  plain_module& operator=(const plain_module&) = delete;
  ~plain_module() { find<decltype(cuModuleUnload)>("cuModuleUnload")(module_); }

  [[nodiscard]] CUfunction function() const { return function_; }

  void launch(const generated_kernel& kernel, CUstream stream, unsigned* out, const unsigned* in,
              int n) const {
    std::array<void*, 3> arguments{static_cast<void*>(&out), static_cast<void*>(&in), &n};
    call<decltype(cuLaunchKernel)>("cuLaunchKernel", function_, kernel.grid.x, kernel.grid.y,
                                   kernel.grid.z, kernel.block.x, kernel.block.y, kernel.block.z,
                                   static_cast<unsigned>(kernel.shared_bytes), stream,
                                   arguments.data(), nullptr);
  }

 private:
  template <class Function>
  static Function* find(const char* name) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    return reinterpret_cast<Function*>(dlsym(driver, name));
  }

  template <class Function, class... Args>
  static void call(const char* name, Args... args) {
    const CUresult result = find<Function>(name)(args...);
    if (result != CUDA_SUCCESS) {
      throw std::runtime_error(std::string(name) + " gave error " + std::to_string(result));
    }
  }

  CUmodule module_{};
  CUfunction function_{};
};

}  // namespace test
