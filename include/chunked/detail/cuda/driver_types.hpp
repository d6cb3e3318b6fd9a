#pragma once

#include <chunked/detail/config.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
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
enum class jit_option : int { error_log = 5, error_log_size = 6, optimisation = 7 };
enum class function_attribute : int {
  max_threads = 0,
  shared_bytes = 1,
  constant_bytes = 2,
  local_bytes = 3,
  registers = 4,
  ptx_version = 5,
  binary_version = 6,
  cache_mode_ca = 7,
  max_dynamic_shared_bytes = 8,
  carveout = 9,
  cluster_size_must_be_set = 10,
  cluster_width = 11,
  cluster_height = 12,
  cluster_depth = 13,
};

struct kernel_node {
  cudaFunction_t function{};
  dim3 grid;
  dim3 block;
  unsigned shared_bytes{};
  void** arguments{};
  void** extra{};
  void* kernel{};
  context owner{};
};

/// The parameters of any node, as they are for a WHILE node.
struct loop_node {
  int node_type = 13;
  int reserved[3]{};
  std::uint64_t condition{};
  int loop_type = 1;
  unsigned body_count = 1;
  cudaGraph_t* bodies{};
  context owner{};
  long long unused[26]{};
};

inline constexpr unsigned assigns_default = 1;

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
using get_version = cudaError_t(CUDARTAPI*)(int* version);
using load_module = cudaError_t(CUDARTAPI*)(module_handle* loaded, const void* image,
                                            unsigned count, jit_option* options, void** values);
using unload_module = cudaError_t(CUDARTAPI*)(module_handle loaded);
using get_function = cudaError_t(CUDARTAPI*)(cudaFunction_t* found, module_handle of,
                                             const char* name);
using load_function = cudaError_t(CUDARTAPI*)(cudaFunction_t function);
using get_variable = cudaError_t(CUDARTAPI*)(device_address* address, std::size_t* bytes,
                                             module_handle of, const char* name);
using get_function_attribute = cudaError_t(CUDARTAPI*)(int* value, function_attribute which,
                                                       cudaFunction_t function);
using set_function_attribute = cudaError_t(CUDARTAPI*)(cudaFunction_t function,
                                                       function_attribute which, int value);
using get_occupancy = cudaError_t(CUDARTAPI*)(int* blocks, cudaFunction_t function, int threads,
                                              std::size_t shared_bytes);
using launch_kernel = cudaError_t(CUDARTAPI*)(cudaFunction_t function, unsigned grid_x,
                                              unsigned grid_y, unsigned grid_z, unsigned block_x,
                                              unsigned block_y, unsigned block_z,
                                              unsigned shared_bytes, cudaStream_t stream,
                                              void** arguments, void** extra);
using launch_cooperative_kernel = cudaError_t(CUDARTAPI*)(cudaFunction_t function, unsigned grid_x,
                                                          unsigned grid_y, unsigned grid_z,
                                                          unsigned block_x, unsigned block_y,
                                                          unsigned block_z, unsigned shared_bytes,
                                                          cudaStream_t stream, void** arguments);
using get_capture = cudaError_t(CUDARTAPI*)(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                            std::uint64_t* id, cudaGraph_t* graph,
                                            const cudaGraphNode_t** last, std::size_t* count);
using set_capture = cudaError_t(CUDARTAPI*)(cudaStream_t stream, cudaGraphNode_t* last,
                                            std::size_t count, unsigned flags);
using get_dependencies = cudaError_t(CUDARTAPI*)(cudaGraphNode_t node, cudaGraphNode_t* found,
                                                 std::size_t* count);
using add_kernel = cudaError_t(CUDARTAPI*)(cudaGraphNode_t* added, cudaGraph_t graph,
                                           const cudaGraphNode_t* after, std::size_t count,
                                           const kernel_node* kernel);
using set_kernel = cudaError_t(CUDARTAPI*)(cudaGraphExec_t instance, cudaGraphNode_t node,
                                           const kernel_node* kernel);
using create_condition = cudaError_t(CUDARTAPI*)(std::uint64_t* made, cudaGraph_t graph,
                                                 context owner, unsigned value, unsigned flags);
using add_node = cudaError_t(CUDARTAPI*)(cudaGraphNode_t* added, cudaGraph_t graph,
                                         const cudaGraphNode_t* after, const void* edges,
                                         std::size_t count, loop_node* node);
using exchange_capture_mode = cudaError_t(CUDARTAPI*)(cudaStreamCaptureMode* mode);

}  // namespace chunked::detail::driver_types
