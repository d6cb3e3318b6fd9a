// Runs driver_modules on the stand-in for CUDA, and prints what happens.
//
//   probe            the marks of the sources of each of its own kernels
//   probe LIBRARY    the same for a shared library, which it loads and then deletes
//   probe --calls    the other calls

#include "fake_cuda.hpp"
#include "marks.hpp"

#include <chunked/detail/cuda/driver_modules.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace {

using namespace chunked::detail;

module_api& modules() { return driver_modules<>::of_module(); }

template <class Action>
void print_error(const Action& action) {
  try {
    action();
  } catch (const chunked::error& problem) {
    std::printf("%s%s\n", problem.kind() == chunked::failure::misuse ? "misuse " : "",
                problem.what());
  }
}

void print_sources(std::size_t first) {
  for (std::size_t index = first; index < fake_cuda::kernel_count(); ++index) {
    const void* const address = fake_cuda::kernel_address(index);
    print_error([&] {
      cudaFunction_t function = modules().function_of(address);
      const std::string name = source_name({modules().name_of(function)});
      // The others are the device runtime's.
      if (name.find("_3d_device") != std::string::npos) return;
      std::printf("%s: %s\n", name.c_str(),
                  test::marks_of(modules().sources_of(address, function)).c_str());
    });
  }
}

void print_function_calls(module_handle loaded) {
  module_api& api = modules();
  cudaFunction_t function = api.find_function(loaded, "present");
  const device_variable variable = api.find_variable(loaded, "present").value_or(device_variable{});
  std::printf("variable of %zu bytes at %p\n", variable.bytes, variable.address);
  if (api.find_function(loaded, "absent") == nullptr && !api.find_variable(loaded, "absent")) {
    std::puts("the absent are not found");
  }

  api.set_shared_settings(function, {70000, 50});
  const module_api::shared_settings settings = api.shared_settings_of(function);
  const cudaFuncAttributes all = api.attributes(function);
  std::printf("settings %d %d\nattributes %d %zu %zu %zu %d %d %d %d %d %d %d\n",
              settings.max_dynamic_bytes, settings.carveout, all.maxThreadsPerBlock,
              all.sharedSizeBytes, all.constSizeBytes, all.localSizeBytes, all.numRegs,
              all.ptxVersion, all.binaryVersion, all.maxDynamicSharedSizeBytes,
              all.preferredShmemCarveout, all.clusterDimMustBeSet, all.requiredClusterWidth);

  int argument = 42;
  void* arguments[] = {&argument};
  api.launch(function, {{1, 2, 3}, {4, 5, 6}, 7, cudaStreamLegacy, false}, arguments, "");
  api.launch(function, {{1, 2, 3}, {4, 5, 6}, 1ULL << 32, cudaStreamPerThread, true}, arguments,
             "");

  void* no_function[4] = {};
  print_error([&] { api.module_of(reinterpret_cast<cudaFunction_t>(no_function)); });
}

void print_calls() {
  module_api& api = modules();
  api.ensure_context();
  api.ensure_context();
  cuda_context context;
  driver().get_context(&context.handle);
  driver().get_context_id(context.handle, &context.id);

  module_handle loaded = api.load("/* .version 1.0 */ .version 9.0 .target sm_90", 2);
  print_error([&] { api.load(".version 8.4 nonsense", 4); });
  print_error([&] { api.load(".version 9.0 nonsense", 0); });
  print_function_calls(loaded);

  api.unload(context, loaded);
  fake_cuda::destroy_context();
  api.unload(context, loaded);
  api.ensure_context();
  api.unload(context, loaded);
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 1) {
    print_sources(0);
  } else if (arguments[1][0] == '-') {
    print_error(print_calls);
  } else {
    const std::size_t own = fake_cuda::kernel_count();
    if (dlopen(arguments[1], RTLD_LAZY) == nullptr || unlink(arguments[1]) != 0 || chdir("/") != 0)
      return 1;
    print_sources(own);
  }
}
