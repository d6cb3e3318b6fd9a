#pragma once

#include <chunked/detail/config.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>

// The part of the CUDA driver's interface that the engine uses, in the runtime's types.
//
// <cuda.h> must not be included for it. A program that loads the driver itself may have its own
// declarations of that header's names, and the two would collide. The driver and the runtime share
// their handles and number their errors alike. tests/cuda/driver_types_test.cpp compares each
// declaration here with the toolkit's.
namespace chunked::detail::driver_types {

using context = void*;
using module_handle = void*;
using device_address = unsigned long long;

enum class pointer_attribute : int { range_start = 11, range_size = 12 };

/// The flags with which a look-up gives functions that take stream 0 for the legacy default stream.
inline constexpr std::uint64_t default_look_up = 0;

using look_up = cudaError_t(CUDARTAPI*)(const char* name, void** function, int version,
                                        std::uint64_t flags,
                                        cudaDriverEntryPointQueryResult* status);
using get_context = cudaError_t(CUDARTAPI*)(context* current);
using get_context_id = cudaError_t(CUDARTAPI*)(context of, unsigned long long* id);
using push_context = cudaError_t(CUDARTAPI*)(context pushed);
using pop_context = cudaError_t(CUDARTAPI*)(context* popped);
using get_pointer_attribute = cudaError_t(CUDARTAPI*)(void* value, pointer_attribute which,
                                                      device_address address);
using get_function_name = cudaError_t(CUDARTAPI*)(const char** name, cudaFunction_t function);
using get_module = cudaError_t(CUDARTAPI*)(module_handle* found, cudaFunction_t function);
using count_functions = cudaError_t(CUDARTAPI*)(unsigned* count, module_handle of);
using list_functions = cudaError_t(CUDARTAPI*)(cudaFunction_t* functions, unsigned count,
                                               module_handle of);
using instantiate_graph = cudaError_t(CUDARTAPI*)(cudaGraphExec_t* made, cudaGraph_t graph,
                                                  cudaGraphInstantiateParams* request);

}  // namespace chunked::detail::driver_types
