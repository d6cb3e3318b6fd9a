#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/driver_calls.hpp>
#include <chunked/detail/cuda/driver_types.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <string>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The driver's functions that only rewritten kernels need.
struct module_calls {
  int version;  ///< 12040 for the driver of CUDA 12.4.
  driver_types::load_module load_module;
  driver_types::unload_module unload_module;
  driver_types::get_function get_function;
  driver_types::load_function load_function;
  driver_types::get_variable get_variable;
  driver_types::get_module get_module;
  driver_types::get_function_name get_function_name;
  driver_types::count_functions count_functions;
  driver_types::list_functions list_functions;
  driver_types::get_function_attribute get_attribute;
  driver_types::set_function_attribute set_attribute;
  driver_types::get_occupancy get_occupancy;
  driver_types::launch_kernel launch;
  driver_types::launch_cooperative_kernel launch_cooperative;
  driver_types::exchange_capture_mode exchange_capture_mode;
};

template <class Lazy = void>
CHUNKED_DETAIL_COLD module_calls find_module_calls() {
  constexpr int oldest = 12040;
  // This says why, if there is no driver at all.
  driver();
  module_calls calls{};
  driver_types::get_version get_version = nullptr;
  require_of_driver("cuDriverGetVersion", get_version);
  driver_check(get_version(&calls.version));
  if (calls.version < oldest) {
    throw error(failure::misuse,
                "slicing a kernel with no edit needs the driver of CUDA 12.4 (550) or later, but "
                "this one is of CUDA " +
                    std::to_string(calls.version / 1000) + "." +
                    std::to_string(calls.version % 1000 / 10) +
                    ". Update the driver, or give the kernel a slice parameter.");
  }
  const auto find = [](const char* name) {
    void* const function = find_in_driver<void*>(name, oldest);
    if (function == nullptr) driver_check(cudaErrorInsufficientDriver);
    return function;
  };
  namespace types = driver_types;
  calls.load_module = reinterpret_cast<types::load_module>(find("cuModuleLoadDataEx"));
  calls.unload_module = reinterpret_cast<types::unload_module>(find("cuModuleUnload"));
  calls.get_function = reinterpret_cast<types::get_function>(find("cuModuleGetFunction"));
  calls.load_function = reinterpret_cast<types::load_function>(find("cuFuncLoad"));
  calls.get_variable = reinterpret_cast<types::get_variable>(find("cuModuleGetGlobal"));
  calls.get_module = reinterpret_cast<types::get_module>(find("cuFuncGetModule"));
  calls.get_function_name = reinterpret_cast<types::get_function_name>(find("cuFuncGetName"));
  calls.count_functions =
      reinterpret_cast<types::count_functions>(find("cuModuleGetFunctionCount"));
  calls.list_functions =
      reinterpret_cast<types::list_functions>(find("cuModuleEnumerateFunctions"));
  calls.get_attribute = reinterpret_cast<types::get_function_attribute>(find("cuFuncGetAttribute"));
  calls.set_attribute = reinterpret_cast<types::set_function_attribute>(find("cuFuncSetAttribute"));
  calls.get_occupancy =
      reinterpret_cast<types::get_occupancy>(find("cuOccupancyMaxActiveBlocksPerMultiprocessor"));
  calls.launch = reinterpret_cast<types::launch_kernel>(find("cuLaunchKernel"));
  calls.launch_cooperative =
      reinterpret_cast<types::launch_cooperative_kernel>(find("cuLaunchCooperativeKernel"));
  calls.exchange_capture_mode =
      reinterpret_cast<types::exchange_capture_mode>(find("cuThreadExchangeStreamCaptureMode"));
  return calls;
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
